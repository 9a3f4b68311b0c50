//! Finds an ExtensionConfig by its name, or says why there is none.

use crate::cluster_api::{Config, EXTENSION_CONFIG, Registry};
use crate::model::prose::listing;
use crate::model::{Depth, Origin, Presence, Snapshot, View};
use crate::workflows::Error;

/// The config of this name, with its settings if they can be had.
pub fn find(view: &View, name: &str) -> Result<Config, Error> {
    let id = EXTENSION_CONFIG.object("", name);
    match view.find(&id, Depth::Whole) {
        Presence::Found(object) if object.body.is_some() => Ok(Config::of(object)),
        Presence::Absent if view.snapshot.lacks_kind(&EXTENSION_CONFIG) => {
            Err(Error::Invalid(none_found(view.snapshot)))
        }
        Presence::Absent => match Registry::of(view).configs().as_slice() {
            [] => Err(Error::Invalid(format!("{id} does not exist"))),
            others => Err(Error::Invalid(format!(
                "{id} does not exist; there is {}",
                listing(others.iter().map(|each| each.name()), 8)
            ))),
        },
        _ => Err(Error::Unreadable(format!("{id} could not be read{}", why_unread(view.snapshot)))),
    }
}

pub fn why_unread(snapshot: &Snapshot) -> String {
    match snapshot.coverage.gaps.iter().find(|gap| gap.resource.contains(EXTENSION_CONFIG.group.as_str())) {
        Some(gap) => format!(": {}", gap.reason),
        None if snapshot.coverage.origin == Origin::Files => ": it is not in these files".into(),
        None => String::new(),
    }
}

pub fn none_found(snapshot: &Snapshot) -> String {
    if snapshot.lacks_kind(&EXTENSION_CONFIG) {
        "this cluster does not serve ExtensionConfigs: Cluster API is not installed".into()
    } else if snapshot.covers(&EXTENSION_CONFIG, "") {
        "there are no ExtensionConfigs".into()
    } else {
        format!("no ExtensionConfig could be read{}", why_unread(snapshot))
    }
}
