//! Hand-overs to an extension that is at work, under stand-ins for both of OLM's appliers.
//!
//! They do what the real controller was seen to do. Each extension wants the ConfigMaps in its `spec.wants`.

use std::io::Write;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::*;
use crate::deletion::Controller;
use crate::deletion::gardener::definition;
use crate::lab::{Api, items};

const GROUP: &str = "olm.operatorframework.io";
const VERSION: &str = "olm.operatorframework.io/v1";
const EXTENSIONS: &str = "/apis/olm.operatorframework.io/v1/clusterextensions";
const SETS: &str = "/apis/olm.operatorframework.io/v1/clusterobjectsets";
const REVISION: &str = "olm.operatorframework.io/revision";

fn create_extension(lab: &Lab, name: &str, wants: &[&str]) -> Value {
    let spec = json!({"namespace": "default", "wants": wants});
    let extension =
        json!({"apiVersion": VERSION, "kind": "ClusterExtension", "metadata": {"name": name}, "spec": spec});
    lab.create(EXTENSIONS, &extension)
}

fn manifest(name: &Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "default"}})
}

fn controlled_by(owner: &Value) -> Value {
    let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
    json!([{"apiVersion": VERSION, "kind": owner["kind"], "name": name, "uid": uid, "controller": true}])
}

fn report(api: &Api, extension: &str, reason: &str, message: &str) {
    let condition = json!({"type": "Progressing", "status": "True", "reason": reason, "message": message});
    api.call("PATCH", &format!("{EXTENSIONS}/{extension}/status"), &json!({"status": {"conditions": [condition]}}));
}

fn wait_for_reason(lab: &Lab, extension: &str, reason: &str) {
    let path = format!("{EXTENSIONS}/{extension}");
    lab.wait_until(reason, || lab.get(&path)["status"]["conditions"][0]["reason"] == reason);
}

/// Adopts by Helm's marks, and refuses at the first object that lacks them, without writing a release. Its back-off
/// outlasts the test, so it tries again only when the extension has been written to.
fn helm_applier(lab: &Lab) -> Controller {
    let mut seen = Value::Null;
    Controller::start(lab, Duration::from_millis(100), move |api| {
        let Some(extension) = api.find(&format!("{EXTENSIONS}/b")) else { return };
        if extension["metadata"]["resourceVersion"] == seen {
            return;
        }
        seen = extension["metadata"]["resourceVersion"].clone();
        let wants = items(&extension["spec"]["wants"]);
        for name in wants.iter().map(text) {
            let metadata = &api.get(&config_map(name))["metadata"];
            if metadata["annotations"]["meta.helm.sh/release-name"] != "b"
                || metadata["annotations"]["meta.helm.sh/release-namespace"] != "default"
                || metadata["labels"]["app.kubernetes.io/managed-by"] != "Helm"
            {
                let refusal = "already exists in namespace 'default' and cannot be managed by operator-controller";
                return report(api, "b", "Retrying", &format!("ConfigMap '{name}' {refusal}"));
            }
        }
        api.call("POST", "/api/v1/namespaces/default/secrets", &release(wants));
        for name in wants.iter().map(text) {
            api.patch(&config_map(name), &json!({"metadata": {"ownerReferences": controlled_by(&extension)}}));
        }
        report(api, "b", "Succeeded", "Desired state reached");
    })
}

/// Its manifest is one JSON object a line.
fn release(wants: &[Value]) -> Value {
    let lines: String = wants.iter().map(|name| manifest(name).to_string() + "\n").collect();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(json!({"namespace": "default", "manifest": lines}).to_string().as_bytes()).unwrap();
    let labels =
        json!({"owner": "operator-controller", "type": "index", "name": "b", "version": "1", "status": "deployed"});
    json!({
        "metadata": {"name": "sh.helm.release.v1.b.v1", "labels": labels},
        "type": "operatorframework.io/index.v1",
        "data": {"chunk": BASE64_STANDARD.encode(gzip.finish().unwrap()), "extraChunks": BASE64_STANDARD.encode("[]")},
    })
}

/// Takes only what its set controls, whatever the labels say, and stamps that with the set's revision.
fn boxcutter_applier(lab: &Lab, set: Value) -> Controller {
    Controller::start(lab, Duration::from_millis(100), move |api| {
        let mut collisions = String::new();
        for entry in items(&set["spec"]["phases"][0]["objects"]) {
            let name = text(&entry["object"]["metadata"]["name"]);
            if api.get(&config_map(name))["metadata"]["ownerReferences"][0]["uid"] == set["metadata"]["uid"] {
                let labels = json!({"app.kubernetes.io/managed-by": GROUP});
                api.patch(&config_map(name), &json!({"metadata": {"annotations": {REVISION: "1"}, "labels": labels}}));
            } else {
                collisions += &format!("\nObject ConfigMap.v1 default/{name}\nAction: \"Collision\"\n");
            }
        }
        if collisions.is_empty() {
            report(api, "b", "Succeeded", "Revision 1.0.0 has rolled out.");
        } else {
            report(api, "b", "Retrying", &format!("revision object collisions in phase 0{collisions}"));
        }
    })
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn under_the_helm_applier_a_hand_over_succeeds_only_once_the_extension_has_taken_the_object() {
    let lab = Lab::api_only();
    lab.apply(&definition(GROUP, "v1", "ClusterExtension", "clusterextensions", "Cluster"));
    for name in ["first", "second", "unwanted"] {
        lab.create(CONFIG_MAPS, &json!({"metadata": {"name": name}}));
    }
    let extension = create_extension(&lab, "b", &["first", "second"]);
    let _applier = helm_applier(&lab);
    wait_for_reason(&lab, "b", "Retrying");
    assert_eq!(lab.extguard("check -o json").exits(1).rules("error"), ["ownership-blocked"]);

    lab.extguard("owners claim cm/first --to ClusterExtension/b --yes").exits(1).says("configmap/second");
    let finding = lab.extguard("check -o json").exits(1).finding("ownership-blocked");
    assert_eq!(finding["objects"][0]["name"], "second");
    lab.extguard(format!("fix {} --yes", text(&finding["id"]))).exits(0);
    assert_eq!(lab.get(&config_map("first"))["metadata"]["ownerReferences"], controlled_by(&extension));
    lab.extguard("check --fail-on info").exits(0);
    lab.extguard("owners claim cm/unwanted --to ClusterExtension/b --yes").exits(1).says("will not take");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn under_boxcutter_a_hand_over_moves_the_controller_reference_and_fails_while_nobody_adopts() {
    let lab = Lab::api_only();
    lab.apply(&definition(GROUP, "v1", "ClusterExtension", "clusterextensions", "Cluster"));
    lab.apply(&definition(GROUP, "v1", "ClusterObjectSet", "clusterobjectsets", "Cluster"));
    lab.create(CONFIG_MAPS, &json!({"metadata": {"name": "free"}}));
    let orphaned = json!({"name": "orphaned", "labels": owner_labels("gone"), "annotations": {REVISION: "1"}});
    lab.create(CONFIG_MAPS, &json!({"metadata": orphaned}));
    create_extension(&lab, "b", &[]);
    let objects = ["free", "orphaned"].map(|name| json!({"object": manifest(&json!(name))}));
    let spec = json!({"lifecycleState": "Active", "collisionProtection": "Prevent", "phases": [{"objects": objects}]});
    let metadata = json!({"name": "b-1", "labels": owner_labels("b")});
    let set = json!({"apiVersion": VERSION, "kind": "ClusterObjectSet", "metadata": metadata, "spec": spec});
    let set = lab.create(SETS, &set);
    assert_eq!(lab.extguard("check -o json").exits(1).rules("error"), ["ownership-blocked"; 2]);

    lab.extguard("owners claim cm/free --to ClusterExtension/b --yes --wait 1s").exits(1).says("has not taken");
    let _applier = boxcutter_applier(&lab, set);
    wait_for_reason(&lab, "b", "Retrying");
    lab.extguard("owners transfer cm/orphaned --to ClusterExtension/b --yes").exits(0).says("has taken");
    wait_for_reason(&lab, "b", "Succeeded");
    lab.extguard("check --fail-on info").exits(0);
    lab.extguard("owners claim cm/free --to ClusterExtension/b --yes").exits(0).says("Nothing to do");
}
