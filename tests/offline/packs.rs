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

fn parcel_pack(installer: &str, fields: &str) -> String {
    format!(
        "apiVersion: extguard.dev/v1\nkind: Pack\nname: parcel\nfields: [{fields}]\nownership:\n  installers:\n  - {{\
         name: parcel, title: Parcel, kind: Parcel.example.com, marks: [{{label: example.com/parcel, value: '{{name}}'}}], \
         {installer}}}\n"
    )
}

#[test]
fn a_path_means_the_same_in_ownership_as_in_deletion_and_what_it_reads_is_kept() {
    let object = "{apiVersion: v1, kind: ConfigMap, immutable: true, data: {keep.txt: 'yes', other: hunter2}, metadata: {\
                  name: a, namespace: shop, uid: u1, annotations: {example.com/keep: 'yes'}, \
                  labels: {example.com/parcel: gone, example.com/keep: 'yes'}}}";
    let cases = [
        ("{label: example.com/keep, value: 'yes'}", "info"),
        ("{field: 'metadata.labels[example.com/keep]', value: 'yes'}", "info"),
        ("{field: 'metadata.annotations[example.com/keep]', value: 'yes'}", "info"),
        ("{field: 'data[keep.txt]', value: 'yes'}", "info"),
        ("{field: immutable, value: 'true'}", "info"),
        ("{field: 'metadata.labels[example.com/keep]', value: 'no'}", "warning"),
    ];
    for (keeps, severity) in cases {
        let installer = format!("records: [{{kinds: [Parcel.example.com], entries: status.items}}], keeps: [{keeps}]");
        let folder = Folder::with(&[("in", object), ("pack", &parcel_pack(&installer, ""))]);
        let saved = folder.run("snapshot -f in --complete --pack pack").exits(0).stdout;
        assert!(!saved.contains("hunter2"), "{keeps}");
        folder.write("saved", saved);
        for file in ["in", "saved"] {
            let report = folder.run(&format!("check -f {file} --complete --pack pack -o json"));
            assert_eq!(report.column("findings", "severity"), [severity], "{keeps} in {file}");
        }
    }
}

#[test]
fn a_path_that_cannot_be_used_is_refused_in_every_section() {
    let cases = [
        ("keeps: [{field: 'spec.items[0]', value: a}]", "", "needs no [0]"),
        ("records: [{kinds: [A.b], entries: 'status..items'}]", "", "not a field path"),
        ("records: [{kinds: [A.b], entries: metadata.annotations}]", "", "it is metadata"),
        ("records: [{kinds: [A.b], entries: a, skip: ['b[*]']}]", "", "needs no [*]"),
        ("drives: {installer: helm, name: ['{.spec.release}']}", "", "not a field path"),
        ("", "{kinds: [A.b], keep: ['spec.items[*].name']}", "needs no [*]"),
        ("", "{kinds: [A.b], keep: [spec], omit: ['spec.items[name=a]']}", "cannot be left out"),
        ("", "{kinds: [A.b], keep: [spec], omit: [metadata.labels]}", "cannot be left out"),
    ];
    for (installer, fields, complaint) in cases {
        let folder = Folder::with(&[("pack", parcel_pack(installer, fields))]);
        folder.run("check --demo --pack pack").says(2, complaint).notes("line ");
    }
}

#[test]
fn to_omit_what_the_rules_read_is_a_gap() {
    let omit = |path: &str| parcel_pack("", &format!("{{kinds: [Service], omit: [{path}]}}"));
    let folder =
        Folder::with(&[("in", OBJECTS), ("read", &omit("spec.selector")), ("unread", &omit("spec.ipFamilies"))]);
    folder.run("check -f in --pack read").says(0, "a pack omits spec.selector");
    assert!(!folder.run("check -f in --pack unread").exits(0).stderr.contains("omits"));
}
