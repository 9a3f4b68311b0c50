use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use jiff::SignedDuration;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::fixture;
use crate::model::{Object, OwnerReference, Snapshot};
use crate::waits::{Verdict, explain};

/// A Link must outlive the Links that name it in `spec.needs`.
const PACK: &str = "
apiVersion: extguard.dev/v1
kind: Pack
name: links
deletion:
  references:
  - {from: [Link.example.com], to: [Link.example.com], field: spec.needs, referrer: {effect: needs}}
";

fn links(number: usize, edges: &[(usize, usize)]) -> Snapshot {
    let link = |own: usize| {
        let needs: Vec<String> = edges.iter().filter(|edge| edge.0 == own).map(|edge| edge.1.to_string()).collect();
        let metadata = json!({"name": own.to_string(), "namespace": "a", "finalizers": ["example.com/f"]});
        json!({"apiVersion": "example.com/v1", "kind": "Link", "metadata": metadata, "spec": {"needs": needs}})
    };
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}});
    let documents: Vec<String> = (0..number).map(link).chain([namespace]).map(|each| each.to_string()).collect();
    fixture::snapshot(&documents.join("\n---\n"))
}

fn has_cycle(number: usize, edges: &[(usize, usize)]) -> bool {
    let mut left: Vec<usize> = (0..number).collect();
    let is_free = |left: &[usize], node: usize| !edges.iter().any(|(a, b)| *b == node && a != b && left.contains(a));
    while let Some(position) = left.iter().position(|node| is_free(&left, *node)) {
        left.remove(position);
    }
    !left.is_empty()
}

fn packs() -> &'static Packs {
    static PACKS: std::sync::LazyLock<Packs> = std::sync::LazyLock::new(|| {
        let mut packs = Packs::builtin().unwrap();
        packs.add("links", PACK).unwrap();
        packs
    });
    &PACKS
}

fn request(object: &Object) -> TeardownRequest {
    TeardownRequest { objects: vec![object.id.clone()], ..TeardownRequest::default() }
}

fn graphs() -> impl Strategy<Value = (usize, Vec<(usize, usize)>)> {
    (1..12_usize).prop_flat_map(|number| (Just(number), prop::collection::vec((0..number, 0..number), 0..14)))
}

proptest! {
    #[test]
    fn waves_respect_every_edge_and_a_cycle_is_always_reported((number, edges) in graphs()) {
        let snapshot = links(number, &edges);
        let view = View::new(&snapshot, fixture::now());
        let namespace = snapshot.get(&kinds::NAMESPACE.object("", "a")).unwrap();
        let teardown = Teardown::of(&Inputs::new(&view, packs()), &request(namespace));
        prop_assert_eq!(!teardown.cycles.is_empty(), has_cycle(number, &edges));
        if teardown.cycles.is_empty() {
            let numbered = teardown.waves.iter().enumerate().flat_map(|(wave, all)| all.objects().map(move |each| (each.id.name.to_string(), wave)));
            let wave: HashMap<String, usize> = numbered.collect();
            prop_assert_eq!(wave.len(), number + 1);
            prop_assert!(wave.iter().all(|(name, own)| name == "a" || *own < wave["a"]));
            for (first, then) in edges.iter().filter(|(a, b)| a != b) {
                prop_assert!(wave[&first.to_string()] < wave[&then.to_string()]);
            }
        }
    }

    #[test]
    fn including_dependents_takes_just_what_needs_the_request((number, edges) in graphs()) {
        let mut expected = BTreeSet::from([0]);
        while let Some((first, _)) = edges.iter().find(|(a, b)| expected.contains(b) && !expected.contains(a)) {
            expected.insert(*first);
        }
        let snapshot = links(number, &edges);
        let view = View::new(&snapshot, fixture::now());
        let first = snapshot.objects().find(|each| each.id.name == "0").unwrap();
        let teardown = Teardown::of(&Inputs::new(&view, packs()), &TeardownRequest { include_dependents: true, ..request(first) });
        let included = teardown.dependents.iter().map(|each| each.object.name.parse::<usize>().unwrap());
        prop_assert_eq!(included.chain([0]).collect::<BTreeSet<_>>(), expected);
    }
}

/// Each ConfigMap owns the next, and all are in foreground deletion.
fn owners(length: usize, closed: bool) -> Snapshot {
    let mut snapshot = fixture::snapshot("{apiVersion: v1, kind: Namespace, metadata: {name: a}}");
    for own in 0..length {
        let mut object = Object::new(kinds::CONFIG_MAP.object("a", format!("c{own}")), "v1".into());
        (object.uid, object.deleted) = (format!("u{own}").into(), Some("2026-01-01T00:00:00Z".parse().unwrap()));
        object.finalizers =
            vec![if own + 1 == length && !closed { "example.com/hold" } else { "foregroundDeletion" }.into()];
        let owner = own.checked_sub(1).or(closed.then_some(length - 1)).map(|owner| OwnerReference {
            api_version: "v1".into(),
            kind: "ConfigMap".into(),
            name: format!("c{owner}").into(),
            uid: format!("u{owner}").into(),
            controller: None,
            block_owner_deletion: Some(true),
        });
        object.owners.extend(owner);
        snapshot.insert(Arc::new(object));
    }
    snapshot
}

#[test]
fn a_chain_of_a_hundred_thousand_owners_does_not_overflow_the_stack() {
    let snapshot = owners(100_000, false);
    let view = View::new(&snapshot, fixture::now());
    let (inputs, first) = (Inputs::new(&view, packs()), snapshot.get(&kinds::CONFIG_MAP.object("a", "c0")).unwrap());
    let explanation = explain(&inputs, first);
    assert_eq!((explanation.verdict, explanation.chain.len()), (Verdict::Stuck, 99_999));
    assert_eq!(explanation.root_causes, [kinds::CONFIG_MAP.object("a", "c99999")]);
    let teardown = Teardown::of(&inputs, &request(first));
    assert_eq!((teardown.waves.len(), teardown.waves[0].deleted_with.len()), (1, 99_999));
}

#[test]
fn a_long_ring_of_owners_is_one_cycle() {
    let snapshot = owners(20_000, true);
    let view = View::new(&snapshot, fixture::now());
    let inputs = Inputs::new(&view, packs());
    let sizes: Vec<usize> = Waits::now(&inputs).deletion_cycles().map(|cycle| cycle.members.len()).collect();
    assert_eq!(sizes, [20_000]);
    assert_eq!(Teardown::of(&inputs, &request(snapshot.list(&kinds::CONFIG_MAP, "").next().unwrap())).waves.len(), 1);
}

#[test]
fn nothing_more_is_asked_for_while_only_pods_are_on_their_way_out() {
    let mut snapshot = fixture::snapshot(
        "{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: a, uid: p, deletionTimestamp: '2026-06-01T12:00:20Z'}}
---
{apiVersion: example.com/v1, kind: Link, metadata: {name: l, namespace: a, uid: l, finalizers: [example.com/f]}}",
    );
    snapshot.coverage.origin = crate::model::Origin::Cluster;
    let view = View::new(&snapshot, fixture::now());
    assert!(
        Waits::now(&Inputs { stuck_after: SignedDuration::from_mins(1), ..Inputs::new(&view, packs()) })
            .causes
            .is_empty()
    );
    // Every check lists the webhooks and the runtime extensions, whatever is being deleted.
    let always_read = View::new(&snapshot, fixture::now());
    crate::admission::Webhooks::of(&always_read);
    crate::cluster_api::RuntimeExtensions::of(&always_read);
    assert_eq!(view.into_needs(), always_read.into_needs());
}

#[test]
fn the_guard_is_told_of_kinds_only_where_their_dependents_can_exist() {
    let ordered = |yaml: &str| {
        let snapshot = fixture::snapshot(yaml);
        ordered_kinds(&View::new(&snapshot, fixture::now()), packs()).contains(&kinds::SERVICE_ACCOUNT)
    };
    assert!(!ordered("{apiVersion: v1, kind: Namespace, metadata: {name: a}}"));
    assert!(ordered("{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: r, namespace: a}}"));
}
