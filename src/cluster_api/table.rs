//! The registry: which handlers exist, by hook and by name.
//!
//! It answers as Cluster API's does, with two differences. It follows state, not events: [`Registry::resync`] makes
//! it equal to the configs that exist, so a missed deletion leaves nothing behind. And each config loads on its own,
//! from its stored status, so one whose server is down keeps no other out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Config, EXTENSION_CONFIG, Handler};
use crate::model::{Depth, Object, Text, View};

#[derive(Debug, Default)]
pub struct Registry {
    /// By uid, so that news of a deleted config cannot touch a later one of the same name.
    configs: BTreeMap<Text, Config>,
}

#[derive(Clone, Copy, Debug)]
pub struct Registration<'a> {
    pub config: &'a Config,
    pub handler: &'a Handler,
}

impl Registry {
    pub fn of(view: &View) -> Registry {
        let mut registry = Registry::default();
        registry.resync(view.list(&EXTENSION_CONFIG, "", Depth::SelectedFields).filter(|object| object.body.is_some()));
        registry
    }

    /// Makes the registry equal to these configs, whatever it held.
    pub fn resync<'a>(&mut self, existing: impl IntoIterator<Item = &'a Arc<Object>>) {
        let mut gone: BTreeSet<Text> = self.configs.keys().cloned().collect();
        for object in existing {
            gone.remove(&key(object));
            self.observe(object);
        }
        gone.iter().for_each(|uid| self.forget(uid));
    }

    pub(super) fn observe(&mut self, object: &Arc<Object>) {
        self.configs.insert(key(object), Config::of(object));
    }

    pub(super) fn forget(&mut self, uid: &str) {
        self.configs.remove(uid);
    }

    /// In order of name, also those that register nothing.
    pub fn configs(&self) -> Vec<&Config> {
        let mut configs: Vec<&Config> = self.configs.values().collect();
        configs.sort_by_key(|config| config.name());
        configs
    }

    pub fn config(&self, name: &str) -> Option<&Config> {
        self.configs.values().find(|config| config.name() == name)
    }

    /// Every registered handler. A paused config has its own; a terminating one, or one with a broken selector, none.
    pub fn handlers(&self) -> impl Iterator<Item = Registration<'_>> {
        let registered = |config: &&Config| config.object.deleted.is_none() && config.selector.is_ok();
        let configs = self.configs().into_iter().filter(registered);
        configs.flat_map(|config| config.handlers.iter().map(move |handler| Registration { config, handler }))
    }

    /// The handlers of one hook, in every namespace.
    pub fn list(&self, hook: &str) -> Vec<Registration<'_>> {
        self.handlers().filter(|each| each.handler.hook == hook).collect()
    }

    pub fn get(&self, name: &str) -> Option<Registration<'_>> {
        self.handlers().find(|each| each.handler.name == name)
    }
}

/// A manifest has no uid yet. No uid holds a slash.
fn key(object: &Object) -> Text {
    if object.uid.is_empty() { format!("/{}", object.id.name).into() } else { object.uid.clone() }
}
