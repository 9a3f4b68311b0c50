//! Findings as a SARIF 2.1.0 log, for code scanning.

use std::path::{Component, Path};

use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use super::{Detail, Styling, findings, printable};
use crate::model::{Gap, Location, ObjectRef};
use crate::report::baseline::Novelty;
use crate::report::check::{Check, Suppressor};
use crate::rules::{self, Finding, Rule, Severity};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// Viewers refuse a result with very many locations.
const MAX_RELATED: usize = 100;

/// Files under `root` get relative paths. A finding with no object in any manifest is put at the start of `main_file`.
pub fn log(check: &Check, root: &Path, main_file: &Path) -> String {
    let start = Location { file: main_file.display().to_string().into(), line: 1 };
    let mut results: Vec<Value> = check.findings.iter().map(|finding| result(check, finding, root, &start)).collect();
    // Code scanning takes a result that has left the log for one that is fixed, so those of the baseline stay.
    for known in check.suppressed.iter().filter(|each| each.by == Suppressor::Baseline) {
        results.push(result(check, &known.finding, root, &start));
    }
    let gaps: Vec<Value> = check.gaps.iter().map(notification).collect();
    let log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "extguard",
                "fullName": "kubectl extguard",
                "version": env!("CARGO_PKG_VERSION"),
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": rules::all().map(descriptor).collect::<Vec<Value>>(),
                "notifications": [{
                    "id": "gap",
                    "shortDescription": {"text": "Something could not be read, and may hide findings."},
                }],
            }},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": gaps}],
            "results": results,
            "properties": without_nulls(json!({"cluster": check.cluster})),
        }],
    });
    format!("{log:#}\n")
}

fn descriptor(rule: &Rule) -> Value {
    json!({
        "id": rule.name,
        "shortDescription": {"text": rule.summary()},
        "fullDescription": {"text": rule.summary()},
        "help": {"text": rule.manual, "markdown": rule.manual},
        "properties": {"tags": ["kubernetes", "reliability"]},
    })
}

fn notification(gap: &Gap) -> Value {
    let line = format!("Could not read {}: {}", gap.resource, gap.reason);
    json!({"descriptor": {"id": "gap", "index": 0}, "level": "warning", "message": message([line])})
}

fn result(check: &Check, finding: &Finding, root: &Path, start: &Location) -> Value {
    let mut objects: Vec<(&ObjectRef, &str)> = finding.objects.iter().map(|id| (id, "Cause")).collect();
    objects.extend(finding.affected.iter().map(|id| (id, "Affected")));
    // With --with, only some of them are in the files under review, and a result should point at one of those.
    objects.sort_by_key(|(id, _)| !check.locations.contains_key(id));
    // GitHub refuses the whole log if one location has no file, so an object without one borrows that of the result.
    let main = objects.first().and_then(|(id, _)| check.locations.get(id)).unwrap_or(start);
    let mut locations = objects.iter().enumerate().map(|(index, (id, role))| {
        json!({
            "id": index,
            "message": message([format!("{role}: {id}")]),
            "physicalLocation": physical(check.locations.get(id).unwrap_or(main), root),
            "logicalLocations": [logical(id)],
        })
    });
    let first = locations.next().unwrap_or_else(|| json!({"physicalLocation": physical(main, root)}));
    let mut lines = vec![finding.message.clone()];
    lines.extend(findings::body(finding, Detail::Brief, Styling::Plain));
    lines.extend(
        finding.fixes.iter().map(|fix| format!("Fix ({}): {}", fix.proposal.safety.name(), fix.proposal.summary)),
    );
    without_nulls(json!({
        "ruleId": finding.rule,
        "ruleIndex": rules::all().position(|rule| rule.name == finding.rule),
        "level": match finding.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Info => "note",
        },
        "message": message(lines),
        "locations": [first],
        "relatedLocations": Vec::from_iter(locations.take(MAX_RELATED)),
        "partialFingerprints": {"extguard/v1": finding.fingerprint},
        "baselineState": check.novelty.get(&finding.fingerprint).map(|novelty| match novelty {
            Novelty::New => "new",
            Novelty::Graver => "updated",
            Novelty::Known => "unchanged",
        }),
        "properties": {"id": finding.id},
    }))
}

fn physical(at: &Location, root: &Path) -> Value {
    json!({
        "artifactLocation": {"uri": uri(Path::new(at.file.as_str()), root)},
        "region": {"startLine": at.line.max(1)},
    })
}

fn logical(id: &ObjectRef) -> Value {
    let name = id.type_and_name();
    let parts = [id.cluster.as_deref().unwrap_or_default(), id.namespace.as_str(), name.as_str()];
    let qualified: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    json!({"kind": "resource", "name": printable(&id.name), "fullyQualifiedName": printable(qualified.join("/"))})
}

/// Relative where it can be, since code scanning looks for the path in the repository.
fn uri(file: &Path, root: &Path) -> String {
    let file = file.strip_prefix(root).unwrap_or(file);
    if let Ok(absolute) = Url::from_file_path(file) {
        // A URL may hold these, and a URI may not.
        let escapes = [('[', "%5B"), (']', "%5D"), ('^', "%5E"), ('|', "%7C")];
        return escapes.iter().fold(absolute.into(), |uri: String, (plain, escaped)| uri.replace(*plain, escaped));
    }
    let escape = |part: Component| {
        form_urlencoded::byte_serialize(part.as_os_str().as_encoded_bytes()).collect::<String>().replace('+', "%20")
    };
    file.components().filter(|part| *part != Component::CurDir).map(escape).collect::<Vec<String>>().join("/")
}

/// Even in plain text, SARIF reads `{0}` as a placeholder and `[text](target)` as a link.
fn message(lines: impl IntoIterator<Item = String>) -> Value {
    let text = lines.into_iter().map(printable).collect::<Vec<String>>().join("\n");
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
