//! The registry together with the Clusters and ClusterClasses that use it.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::trouble::trouble;
use super::{
    CLUSTER, CLUSTER_CLASS, Choice, Class, Cluster, Config, EXTENSION_CONFIG, Handler, Hook, Reference, Registration,
    Registry, Stuck, Symptom, Trouble,
};
use crate::model::{Depth, Object, ObjectRef, Presence, Truth, View, kinds};

pub struct RuntimeExtensions {
    pub registry: Registry,
    /// Those with a class, since no hook runs for the others.
    pub clusters: Vec<(Arc<Object>, Arc<Cluster>)>,
    pub classes: Vec<(Arc<Object>, Arc<Class>)>,
    /// The configs that exist and cannot be discovered, by name.
    pub troubles: BTreeMap<String, Trouble>,
    /// The names of configs that the controller has called and that were not found, and whether that is proved.
    pub stale: BTreeMap<String, bool>,
    /// Whether some object says that the controller is warming up, or has exited doing so.
    pub is_cold: bool,
}

impl RuntimeExtensions {
    pub fn of(view: &View) -> Rc<RuntimeExtensions> {
        view.shared(|| RuntimeExtensions::read(view))
    }

    fn read(view: &View) -> RuntimeExtensions {
        let clusters =
            view.list(&CLUSTER, "", Depth::SelectedFields).map(|each| (Arc::clone(each), each.typed(Cluster::of)));
        let classes =
            view.list(&CLUSTER_CLASS, "", Depth::SelectedFields).map(|each| (Arc::clone(each), each.typed(Class::of)));
        let runtime = RuntimeExtensions {
            registry: Registry::of(view),
            clusters: clusters.filter(|(_, cluster)| cluster.class.is_some()).collect(),
            classes: classes.collect(),
            troubles: BTreeMap::new(),
            stale: BTreeMap::new(),
            is_cold: false,
        };
        let mut callers: BTreeMap<&str, Vec<(&Object, &Stuck)>> = BTreeMap::new();
        for (object, stuck) in runtime.stuck() {
            if let Some(config) = stuck.called_config() {
                callers.entry(config).or_default().push((object, stuck));
            }
        }
        let troubled = |config: &Config| {
            let callers = callers.get(config.name()).map_or(&[][..], Vec::as_slice);
            Some((config.name().to_owned(), trouble(view, config, callers)?))
        };
        let absent = |name: &&str| match view.find(&EXTENSION_CONFIG.object("", *name), Depth::SelectedFields) {
            Presence::Found(_) => None,
            presence => Some((name.to_string(), matches!(presence, Presence::Absent))),
        };
        let troubles = runtime.registry.configs().into_iter().filter_map(troubled).collect();
        let stale = callers.keys().filter_map(absent).collect();
        let is_cold = runtime.stuck().any(|(_, stuck)| stuck.symptom == Symptom::ColdRegistry);
        RuntimeExtensions { troubles, stale, is_cold, ..runtime }
    }

    /// Every ClusterClass and Cluster that shows a symptom.
    pub fn stuck(&self) -> impl Iterator<Item = (&Arc<Object>, &Stuck)> {
        let classes = self.classes.iter().map(|(object, class)| (object, &class.stuck));
        let clusters = self.clusters.iter().map(|(object, cluster)| (object, &cluster.stuck));
        classes.chain(clusters).filter_map(|(object, stuck)| Some((object, stuck.as_ref()?)))
    }

    /// The references of ClusterClasses to this config's handlers.
    pub fn references_to<'a>(&'a self, config: &'a str) -> impl Iterator<Item = (&'a Arc<Object>, &'a Reference)> {
        let all = self.classes.iter().flat_map(|(object, class)| class.references.iter().map(move |r| (object, r)));
        all.filter(move |(_, reference)| Handler::config_of(&reference.handler) == Some(config))
    }

    /// The Clusters of a class, except those being deleted: they no longer call what it names.
    pub fn users_of<'a>(&'a self, class: &'a ObjectRef) -> impl Iterator<Item = &'a (Arc<Object>, Arc<Cluster>)> {
        let users = self.clusters.iter().filter(move |(_, cluster)| cluster.class.as_ref() == Some(class));
        users.filter(|(object, _)| object.deleted.is_none())
    }

    /// The handlers of a hook that apply in a namespace, each with whether that is certain.
    pub fn matching(&self, view: &View, hook: &Hook, namespace: &str) -> Vec<(Registration<'_>, Truth)> {
        let each = self.registry.list(hook.name).into_iter();
        let judged = each.map(|each| (each, RuntimeExtensions::selects(view, each.config, namespace)));
        judged.filter(|(_, selects)| *selects != Truth::False).collect()
    }

    pub fn selects(view: &View, config: &Config, namespace: &str) -> Truth {
        match config.selects(None) {
            Truth::Unknown => {
                let found = view.find(&kinds::NAMESPACE.object("", namespace), Depth::Metadata).found();
                config.selects(found.map(|namespace| namespace.labels.as_ref()))
            }
            known => known,
        }
    }

    /// Whether the controller would call this handler for the Cluster.
    pub fn calls(&self, view: &View, registration: Registration, cluster: &Object) -> Truth {
        let Some(class) = cluster.typed(Cluster::of).class.clone() else { return Truth::False };
        let Some(hook) = Hook::named(&registration.handler.hook) else { return Truth::False };
        let named = match self.classes.iter().find(|(object, _)| object.id == class) {
            _ if hook.choice != Choice::Named => Truth::True,
            Some((_, class)) => class.references.iter().any(|each| each.handler == registration.handler.name).into(),
            None => Truth::Unknown,
        };
        let namespace = if *hook == Hook::DISCOVER_VARIABLES { &class.namespace } else { &cluster.id.namespace };
        named.min(RuntimeExtensions::selects(view, registration.config, namespace))
    }

    /// The Clusters for which some handler of the config is, or may be, called.
    pub fn dependents(&self, view: &View, config: &Config) -> Vec<&Arc<Object>> {
        let is_called = |cluster: &Object| {
            config
                .handlers
                .iter()
                .any(|handler| self.calls(view, Registration { config, handler }, cluster) > Truth::False)
        };
        self.clusters.iter().map(|(object, _)| object).filter(|object| is_called(object)).collect()
    }
}
