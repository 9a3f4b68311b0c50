//! The prompts of `extensions edit`. Each starts from the present value.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::syntax;
use crate::cli::prompt::{self, Picker};
use crate::cli::selector;
use crate::cluster_api::Config;
use crate::model::Json;
use crate::model::prose::{count, listing};
use crate::plan::FieldPath;
use crate::plan::secrecy::withhold;
use crate::workflows::extensions::{Edits, read_bundle};

/// The changes so far, as the flags of `extensions edit` would spell them.
#[derive(Clone, Default)]
pub struct Answers {
    url: Option<String>,
    service: Option<String>,
    ca_file: Option<String>,
    selector: Option<String>,
    set: BTreeMap<String, String>,
    unset: BTreeSet<String>,
}

pub struct Flag {
    pub name: &'static str,
    pub value: String,
    /// The value, without what may be a credential.
    pub shown: String,
}

impl Answers {
    pub fn edits(&self) -> Result<Edits, String> {
        let ca_bundle = self.ca_file.as_ref().map(|path| read_bundle(Path::new(path)));
        Ok(Edits {
            url: self.url.clone(),
            service: self.service.as_deref().map(syntax::service).transpose()?,
            ca_bundle: ca_bundle.transpose().map_err(|error| error.to_string())?,
            namespace_selector: self.selector.as_deref().map(selector::parse).transpose()?,
            set: self.set.clone().into_iter().collect(),
            unset: self.unset.iter().cloned().collect(),
        })
    }

    pub fn flags(&self, config: &Config) -> Vec<Flag> {
        let plain = |name, value: &String| Flag { name, value: value.clone(), shown: value.clone() };
        let mut flags = Vec::new();
        if let Some(url) = &self.url {
            flags.push(Flag { name: "--url", value: url.clone(), shown: shown(config, &url_path(), url) });
        }
        flags.extend(self.service.iter().map(|service| plain("--service", service)));
        flags.extend(self.ca_file.iter().map(|path| plain("--ca-file", path)));
        flags.extend(self.selector.iter().map(|selector| plain("--namespace-selector", selector)));
        for (key, value) in &self.set {
            let shown = format!("{key}={}", shown(config, &setting_path(key), value));
            flags.push(Flag { name: "--set", value: format!("{key}={value}"), shown });
        }
        flags.extend(self.unset.iter().map(|key| plain("--unset", key)));
        flags
    }
}

#[derive(Clone, Copy)]
enum Choice {
    Review,
    Url,
    Service,
    Ca,
    Namespaces,
    Set,
    Unset,
}

/// Asks for one change after another. `None` if the user leaves.
pub fn ask(config: &Config) -> Result<Option<Answers>> {
    let mut guide = Guide { config, answers: Answers::default() };
    loop {
        let answers = match guide.choices().one()? {
            None if guide.answers.flags(config).is_empty() || discards()? => return Ok(None),
            None => None,
            Some(Choice::Review) => return Ok(Some(guide.answers)),
            Some(Choice::Url) => guide.ask_url()?,
            Some(Choice::Service) => guide.ask_service()?,
            Some(Choice::Ca) => guide.ask_ca()?,
            Some(Choice::Namespaces) => guide.ask_selector()?,
            Some(Choice::Set) => guide.ask_setting()?,
            Some(Choice::Unset) => guide.ask_removal()?,
        };
        if let Some(answers) = answers {
            guide.answers = answers;
        }
    }
}

fn discards() -> Result<bool> {
    let mut picker = Picker::new("Your changes are not written yet");
    picker.row(true, ["discard", "Leave, and forget them"]);
    picker.row(false, ["keep", "Go on editing"]);
    Ok(picker.one()? == Some(true))
}

struct Guide<'a> {
    config: &'a Config,
    answers: Answers,
}

impl Guide<'_> {
    /// What can be changed, each with the value that it would have now.
    fn choices(&self) -> Picker<Choice> {
        let mut picker = Picker::new("Change");
        let changes = self.answers.flags(self.config).len();
        if changes > 0 {
            picker
                .row(Choice::Review, ["review", &format!("See the diff of {}, and confirm", count(changes, "change"))]);
        }
        let or = |text: String, otherwise: &str| if text.is_empty() { otherwise.to_owned() } else { text };
        picker.row(Choice::Url, ["url", &or(shown(self.config, &url_path(), &self.url()), "<none>")]);
        picker.row(Choice::Service, ["service", &or(self.service(), "<none>")]);
        // The controller would overwrite a CA that it injects.
        if self.config.ca_secret().is_none() {
            picker.row(Choice::Ca, ["ca", self.answers.ca_file.as_deref().unwrap_or("Replace the CA bundle")]);
        }
        picker.row(Choice::Namespaces, ["namespaces", &or(self.selector(), "all")]);
        if self.config.setting_keys().is_some() {
            picker.row(Choice::Set, ["set", "Add or change a setting"]);
        }
        let settings = self.settings();
        if !settings.is_empty() {
            picker.row(Choice::Unset, ["unset", &format!("Remove a setting: {}", listing(settings.keys(), 4))]);
        }
        picker
    }

    fn stored_url(&self) -> &str {
        self.config.client_config().text("url").unwrap_or_default()
    }

    fn url(&self) -> String {
        match (&self.answers.url, &self.answers.service) {
            (Some(url), _) => url.clone(),
            (None, Some(_)) => String::new(),
            (None, None) => self.stored_url().to_owned(),
        }
    }

    fn stored_service(&self) -> String {
        let client = self.config.client_config();
        let (Some(namespace), Some(name)) = (client.text("service.namespace"), client.text("service.name")) else {
            return String::new();
        };
        let port = client.integer("service.port").unwrap_or(443);
        match client.text("service.path") {
            Some(path) => format!("{namespace}/{name}:{port}/{}", path.trim_start_matches('/')),
            None => format!("{namespace}/{name}:{port}"),
        }
    }

    fn service(&self) -> String {
        match (&self.answers.service, &self.answers.url) {
            (Some(service), _) => service.clone(),
            (None, Some(_)) => String::new(),
            (None, None) => self.stored_service(),
        }
    }

    fn stored_selector(&self) -> Option<String> {
        self.config.selector.as_ref().ok().map(ToString::to_string)
    }

    fn selector(&self) -> String {
        self.answers.selector.clone().or_else(|| self.stored_selector()).unwrap_or_default()
    }

    fn stored_setting(&self, key: &str) -> Option<&str> {
        self.config.object.json().at("spec.settings").get(key)?.as_str()
    }

    fn settings(&self) -> BTreeMap<String, String> {
        let mut settings = BTreeMap::new();
        for key in self.config.setting_keys().unwrap_or_default() {
            if !self.answers.unset.contains(&key) {
                let value = self.stored_setting(&key).unwrap_or_default().to_owned();
                settings.insert(key, value);
            }
        }
        settings.extend(self.answers.set.clone());
        settings
    }

    /// Asks until the answer, which `change` takes in, leaves a valid config.
    fn ask_text(
        &self,
        question: &str,
        hint: &str,
        initial: &str,
        change: impl Fn(&mut Answers, &str),
    ) -> Result<Option<Answers>> {
        prompt::text(question, hint, initial, |text| {
            let mut answers = self.answers.clone();
            change(&mut answers, text);
            answers.edits()?.changes(self.config).map_err(|error| error.to_string())?;
            Ok(answers)
        })
    }

    /// As [`Guide::ask_text`], for a field that may hold a credential. Such a value is not put on the screen, and an
    /// empty answer keeps it.
    fn ask_guarded(
        &self,
        question: &str,
        hint: &str,
        (path, present): (&FieldPath, &str),
        change: impl Fn(&mut Answers, &str),
    ) -> Result<Option<Answers>> {
        if present.is_empty() || shown(self.config, path, present) == present {
            return self.ask_text(question, hint, present, change);
        }
        let hint = "The present value may be a credential, so it is not shown. Enter alone keeps it.";
        self.ask_text(question, hint, "", |answers, text| change(answers, if text.is_empty() { present } else { text }))
    }

    fn ask_url(&self) -> Result<Option<Answers>> {
        let hint = "https://HOST[:PORT][/PATH], in place of a Service";
        self.ask_guarded("URL", hint, (&url_path(), &self.url()), |answers, url| {
            if url != self.url() {
                answers.url = (url.is_empty() || url != self.stored_url()).then(|| url.to_owned());
                answers.service = None;
            }
        })
    }

    fn ask_service(&self) -> Result<Option<Answers>> {
        let hint = "NAMESPACE/NAME[:PORT][/PATH], in place of a URL";
        self.ask_text("Service", hint, &self.service(), |answers, service| {
            if service != self.service() {
                answers.service = (service.is_empty() || service != self.stored_service()).then(|| service.to_owned());
                answers.url = None;
            }
        })
    }

    fn ask_ca(&self) -> Result<Option<Answers>> {
        let hint = "The path of a PEM file with the certificates that verify the server";
        self.ask_text("CA file", hint, self.answers.ca_file.as_deref().unwrap_or_default(), |answers, path| {
            answers.ca_file = (!path.is_empty()).then(|| path.to_owned());
        })
    }

    fn ask_selector(&self) -> Result<Option<Answers>> {
        let hint = "Labels such as tier=gold,env!=test; empty for all namespaces. ^U clears the line.";
        self.ask_text("Namespace selector", hint, &self.selector(), |answers, selector| {
            answers.selector = (self.stored_selector().as_deref() != Some(selector)).then(|| selector.to_owned());
        })
    }

    fn ask_setting(&self) -> Result<Option<Answers>> {
        let settings = self.settings();
        let mut picker = Picker::new("Setting");
        for (key, value) in &settings {
            picker.row(Some(key.clone()), [key, &shown(self.config, &setting_path(key), value)]);
        }
        picker.row(None, ["another…", "Add a setting"]);
        let picked = if settings.is_empty() { Some(None) } else { picker.one()? };
        let key = match picked {
            Some(None) => prompt::text("Key", "The name of the new setting", "", syntax::setting_key)?,
            picked => picked.flatten(),
        };
        let Some(key) = key else { return Ok(None) };
        let present = settings.get(&key).map_or("", String::as_str);
        self.ask_guarded(&key, "Its value", (&setting_path(&key), present), |answers, value| {
            answers.unset.remove(&key);
            answers.set.remove(&key);
            if self.stored_setting(&key) != Some(value) {
                answers.set.insert(key.clone(), value.to_owned());
            }
        })
    }

    fn ask_removal(&self) -> Result<Option<Answers>> {
        let mut picker = Picker::new("Remove");
        for (key, value) in self.settings() {
            picker.row(key.clone(), [&key, &shown(self.config, &setting_path(&key), &value)]);
        }
        let mut answers = self.answers.clone();
        for key in picker.several()? {
            answers.set.remove(&key);
            if self.stored_setting(&key).is_some() {
                answers.unset.insert(key);
            }
        }
        Ok(Some(answers))
    }
}

fn url_path() -> FieldPath {
    FieldPath::of("spec.clientConfig.url")
}

fn setting_path(key: &str) -> FieldPath {
    FieldPath::of("spec.settings").key(key)
}

/// A field's value as a diff would show it.
fn shown(config: &Config, path: &FieldPath, value: &str) -> String {
    if value.is_empty() {
        return String::new();
    }
    match withhold(config.id(), path, &Value::from(value)) {
        Value::String(text) => text,
        other => other.to_string(),
    }
}
