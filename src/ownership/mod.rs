//! Who claims an object.

use crate::model::{Object, View};
use crate::packs::Packs;

/// The installer or operator that may put back a change to this object, in words: "Helm release web (shop)".
pub fn keeper(_view: &View, _packs: &Packs, _object: &Object) -> Option<String> {
    None
}
