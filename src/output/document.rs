//! Output for programs.

use anyhow::Result;
use serde::Serialize;

use super::text::is_unsafe;
use crate::model::API_VERSION;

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

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a, T> {
    api_version: &'static str,
    kind: &'a str,
    #[serde(flatten)]
    body: &'a T,
}

/// The fields of `body` after `apiVersion` and `kind`: as YAML for [`Format::Yaml`], else as JSON.
pub fn document<T: Serialize>(format: Format, kind: &str, body: &T) -> Result<String> {
    let document = Document { api_version: API_VERSION, kind, body };
    if format == Format::Yaml {
        return Ok(serde_saphyr::to_string(&document)?);
    }
    // serde_json escapes only the C0 controls; terminals obey others too.
    let mut text = String::new();
    for each in serde_json::to_string_pretty(&document)?.chars() {
        if each != '\n' && is_unsafe(each) {
            text.push_str(&format!("\\u{:04x}", u32::from(each)));
        } else {
            text.push(each);
        }
    }
    Ok(text + "\n")
}
