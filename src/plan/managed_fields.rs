//! Who owns which fields, as `metadata.managedFields` records it.
//!
//! A write makes its sender the only owner of each field that it changes. Whoever applied that field server-side then
//! gets a conflict at their next apply, and restoring the value does not end that. So `undo` restores the owners too.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Change, FieldPath, Segment};
use crate::model::Json;

/// The field manager of our writes.
pub const MANAGER: &str = "kubectl-extguard";
/// What a run opens for now is written under this and the run's id. So every other run can see that the value will not
/// last, on any machine, and the mark goes by itself when anyone changes the field.
const OPENER: &str = "kubectl-extguard-open-";

pub fn opener(run: &str) -> String {
    format!("{OPENER}{run}")
}

/// The run that a field manager stands for, if that is an [`opener`].
pub fn opening_run(manager: &str) -> Option<&str> {
    manager.strip_prefix(OPENER)
}

/// The keys that lead to a field in `fieldsV1`, such as `f:webhooks`, `k:{"name":"a"}`, `f:failurePolicy`.
type Field = Vec<String>;

/// One entry of `managedFields`, or a part of one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FieldOwner {
    pub manager: String,
    /// `Apply` or `Update`.
    operation: String,
    api_version: String,
    fields: BTreeSet<Field>,
}

impl FieldOwner {
    /// `None` for an entry of a subresource: a status is its controller's to take back.
    fn of(entry: &Value) -> Option<FieldOwner> {
        if entry.text("subresource").is_some_and(|name| !name.is_empty()) {
            return None;
        }
        let mut fields = BTreeSet::new();
        flatten(entry.at("fieldsV1"), &mut Vec::new(), &mut fields);
        Some(FieldOwner {
            manager: entry.text("manager")?.into(),
            operation: entry.text("operation")?.into(),
            api_version: entry.text("apiVersion")?.into(),
            fields,
        })
    }

    fn is_ours(&self) -> bool {
        self.manager == MANAGER || opening_run(&self.manager).is_some()
    }

    fn applies(&self) -> bool {
        self.operation == "Apply"
    }

    /// The server keeps one entry for an applier, and one for each API version that an updater has used.
    fn shares_entry_with(&self, other: &FieldOwner) -> bool {
        self.manager == other.manager
            && self.operation == other.operation
            && (self.applies() || self.api_version == other.api_version)
    }

    /// The fields that a write to `path` takes from this owner.
    fn fields_at(&self, path: &FieldPath) -> Vec<Field> {
        let mut found = Vec::new();
        for field in &self.fields {
            if !field.iter().zip(&path.0).all(|(key, segment)| names(key, segment)) {
                continue;
            }
            if field.len() >= path.0.len() || self.owns_as_a_whole(field) {
                found.push(field.clone());
            }
        }
        found
    }

    /// A selector, for one, is atomic: it has one owner, and its parts have none. Labels and annotations never are.
    fn owns_as_a_whole(&self, field: &Field) -> bool {
        let has_parts = self.fields.iter().any(|other| other.len() > field.len() && other.starts_with(field));
        !has_parts && field.first().is_some_and(|key| key != "f:metadata")
    }
}

fn flatten(tree: &Value, field: &mut Field, fields: &mut BTreeSet<Field>) {
    let Some(children) = tree.as_object() else { return };
    if !field.is_empty() && (children.is_empty() || children.contains_key(".")) {
        fields.insert(field.clone());
    }
    for (key, child) in children.iter().filter(|(key, _)| *key != ".") {
        field.push(key.clone());
        flatten(child, field, fields);
        field.pop();
    }
}

fn tree_of(fields: &BTreeSet<Field>) -> Value {
    let mut tree = json!({});
    // A field sorts right before its parts.
    let mut sorted = fields.iter().peekable();
    while let Some(field) = sorted.next() {
        let mut path = FieldPath(field.iter().cloned().map(Segment::Key).collect());
        if sorted.peek().is_some_and(|next| next.starts_with(field)) {
            path = path.key(".");
        }
        path.set(&mut tree, Some(json!({})));
    }
    tree
}

/// Whether a key of `fieldsV1` stands for this part of a path.
fn names(key: &str, segment: &Segment) -> bool {
    let content = || serde_json::from_str::<Value>(key.get(2..).unwrap_or_default()).unwrap_or_default();
    match (key.get(..2), segment) {
        (Some("f:"), Segment::Key(name)) => key.get(2..) == Some(name),
        (Some("k:"), Segment::Item { key, value }) => content().get(key).and_then(Value::as_str) == Some(value),
        (Some("k:"), Segment::Member(item)) => {
            content().as_object().is_some_and(|keys| keys.iter().all(|(key, value)| item.get(key) == Some(value)))
        }
        (Some("v:"), Segment::Member(item)) => content() == *item,
        _ => false,
    }
}

fn all_owners(live: &Value) -> impl Iterator<Item = FieldOwner> {
    live.list("metadata.managedFields").iter().filter_map(FieldOwner::of)
}

/// Whether anyone applies the object server-side. Only such a writer is ever refused for who owns a field.
pub fn is_applied(live: &Value) -> bool {
    all_owners(live).any(|owner| owner.applies())
}

/// The owners of what is at these paths, each with only those fields. The empty path stands for the whole object.
pub fn owners_at(live: &Value, paths: &[FieldPath]) -> Vec<FieldOwner> {
    let mut owners = Vec::new();
    for owner in all_owners(live) {
        let fields: BTreeSet<Field> = paths.iter().flat_map(|path| owner.fields_at(path)).collect();
        if !fields.is_empty() {
            owners.push(FieldOwner { fields, ..owner });
        }
    }
    owners
}

/// The managers whose next server-side apply would conflict with this change.
pub fn conflicting_appliers(live: &Value, change: &Change) -> Vec<String> {
    let mut managers = Vec::new();
    for owner in all_owners(live).filter(FieldOwner::applies) {
        let mut taken = owner.fields_at(&change.path);
        // What is removed outright has no owner, and its applier simply puts it back.
        if change.after.is_none() {
            taken.retain(|field| field.len() < change.path.0.len());
        }
        if change.before != change.after && !taken.is_empty() {
            managers.push(owner.manager);
        }
    }
    managers
}

/// Returns the fields that our writes took to those who had them before.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GiveBack {
    pub paths: Vec<FieldPath>,
    /// A field that none of these had is left without an owner, as it was.
    pub owners: Vec<FieldOwner>,
}

impl GiveBack {
    /// The object's new `managedFields`. `None` if none of the fields is ours: whoever has taken one since keeps it.
    pub fn entries(&self, live: &Value) -> Option<Vec<Value>> {
        let mut owners: Vec<FieldOwner> = all_owners(live).collect();
        let mut returned = Vec::new();
        for path in &self.paths {
            if owners.iter().any(|owner| owner.is_ours() && !owner.fields_at(path).is_empty()) {
                returned.push(path);
            }
        }
        for owner in owners.iter_mut().filter(|owner| owner.is_ours()) {
            let taken: Vec<Field> = returned.iter().flat_map(|path| owner.fields_at(path)).collect();
            owner.fields.retain(|field| !taken.contains(field));
        }
        // Another run's opening does not come back with the value that it once wrote.
        for former in self.owners.iter().filter(|former| opening_run(&former.manager).is_none()) {
            let fields = returned.iter().flat_map(|path| former.fields_at(path));
            match owners.iter_mut().find(|owner| owner.shares_entry_with(former)) {
                Some(owner) => owner.fields.extend(fields),
                None => owners.push(FieldOwner { fields: fields.collect(), ..former.clone() }),
            }
        }
        owners.retain(|owner| !owner.fields.is_empty());
        if owners.iter().cloned().eq(all_owners(live)) {
            return None;
        }

        let old = live.list("metadata.managedFields");
        let mut entries: Vec<Value> = old.iter().filter(|entry| FieldOwner::of(entry).is_none()).cloned().collect();
        for owner in owners {
            let same = old.iter().find(|entry| FieldOwner::of(entry).is_some_and(|old| old.shares_entry_with(&owner)));
            entries.push(json!({
                "manager": owner.manager, "operation": owner.operation, "apiVersion": owner.api_version,
                "time": same.map(|entry| entry.at("time")), "fieldsType": "FieldsV1", "fieldsV1": tree_of(&owner.fields),
            }));
        }
        Some(entries)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOOK: &str = r#"k:{"name":"a"}"#;

    fn object(owners: &[(&str, &str, Value)]) -> Value {
        let entry = |(manager, operation, fields): &(&str, &str, Value)| {
            json!({"manager": manager, "operation": operation, "apiVersion": "v1", "time": null,
                   "fieldsType": "FieldsV1", "fieldsV1": {"f:webhooks": {HOOK: fields}}})
        };
        json!({"metadata": {"managedFields": owners.iter().map(entry).collect::<Vec<Value>>()}})
    }

    fn hook() -> FieldPath {
        FieldPath::of("webhooks").item("name", "a")
    }

    #[test]
    fn an_applier_conflicts_over_what_it_owns_and_over_the_parts_of_an_atomic_field() {
        let live = object(&[
            ("helm", "Apply", json!({".": {}, "f:name": {}, "f:namespaceSelector": {}})),
            ("injector", "Update", json!({"f:clientConfig": {"f:caBundle": {}}})),
        ]);
        let conflicts = |path: FieldPath, after: Option<Value>| {
            conflicting_appliers(&live, &Change { path, before: Some(json!("old")), after })
        };
        let expression = hook().key("namespaceSelector").key("matchExpressions").member(json!({"key": "k"}));
        assert_eq!(conflicts(expression.clone(), Some(json!(1))), ["helm"]);
        assert_eq!(conflicts(expression, None), ["helm"]);
        assert!(conflicts(hook(), None).is_empty());
        assert!(conflicts(hook().key("failurePolicy"), Some(json!(1))).is_empty());
        assert!(conflicts(hook().key("clientConfig").key("caBundle"), Some(json!(1))).is_empty());
    }

    #[test]
    fn fields_go_back_to_their_former_owner_or_to_none_unless_someone_has_taken_them_since() {
        let before = object(&[("helm", "Apply", json!({".": {}, "f:name": {}, "f:namespaceSelector": {}}))]);
        let paths = vec![hook().key("namespaceSelector").key("matchLabels"), hook().key("failurePolicy")];
        let give_back = GiveBack { owners: owners_at(&before, &paths), paths };
        let taken_by = |manager| {
            object(&[
                ("helm", "Apply", json!({".": {}, "f:name": {}})),
                (manager, "Update", json!({"f:namespaceSelector": {}, "f:failurePolicy": {}})),
            ])
        };
        assert_eq!(give_back.entries(&taken_by(MANAGER)).unwrap(), before.list("metadata.managedFields"));
        assert_eq!(give_back.entries(&taken_by("kubectl-edit")), None);
        assert_eq!(give_back.entries(&before), None);
    }
}
