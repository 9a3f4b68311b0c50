//! Output for programs.

use std::borrow::Borrow;
use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;

use super::text::{Detail, is_unsafe, printable};
use crate::model::{API_VERSION, ClusterIdentity, ObjectRef};

/// kubectl's output formats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Wide,
    Json,
    Yaml,
    Name,
}

impl Format {
    pub fn detail(self) -> Detail {
        if self == Format::Wide { Detail::Wide } else { Detail::Brief }
    }

    pub fn is_for_people(self) -> bool {
        matches!(self, Format::Table | Format::Wide)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a, T> {
    api_version: &'static str,
    kind: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<&'a ClusterIdentity>,
    #[serde(flatten)]
    body: &'a T,
}

/// The fields of `body` after `apiVersion` and `kind`: as YAML for [`Format::Yaml`], else as JSON.
pub fn document<T: Serialize>(format: Format, kind: &str, body: &T) -> Result<String> {
    document_of(None, format, kind, body)
}

/// A [`document`] that says which cluster it is of.
pub fn document_of<T: Serialize>(
    cluster: Option<&ClusterIdentity>,
    format: Format,
    kind: &str,
    body: &T,
) -> Result<String> {
    let document = Document { api_version: API_VERSION, kind, cluster, body };
    if format == Format::Yaml {
        let yaml = serde_saphyr::to_string(&document)?;
        // The serialiser cannot be made to escape all that a terminal obeys. JSON can, and is YAML too.
        if !yaml.contains(needs_escape) {
            return Ok(yaml);
        }
    }
    let mut json = Vec::new();
    serde_json::to_writer_pretty(EscapedJson(&mut json), &document)?;
    Ok(String::from_utf8(json)? + "\n")
}

/// The lines of `-o name`.
pub fn names(objects: impl IntoIterator<Item = impl Borrow<ObjectRef>>) -> String {
    objects.into_iter().map(|id| printable(id.borrow().type_and_name()) + "\n").collect()
}

fn needs_escape(character: char) -> bool {
    character != '\n' && is_unsafe(character)
}

/// For serde_json to write to. It escapes only the C0 controls, and terminals obey others too.
pub struct EscapedJson<W>(pub W);

impl<W: Write> Write for EscapedJson<W> {
    /// serde_json never splits a character between two calls.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().all(|byte| *byte < 0x7f) {
            return self.0.write(bytes);
        }
        for each in str::from_utf8(bytes).map_err(io::Error::other)?.chars() {
            if needs_escape(each) {
                write!(self.0, "\\u{:04x}", u32::from(each))?;
            } else {
                write!(self.0, "{each}")?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
