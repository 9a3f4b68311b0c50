//! The conditions that packs set on objects.

use crate::model::Object;
use crate::packs::ownership::Condition;

pub fn any_holds(conditions: &[Condition], object: &Object) -> bool {
    conditions.iter().any(|condition| condition.holds(object))
}
