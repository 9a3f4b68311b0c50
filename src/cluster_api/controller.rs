//! The core controller of Cluster API, which holds the registry, and the flags that it runs with.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{CLUSTER, WATCH_FILTER};
use crate::backends::Workload;
use crate::model::{Depth, Json, Object, View, kinds};

/// The Deployments that run it with runtime extensions, as far as one can tell. Usually one.
pub fn controllers<'a>(view: &View<'a>) -> Vec<&'a Arc<Object>> {
    let is_core = |object: &&Arc<Object>| {
        object.label("cluster.x-k8s.io/provider") == Some("cluster-api") || object.id.name == "capi-controller-manager"
    };
    let candidates = view.list(&kinds::DEPLOYMENT, "", Depth::SelectedFields).filter(is_core);
    let whole = candidates.filter_map(|object| view.find(&object.id, Depth::Whole).found());
    let has_sdk_off = |object: &Object| flag(object, "--feature-gates").any(|gates| gates.contains("RuntimeSDK=false"));
    whole.filter(|object| !has_sdk_off(object)).collect()
}

/// Whether it is known to have no ready pod.
pub fn is_down(view: &View) -> bool {
    let controllers = controllers(view);
    !controllers.is_empty() && controllers.iter().all(|each| Workload::of(each).is_some_and(|it| it.ready == Some(0)))
}

/// The values of `--watch-filter` that are, or may be, in use.
///
/// Where the command line cannot be read, the Clusters' labels stand in: a filtered controller works on no others.
/// Guessing too much is harmless, since a controller without the flag ignores the label.
pub fn watch_filters(view: &View) -> BTreeSet<String> {
    let controllers = controllers(view);
    let stated: BTreeSet<&str> = controllers.iter().flat_map(|each| flag(each, "--watch-filter")).collect();
    let is_readable = |object: &&Arc<Object>| flag(object, "--feature-gates").next().is_some();
    let all_known = !controllers.is_empty() && controllers.iter().all(is_readable);
    let mut filters: BTreeSet<&str> = stated.iter().copied().filter(|value| !value.contains('$')).collect();
    if !all_known || filters.len() < stated.len() {
        filters
            .extend(view.list(&CLUSTER, "", Depth::SelectedFields).filter_map(|cluster| cluster.label(WATCH_FILTER)));
    }
    filters.into_iter().filter(|value| !value.is_empty()).map(str::to_owned).collect()
}

/// The values given as `--flag=value` or `--flag value`, in any container.
fn flag<'a>(workload: &'a Object, name: &'a str) -> impl Iterator<Item = &'a str> {
    workload.json().list("spec.template.spec.containers").iter().flat_map(move |container| {
        let words: Vec<&str> = container.texts("command").chain(container.texts("args")).collect();
        let value = |(index, word): (usize, &&'a str)| match word.strip_prefix(name)? {
            "" => words.get(index + 1).copied(),
            rest => rest.strip_prefix('='),
        };
        words.iter().enumerate().filter_map(value).collect::<Vec<&str>>()
    })
}
