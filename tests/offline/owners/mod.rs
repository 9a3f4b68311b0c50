//! Ownership in files, through the built program: every installer's marks and inventory, and how they are judged.

mod commands;
mod gitops;
mod inventories;
mod olm;
mod verdicts;

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::program::{Folder, Run};

const OLM: &str = "olm.operatorframework.io";
const PASSWORD: &str = "correct-horse-battery";

/// A scratch folder with a cluster in `cluster.json`, in which the program runs without a kubeconfig.
struct Files(Folder);

impl Files {
    fn of(objects: &[Value]) -> Files {
        let files = Files(Folder::new());
        files.write("cluster.json", json!({"apiVersion": "v1", "kind": "List", "items": objects}));
        files
    }

    fn write(&self, name: &str, content: impl ToString) -> &Files {
        self.0.write(name, content.to_string());
        self
    }

    fn run(&self, args: &str) -> Run {
        self.0.run(args)
    }

    /// Each finding as `severity rule: message`.
    fn check(&self, flags: &str) -> Vec<String> {
        let report = self.run(&format!("check -f cluster.json -o json {flags}")).json();
        let line = |each: &Value| {
            let [severity, rule, message] = ["severity", "rule", "message"].map(|key| each[key].as_str().unwrap());
            format!("{severity} {rule}: {message}")
        };
        report["findings"].as_array().unwrap().iter().map(line).collect()
    }

    /// The verdict on the object that [`settings`] makes, then each claim as `kind/name standing`.
    fn claims(&self) -> Vec<String> {
        let shown = self.run("owners show cm/settings -n shop -f cluster.json --complete -o json").json();
        let line =
            |claim: &Value| format!("{}/{} {}", claim["owner"]["kind"], claim["owner"]["name"], claim["standing"]);
        let claims = shown["claims"].as_array().unwrap().iter().map(line);
        [shown["verdict"].to_string()].into_iter().chain(claims).map(|line| line.replace('"', "")).collect()
    }
}

/// `name` is `NAME` or `NAMESPACE/NAME`. The `parts` are merged into it.
fn object(api_version: &str, kind: &str, name: &str, parts: &[Value]) -> Value {
    let (namespace, name) = name.split_once('/').unwrap_or(("", name));
    let metadata = json!({"name": name, "namespace": namespace, "uid": format!("uid-{name}")});
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata});
    parts.iter().for_each(|part| json_patch::merge(&mut object, part));
    object
}

/// The object that everyone in these tests is after.
fn settings(parts: &[Value]) -> Value {
    object("v1", "ConfigMap", "shop/settings", parts)
}

fn labels(labels: Value) -> Value {
    json!({"metadata": {"labels": labels}})
}

fn annotations(annotations: Value) -> Value {
    json!({"metadata": {"annotations": annotations}})
}

fn controller(api_version: &str, kind: &str, name: &str) -> Value {
    let uid = format!("uid-{name}");
    let reference = json!({"apiVersion": api_version, "kind": kind, "name": name, "uid": uid, "controller": true});
    json!({"metadata": {"ownerReferences": [reference]}})
}

fn helm_mark(release: &str) -> Value {
    let annotations = json!({"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": "shop"});
    json!({"metadata": {"annotations": annotations, "labels": {"app.kubernetes.io/managed-by": "Helm"}}})
}

fn olm_mark(extension: &str) -> Value {
    labels(json!({format!("{OLM}/owner-kind"): "ClusterExtension", format!("{OLM}/owner-name"): extension}))
}

fn olm_controller(kind: &str, name: &str) -> Value {
    controller(&format!("{OLM}/v1"), kind, name)
}

fn extension(name: &str) -> Value {
    object(&format!("{OLM}/v1"), "ClusterExtension", name, &[json!({"spec": {"namespace": "shop"}})])
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A release in namespace `shop` that lists these ConfigMaps, as gzipped JSON.
fn packed(config_maps: &[&str]) -> Vec<u8> {
    let document =
        |name| format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  k: {PASSWORD}\n");
    pack(&config_maps.iter().map(document).collect::<String>())
}

/// The same as OLM writes it: one JSON object a line.
fn packed_by_olm(config_maps: &[&str]) -> Vec<u8> {
    let line =
        |name| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"k": PASSWORD}});
    pack(&config_maps.iter().map(|name| line(name).to_string() + "\n").collect::<String>())
}

fn pack(manifest: &str) -> Vec<u8> {
    gzip(json!({"namespace": "shop", "manifest": manifest, "config": {"password": PASSWORD}}).to_string().as_bytes())
}

fn release(name: &str, revision: u32, status: &str, config_maps: &[&str]) -> Value {
    let labels = labels(json!({"owner": "helm", "name": name, "version": revision.to_string(), "status": status}));
    let data = json!({"release": BASE64_STANDARD.encode(BASE64_STANDARD.encode(packed(config_maps)))});
    let body = json!({"type": "helm.sh/release.v1", "data": data});
    object("v1", "Secret", &format!("shop/sh.helm.release.v1.{name}.v{revision}"), &[labels, body])
}

fn deployed(name: &str) -> Value {
    release(name, 1, "deployed", &["settings"])
}

/// The Secrets in which OLM's Helm applier keeps a release, the index first.
fn olm_release(name: &str, config_maps: &[&str], parts: usize) -> Vec<Value> {
    let bytes = packed_by_olm(config_maps);
    let names: Vec<String> = (0..parts).map(|index| format!("sh.helm.release.v1.{name}.v1-{index}")).collect();
    let secret = |(index, chunk): (usize, &[u8])| {
        let kind = if index == 0 { "index" } else { "chunk" };
        let mut body = json!({"type": format!("operatorframework.io/{kind}.v1")});
        body["data"] = json!({"chunk": BASE64_STANDARD.encode(chunk)});
        let mut own = json!({"owner": "operator-controller", "type": kind});
        if index == 0 {
            body["data"]["extraChunks"] = BASE64_STANDARD.encode(json!(names[1..]).to_string()).into();
            json_patch::merge(&mut own, &json!({"name": name, "version": "1", "status": "deployed"}));
        }
        object("v1", "Secret", &format!("olmv1-system/{}", names[index]), &[labels(own), body])
    };
    bytes.chunks(bytes.len().div_ceil(parts)).enumerate().map(secret).collect()
}

fn object_set(name: &str, extension: &str, state: &str, entry: Value) -> Value {
    let spec = json!({"spec": {"lifecycleState": state, "phases": [{"name": "deploy", "objects": [entry]}]}});
    object(&format!("{OLM}/v1"), "ClusterObjectSet", name, &[olm_mark(extension), spec])
}

fn application(name: &str, server: &str, config_map: &str) -> Value {
    let listed = json!({"version": "v1", "kind": "ConfigMap", "namespace": "shop", "name": config_map});
    let body = json!({"spec": {"destination": {"server": server}}, "status": {"resources": [listed]}});
    object("argoproj.io/v1alpha1", "Application", &format!("argocd/{name}"), &[body])
}

fn argo_mark(application: &str) -> Value {
    annotations(json!({"argocd.argoproj.io/tracking-id": format!("{application}:/ConfigMap:shop/settings")}))
}

/// A Kustomization or HelmRelease that lists one id.
fn flux(kind: &str, name: &str, id: &str, spec: Value) -> Value {
    let group = if kind == "Kustomization" { "kustomize" } else { "helm" };
    let body = json!({"spec": spec, "status": {"inventory": {"entries": [{"id": id, "v": "v1"}]}}});
    object(&format!("{group}.toolkit.fluxcd.io/v2"), kind, &format!("flux-system/{name}"), &[body])
}

fn flux_mark(group: &str, name: &str) -> Value {
    let key = |part: &str| format!("{group}.toolkit.fluxcd.io/{part}");
    labels(json!({key("name"): name, key("namespace"): "flux-system"}))
}
