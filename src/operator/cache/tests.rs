use futures::FutureExt;
use serde_json::json;

use super::*;
use crate::model::Catalog;

fn cache() -> Cache {
    Cache::new(Arc::new(Packs::builtin().unwrap()))
}

fn object(kind: &GroupKind, name: &str, version: u32, depth: Depth) -> Object {
    let metadata = json!({"namespace": "shop", "name": name, "uid": name, "resourceVersion": version.to_string()});
    let json = json!({"apiVersion": kind.api_version("v1"), "kind": kind.kind, "metadata": metadata, "spec": {}});
    Object::from_json(&json, depth).unwrap()
}

fn has_changed(cache: &Cache) -> bool {
    cache.changed().now_or_never().is_some()
}

fn read_body(cache: &Cache, object: Object) {
    let mut analysed = cache.snapshot();
    analysed.insert(object);
    cache.keep_bodies(&analysed);
}

#[test]
fn a_change_of_body_matters_only_once_an_analysis_has_read_it_and_never_for_a_lease() {
    for (kind, matters) in [(kinds::POD, true), (kinds::LEASE, false)] {
        let cache = cache();
        cache.apply(object(&kind, "a", 1, Depth::Metadata));
        assert!(has_changed(&cache));
        cache.apply(object(&kind, "a", 2, Depth::Metadata));
        assert!(!has_changed(&cache));
        read_body(&cache, object(&kind, "a", 2, Depth::SelectedFields));
        cache.apply(object(&kind, "a", 3, Depth::Metadata));
        assert_eq!(has_changed(&cache), matters);
        assert!(cache.snapshot().objects().all(|each| each.body.is_none()));
    }
}

#[test]
fn a_body_outlasts_a_relist_and_an_outdated_one_is_not_kept() {
    let cache = cache();
    let list = || ["a", "b"].map(|name| Arc::new(object(&kinds::POD, name, 2, Depth::Metadata))).to_vec();
    cache.relist(&kinds::POD, Depth::Metadata, list());
    read_body(&cache, object(&kinds::POD, "a", 2, Depth::SelectedFields));
    read_body(&cache, object(&kinds::POD, "b", 1, Depth::SelectedFields));
    cache.relist(&kinds::POD, Depth::Metadata, list());
    assert_eq!(
        Vec::from_iter(cache.snapshot().objects().map(|each| each.depth)),
        [Depth::SelectedFields, Depth::Metadata]
    );
}

#[test]
fn deleted_objects_leave_nothing_behind() {
    let cache = cache();
    ["a", "b"].iter().for_each(|name| cache.apply(object(&kinds::POD, name, 1, Depth::Metadata)));
    cache.delete(&kinds::POD.object("shop", "a"));
    cache.relist(&kinds::POD, Depth::Metadata, Vec::new());
    let snapshot = cache.snapshot();
    assert_eq!((snapshot.objects().count(), snapshot.coverage.absent.len()), (0, 0));
}

#[test]
fn a_kind_whose_watcher_ended_is_covered_no_further_than_the_rediscovery_read_it() {
    let cache = cache();
    for kind in [kinds::POD, kinds::SERVICE] {
        cache.relist(&kind, Depth::Metadata, vec![Arc::new(object(&kind, "a", 1, Depth::Metadata))]);
    }
    cache.take_rediscovery_due();
    cache.unwatch(&kinds::POD);
    assert!(cache.take_rediscovery_due());

    let (mut discovered, skipped) = cache.watched_part();
    discovered.catalog = Arc::new(Catalog::builtin());
    discovered.coverage.record_gap("pods", "forbidden");
    cache.apply(object(&kinds::SERVICE, "meanwhile", 2, Depth::Metadata));
    cache.adopt(&discovered, &skipped);
    let snapshot = cache.snapshot();
    assert!(!snapshot.covers(&kinds::POD, "") && snapshot.covers(&kinds::SERVICE, ""));
    assert_eq!(
        Vec::from_iter(snapshot.objects().map(|each| each.id.type_and_name())),
        ["service/a", "service/meanwhile"]
    );
    assert_eq!(snapshot.coverage.gaps.len(), 1);
}
