//! What proves to the server who the user is, and where to get it anew.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use jiff::{SignedDuration, Timestamp};
use rustls::sign::CertifiedKey;

use super::options::Target;
use super::plugin::{self, Plugin};
use super::tls;

/// The kubelet replaces a pod's token long before it expires.
const TOKEN_FILE_LIFETIME: SignedDuration = SignedDuration::from_secs(60);

#[derive(Clone, Default)]
pub struct Credential {
    /// The header `Authorization`.
    pub header: Option<HeaderValue>,
    pub certificate: Option<Arc<CertifiedKey>>,
    pub expires: Option<Timestamp>,
}

pub enum Issuer {
    /// The kubeconfig or a flag holds the credential itself.
    Fixed(Credential),
    /// The file's token replaces the one in the credential, which serves while the file cannot be read.
    TokenFile(PathBuf, Credential),
    Plugin(Box<Plugin>),
}

impl Issuer {
    /// As with kubectl, a plugin is run only for a user who has no other credential.
    pub fn of(target: &Target, bundle: Option<&[u8]>, settings: plugin::Settings) -> Result<Issuer> {
        let user = &target.user;
        let mut fixed = Credential::default();
        if let Some(certificate) = &user.certificate {
            let key = user.key.as_ref().context("the client certificate comes without a client key")?;
            fixed.certificate =
                Some(tls::identity(&certificate.read("client certificate")?, &key.read("client key")?)?);
        }
        if let Some(token) = &user.token {
            fixed.header = Some(bearer(token)?);
        } else if let Some(name) = &user.username {
            fixed.header = Some(basic(&format!("{name}:{}", user.password.as_deref().unwrap_or_default()))?);
        }
        if let Some(file) = &user.token_file {
            if fixed.header.is_none() {
                fixed.header = Some(read_token(file)?);
            }
            // A pipe can be read only once.
            return Ok(if file.is_file() { Issuer::TokenFile(file.clone(), fixed) } else { Issuer::Fixed(fixed) });
        }
        if let Some(exec) = &user.exec
            && fixed.header.is_none()
            && fixed.certificate.is_none()
        {
            return Ok(Issuer::Plugin(Box::new(Plugin::new(exec, &target.cluster, bundle, settings)?)));
        }
        if fixed.header.is_none() && user.auth_provider.is_none() && target.server.scheme_str() == Some("https") {
            fixed.header = from_address(target)?;
        }
        Ok(Issuer::Fixed(fixed))
    }

    /// Whether asking again may give another credential.
    pub fn can_renew(&self) -> bool {
        !matches!(self, Issuer::Fixed(_))
    }

    pub async fn issue(&self) -> Result<Credential> {
        match self {
            Issuer::Fixed(credential) => Ok(credential.clone()),
            Issuer::TokenFile(file, fallback) => Ok(Credential {
                header: read_token(file).ok().or_else(|| fallback.header.clone()),
                certificate: fallback.certificate.clone(),
                expires: Timestamp::now().checked_add(TOKEN_FILE_LIFETIME).ok(),
            }),
            Issuer::Plugin(plugin) => from_plugin(plugin.run().await?),
        }
    }
}

fn from_plugin(status: plugin::Status) -> Result<Credential> {
    let given = |field: Option<String>| field.filter(|text| !text.is_empty());
    let header = given(status.token).map(|token| bearer(&token)).transpose()?;
    let certificate = match (given(status.client_certificate_data), given(status.client_key_data)) {
        (Some(certificate), Some(key)) => Some(tls::identity(certificate.as_bytes(), key.as_bytes())?),
        (None, None) if header.is_some() => None,
        _ => bail!("the credential plugin printed neither a token nor a certificate with its key"),
    };
    Ok(Credential { header, certificate, expires: status.expiration_timestamp })
}

/// The user and password in `https://USER:PASSWORD@HOST`.
fn from_address(target: &Target) -> Result<Option<HeaderValue>> {
    let Some((escaped, _)) = target.server.authority().and_then(|each| each.as_str().rsplit_once('@')) else {
        return Ok(None);
    };
    // The decoder is one for forms, to which these three characters mean something.
    let escaped = escaped.replace('+', "%2B").replace('&', "%26").replace('=', "%3D");
    let plain: String = url::form_urlencoded::parse(escaped.as_bytes()).map(|(text, _)| text).collect();
    basic(&if plain.contains(':') { plain } else { plain + ":" }).map(Some)
}

fn read_token(file: &Path) -> Result<HeaderValue> {
    let token = std::fs::read_to_string(file);
    bearer(token.with_context(|| format!("cannot read the token file {}", file.display()))?.trim())
}

fn bearer(token: &str) -> Result<HeaderValue> {
    header("the token", &format!("Bearer {token}"))
}

fn basic(user_and_password: &str) -> Result<HeaderValue> {
    header("the password", &format!("Basic {}", BASE64_STANDARD.encode(user_and_password)))
}

/// Any text but control characters can be sent. `what` names the value in the error, which does not quote it.
pub fn header(what: &str, value: &str) -> Result<HeaderValue> {
    let Ok(mut header) = HeaderValue::from_bytes(value.as_bytes()) else {
        bail!("{what} holds a line break or another control character");
    };
    header.set_sensitive(true);
    Ok(header)
}
