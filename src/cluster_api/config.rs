//! One ExtensionConfig, `v1alpha1` or `v1beta2`.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use url::Url;

use super::{Condition, HOOK_API_VERSION, INJECT_CA, PAUSED, PLACEHOLDER};
use crate::backends::Endpoint;
use crate::model::names::is_dns_label;
use crate::model::{Json, LabelSelector, Labels, Object, ObjectRef, Truth, kinds, redact};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum FailurePolicy {
    #[default]
    Fail,
    /// A call that gets no usable HTTP answer counts as a success. An answer of `Failure` still blocks.
    Ignore,
}

impl FailurePolicy {
    pub fn name(self) -> &'static str {
        match self {
            FailurePolicy::Fail => "Fail",
            FailurePolicy::Ignore => "Ignore",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Handler {
    /// As registered: `HANDLER.CONFIG`.
    pub name: String,
    pub hook: String,
    pub timeout_seconds: i64,
    pub failure_policy: FailurePolicy,
}

impl Handler {
    /// With the controller's defaults. A timeout of 0 is valid, and means the default too.
    pub fn new(name: String, hook: &str, timeout_seconds: Option<i64>, failure_policy: Option<&str>) -> Handler {
        Handler {
            name,
            hook: hook.to_owned(),
            timeout_seconds: timeout_seconds.filter(|seconds| *seconds != 0).unwrap_or(10),
            failure_policy: if failure_policy == Some("Ignore") { FailurePolicy::Ignore } else { FailurePolicy::Fail },
        }
    }

    /// The config that a registered name belongs to, if the name is well formed.
    pub fn config_of(name: &str) -> Option<&str> {
        let (handler, config) = name.split_once('.')?;
        (!handler.is_empty() && is_dns_label(config)).then_some(config)
    }
}

#[derive(Debug)]
pub struct Config {
    pub object: Arc<Object>,
    /// The defaulting webhook turns an absent selector into one that matches everything.
    pub selector: Result<LabelSelector, String>,
    /// `status.handlers`, which outlasts a failed discovery.
    pub handlers: Vec<Handler>,
    pub conditions: Vec<Condition>,
}

impl Config {
    pub fn of(object: &Arc<Object>) -> Config {
        let handler = |entry: &Value| {
            let (name, hook) = (entry.text("name")?.to_owned(), entry.text("requestHook.hook")?);
            Some(Handler::new(name, hook, entry.integer("timeoutSeconds"), entry.text("failurePolicy")))
        };
        let mut handlers: Vec<Handler> = object.json().list("status.handlers").iter().filter_map(handler).collect();
        handlers.sort_by(|a, b| a.name.cmp(&b.name));
        Config {
            object: Arc::clone(object),
            selector: LabelSelector::parse(object.json().at("spec.namespaceSelector")),
            handlers,
            conditions: Condition::all(object),
        }
    }

    pub fn id(&self) -> &ObjectRef {
        &self.object.id
    }

    pub fn name(&self) -> &str {
        &self.object.id.name
    }

    pub fn client_config(&self) -> &Value {
        self.object.json().at("spec.clientConfig")
    }

    pub fn endpoint(&self) -> Option<Endpoint> {
        Endpoint::of(self.client_config())
    }

    /// What the controller appends a hook's path to. A Service wins over a URL.
    pub fn base_url(&self) -> Result<Url, String> {
        let client = self.client_config();
        let text = match (client.text("service.name"), client.text("service.namespace"), client.text("url")) {
            (Some(name), Some(namespace), _) => {
                let port = client.integer("service.port").unwrap_or(443);
                let path = client.text("service.path").unwrap_or_default().trim_start_matches('/');
                format!("https://{name}.{namespace}.svc:{port}/{path}")
            }
            (_, _, Some(url)) => url.to_owned(),
            _ => return Err("either url or service must be defined".into()),
        };
        let url = Url::parse(&text).map_err(|error| format!("the address is not a valid URL: {error}"))?;
        if url.scheme() == "https" { Ok(url) } else { Err("https is the only allowed URL scheme".into()) }
    }

    /// Where Discovery is sent.
    pub fn discovery_url(&self) -> Result<Url, String> {
        let mut url = self.base_url()?;
        let segments = url.path().split('/').chain([HOOK_API_VERSION, "discovery"]).filter(|part| !part.is_empty());
        let path: String = segments.flat_map(|part| ["/", part]).collect();
        url.set_path(&path);
        url.query_pairs_mut().append_pair("timeout", "10s");
        Ok(url)
    }

    /// The address for people: a URL's user, path and query can hold credentials.
    pub fn address(&self) -> String {
        let Ok(url) = self.base_url() else { return "an invalid address".into() };
        if self.client_config().text("service.name").is_none() {
            return redact::url(url.as_str()).trim_end_matches('/').to_owned();
        }
        format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
    }

    /// The Secret whose `ca.crt` replaces `caBundle`, if the config names one.
    pub fn ca_secret(&self) -> Option<Result<ObjectRef, String>> {
        let value = self.object.annotation(INJECT_CA)?;
        Some(match value.split_once('/') {
            Some((namespace, name)) if is_dns_label(namespace) && name.split('.').all(is_name_part) => {
                Ok(kinds::SECRET.object(namespace, name))
            }
            _ => Err(format!("annotation {INJECT_CA} must be NAMESPACE/NAME, not {value:?}")),
        })
    }

    /// `None` where settings were not read. Their values can be credentials, and are never shown unasked.
    pub fn setting_keys(&self) -> Option<Vec<String>> {
        let settings = self.object.json().at("spec.settings");
        (!settings.is_string()).then(|| settings.as_object().into_iter().flat_map(|map| map.keys().cloned()).collect())
    }

    pub fn discovered(&self) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.name == "Discovered")
    }

    /// Whether `handlers` says what the server offers, or offered last.
    pub fn has_been_discovered(&self) -> bool {
        !self.handlers.is_empty() || self.discovered().is_some_and(Condition::is_true)
    }

    /// Pausing stops discovery. The handlers stay registered, and are called.
    pub fn is_paused(&self) -> bool {
        self.object.annotations.contains_key(PAUSED)
    }

    pub fn is_placeholder(&self) -> bool {
        self.object.labels.contains_key(PLACEHOLDER)
    }

    /// Whether it applies in a namespace with these labels. Without them, only an empty selector can tell.
    pub fn selects(&self, namespace: Option<&Labels>) -> Truth {
        match (&self.selector, namespace) {
            (Err(_), _) => false.into(),
            (Ok(selector), Some(labels)) => selector.matches(labels).into(),
            (Ok(selector), None) if selector.selects_all() => true.into(),
            (Ok(_), None) => Truth::Unknown,
        }
    }
}

fn is_name_part(part: &str) -> bool {
    !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}
