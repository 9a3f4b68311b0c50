//! A user's pack keeps its meaning: each section of the frozen sample changes an answer.

use crate::program::{Folder, Run};

const FROZEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/pack-v1.yaml");
const OBJECTS: &str = "
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: prices, namespace: shop, annotations: {example.com/shipment: shop/web, example.com/contact: team-web}}
---
apiVersion: example.com/v1
kind: Shipment
metadata: {name: web, namespace: shop}
status: {token: hunter2, shipped: [{apiVersion: v1, kind: ConfigMap, namespace: shop, name: prices}]}
---
apiVersion: db.example.com/v1
kind: Server
metadata: {name: main, namespace: shop}
---
apiVersion: db.example.com/v1
kind: Database
metadata: {name: orders, namespace: shop, finalizers: [db.example.com/drop]}
spec: {policy: Drop}
";

fn said(args: &str, pack: &[&str]) -> String {
    let run = Run::of(Folder::with(&[("stdin", OBJECTS)]).command().args(args.split(' ')).args(pack));
    run.stdout + &run.stderr
}

#[test]
fn every_section_of_the_frozen_sample_has_its_effect() {
    for (args, effect) in [
        ("roles set shop restricted --key example.com/tier -f -", "removes every LoadBalancer Service"),
        ("delete server/main -n shop --from -", "database/orders"),
        ("owners list -f -", "Shipment/"),
        ("snapshot -f -", "team-web"),
    ] {
        let (with, without) = (said(args, &["--pack", FROZEN]), said(args, &[]));
        assert!(with.contains(effect) && !without.contains(effect), "{args}\n{with}\n{without}");
        assert!(!with.contains("hunter2"), "{with}");
    }
}
