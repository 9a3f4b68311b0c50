//! From the arguments of `why`, or the user's pick, to what it is about.

use std::io::Read;

use anyhow::{Context as _, Result, bail};

use crate::cli::session::Session;
use crate::cli::{prompt, target};
use crate::model::{ObjectRef, Snapshot};
use crate::report::why::{RECOGNISED, Target, target_of_error};

/// An error message is a few lines. More than this is a log, or a mistake.
const MAX_ERROR_BYTES: u64 = 1 << 20;

/// The text of `--error`, which is read from standard input if it is `-`.
pub fn error_text(flag: &str) -> Result<String> {
    if flag != "-" {
        return Ok(flag.to_owned());
    }
    let mut bytes: Vec<u8> = Vec::new();
    std::io::stdin().take(MAX_ERROR_BYTES + 1).read_to_end(&mut bytes).context("cannot read standard input")?;
    if bytes.len() as u64 > MAX_ERROR_BYTES {
        bail!("--error takes one message, of at most 1 MiB");
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn of_error(text: &str, snapshot: &Snapshot, session: &Session) -> Result<Target> {
    target_of_error(text, snapshot, session.default_namespace())
        .with_context(|| format!("that message is not one that extguard recognises. It knows:\n  {RECOGNISED}"))
}

pub fn of_words(words: &[String], snapshot: &Snapshot, session: &Session) -> Result<Target> {
    let joined = words.join("/");
    let is_a_kind = |word: &str| !snapshot.catalog.named(word).is_empty();
    let namespace = session.default_namespace();
    match joined.split('/').collect::<Vec<&str>>().as_slice() {
        [id] if id.len() >= 4 && id.chars().all(|each| each.is_ascii_hexdigit()) => {
            Ok(Target::Finding(id.to_lowercase()))
        }
        [word @ ("webhook" | "webhooks"), name] if !is_a_kind(word) => Ok(Target::Webhook(name.to_string())),
        ["helm", name] => Ok(release(namespace, name)),
        ["helm", namespace, name] => Ok(release(namespace, name)),
        _ => match target::objects(words, &snapshot.catalog, namespace)?.as_slice() {
            [only] => Ok(Target::Object(only.clone())),
            _ => bail!("name one object"),
        },
    }
}

fn release(namespace: &str, name: &str) -> Target {
    Target::Release { installer: "helm".to_owned(), namespace: namespace.to_owned(), name: name.to_owned() }
}

/// `None` if the user leaves the picker.
pub fn picked(snapshot: &Snapshot, session: &Session) -> Result<Option<Target>> {
    let terminating = snapshot.objects().filter(|object| object.deleted.is_some()).map(|object| &object.id);
    let mut choices: Vec<&ObjectRef> =
        terminating.filter(|id| session.namespace().is_none_or(|namespace| id.home() == namespace)).collect();
    if choices.is_empty() {
        bail!("nothing is being deleted: name an object as TYPE/NAME");
    }
    // What holds others, such as a namespace, comes first.
    choices.sort_by_key(|id| !id.namespace.is_empty());
    let position = prompt::pick("an object that is being deleted", &choices)?;
    Ok(position.and_then(|index| choices.get(index)).map(|id| Target::Object((*id).clone())))
}
