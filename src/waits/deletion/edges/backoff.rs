//! Deletions whose controller has failed, and tries again only now and then.

use super::Edges;
use crate::model::{Depth, Object, Truth};
use crate::packs::deletion::Test;

impl Edges<'_, '_> {
    /// Whether the deletion is overdue, and the object says that its controller's last attempt has failed.
    pub(super) fn is_in_back_off(&self, object: &Object) -> bool {
        let Some(wake) = self.inputs.packs.deletion.wake(&object.id.group_kind()) else { return false };
        if wake.failed_when.is_empty() || object.deleted.is_none() || !self.is_overdue(&object.id) {
            return false;
        }
        self.view.find(&object.id, Depth::SelectedFields);
        Test::all_hold(&wake.failed_when, object) == Truth::True
    }
}
