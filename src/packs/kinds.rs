//! Kinds as packs write them. One that is written kubectl's way would load and match nothing, so it is refused.

use serde::{Deserialize, Deserializer};

use crate::model::GroupKind;

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Written(GroupKind);

impl TryFrom<String> for Written {
    type Error = String;

    fn try_from(text: String) -> Result<Written, String> {
        let kind = GroupKind::parse(&text);
        let is_kind = kind.kind == "*" || kind.kind.starts_with(|first: char| first.is_ascii_uppercase());
        if !is_kind || text.contains(|each: char| each == '/' || each.is_whitespace()) {
            return Err(format!("{text:?} is not a kind such as Secret or Database.db.example.com"));
        }
        Ok(Written(kind))
    }
}

pub fn list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<GroupKind>, D::Error> {
    Ok(Vec::<Written>::deserialize(deserializer)?.into_iter().map(|written| written.0).collect())
}

pub fn one<'de, D: Deserializer<'de>>(deserializer: D) -> Result<GroupKind, D::Error> {
    Ok(Written::deserialize(deserializer)?.0)
}

pub fn optional<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<GroupKind>, D::Error> {
    Ok(Option::<Written>::deserialize(deserializer)?.map(|written| written.0))
}
