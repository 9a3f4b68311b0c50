//! The names of the objects in a manifest.

use serde::Deserialize;
use serde_json::{Value, json};
use serde_saphyr::DuplicateKeyPolicy;

const MAX_OBJECTS: usize = 100_000;

/// All of an object that is read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Header {
    api_version: Option<String>,
    kind: Option<String>,
    metadata: Option<Names>,
    items: Option<Vec<Header>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Names {
    name: Option<String>,
    namespace: Option<String>,
}

impl Header {
    pub fn add_to(self, objects: &mut Vec<Value>) {
        self.items.into_iter().flatten().for_each(|item| item.add_to(objects));
        let Names { name, namespace } = self.metadata.unwrap_or_default();
        let (Some(api_version), Some(kind), Some(name)) = (self.api_version, self.kind, name) else { return };
        let mut object = json!({"apiVersion": api_version, "kind": kind, "name": name});
        if let Some(namespace) = namespace {
            object["namespace"] = namespace.into();
        }
        if objects.len() < MAX_OBJECTS {
            objects.push(object);
        }
    }
}

/// The objects, and whether they are all: one document that cannot be read does not hide the others.
pub fn objects(manifest: &str) -> (Vec<Value>, bool) {
    let (mut objects, mut is_complete) = (Vec::new(), true);
    // Helm cuts its manifests here too, before it parses them.
    for document in manifest.strip_prefix("---").unwrap_or(manifest).split("\n---") {
        if let Some(headers) = json_lines(document) {
            headers.into_iter().for_each(|header| header.add_to(&mut objects));
            continue;
        }
        let quick = parse(&without_content(document), DuplicateKeyPolicy::Error).flatten();
        let quick = quick.filter(|header| header.api_version.is_some() && header.metadata.is_some());
        match quick.map(Some).or_else(|| parse(document, DuplicateKeyPolicy::LastWins)) {
            Some(header) => header.unwrap_or_default().add_to(&mut objects),
            None => is_complete = false,
        }
    }
    let is_complete = is_complete && objects.len() < MAX_OBJECTS;
    (objects, is_complete)
}

/// JSON objects one after the other, with no `---` between them. That is not YAML, but Kubernetes' decoder reads it,
/// and it is how OLM writes its releases.
fn json_lines(document: &str) -> Option<Vec<Header>> {
    let mut rest = document.trim_start();
    while rest.starts_with('#') {
        rest = rest.split_once('\n')?.1.trim_start();
    }
    if !rest.starts_with('{') {
        return None;
    }
    serde_json::Deserializer::from_str(rest).into_iter().take(MAX_OBJECTS).collect::<Result<_, _>>().ok()
}

/// The inner `None` is a document of nothing but comments.
fn parse(document: &str, duplicate_keys: DuplicateKeyPolicy) -> Option<Option<Header>> {
    let options = serde_saphyr::options! { with_snippet: false, duplicate_keys: duplicate_keys };
    serde_saphyr::from_str_with_options(document, options).ok()
}

/// Nearly all of a manifest is schemas and specs. Leaving their lines out spares the parser; where the rest makes no
/// sense without them, the whole document is parsed.
fn without_content(document: &str) -> String {
    let mut is_wanted = false;
    let wanted = |line: &&str| {
        if line.starts_with(|first: char| !first.is_whitespace() && !"#-".contains(first)) {
            is_wanted = ["apiVersion:", "kind:", "metadata:", "items:"].iter().any(|key| line.starts_with(key));
        }
        is_wanted
    };
    document.split_inclusive('\n').filter(wanted).collect()
}

#[cfg(test)]
mod tests {
    use crate::model::Json;

    fn names(manifest: &str) -> (Vec<String>, bool) {
        let (objects, is_complete) = super::objects(manifest);
        (objects.iter().map(|each| each.text("name").unwrap().to_owned()).collect(), is_complete)
    }

    #[test]
    fn every_style_that_charts_render_is_read() {
        let manifest = "---\n# Source: empty.yaml\n---\n# Source: a.yaml\napiVersion: v1\nkind: ConfigMap\n\
            data:\n  inner: |\n    ---\n    kind: Secret\nmetadata:\n  name: block\n  labels: {a: b, a: c}\n\
            ---\n{\"apiVersion\": \"v1\", \"kind\": \"Secret\", \"metadata\": {\"name\": \"flow\"}}\n\
            --- # a list\napiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Pod, metadata: {name: item}}\n\
            ---\n  apiVersion: v1\n  kind: Pod\n  metadata: {name: indented}\n\
            ---\napiVersion: v1\nkind: Pod\nspec: {hostname: &name anchored}\nmetadata: {name: *name}\n---\n";
        let expected = ["block", "flow", "item", "indented", "anchored"].map(String::from).to_vec();
        assert_eq!(names(manifest), (expected, true));
    }

    #[test]
    fn a_broken_document_hides_no_other_and_is_owned_up_to() {
        let manifest = "kind: [\n---\napiVersion: v1\nkind: Pod\nmetadata: {name: whole}\n";
        assert_eq!(names(manifest), (vec!["whole".to_owned()], false));
    }
}
