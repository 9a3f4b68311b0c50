//! `extensions`, its rules and their fixes.

mod commands;
mod controller;
mod fixes;
mod kubelet;
mod menu;
mod probe;
mod server;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::lab::Lab;

const PAUSED: &str = "cluster.x-k8s.io/paused";
const WATCH_FILTER: &str = "cluster.x-k8s.io/watch-filter";
const HOOK_API: &str = "hooks.runtime.cluster.x-k8s.io/v1alpha1";

/// A lab with Cluster API's kinds, the namespaces `fleet` (labelled `tier=gold`) and `spare`, and no controller.
struct Fleet {
    lab: Lab,
    /// Whether the kinds are served as `v1beta2`, or as up to Cluster API v1.10.
    recent: bool,
}

impl Fleet {
    /// With definitions that have no schema.
    fn on(lab: Lab) -> Fleet {
        let kinds = [
            ("runtime.cluster.x-k8s.io", "ExtensionConfig", "extensionconfigs", "Cluster"),
            ("cluster.x-k8s.io", "Cluster", "clusters", "Namespaced"),
            ("cluster.x-k8s.io", "ClusterClass", "clusterclasses", "Namespaced"),
        ];
        for (group, kind, plural, scope) in kinds {
            let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
            let version = json!({"name": "v1beta2", "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}});
            let spec = json!({"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [version]});
            lab.create(DEFINITIONS, &json!({"metadata": {"name": format!("{plural}.{group}")}, "spec": spec}));
        }
        Fleet::established(lab, true)
    }

    /// With the definitions of a release of Cluster API.
    fn upstream(release: &str) -> Fleet {
        let folder = std::env::var_os("EXTGUARD_UPSTREAM").expect("EXTGUARD_UPSTREAM names a folder");
        let (lab, folder) = (Lab::api_only(), Path::new(&folder).join(format!("cluster-api-{release}")));
        for file in [
            "runtime.cluster.x-k8s.io_extensionconfigs",
            "cluster.x-k8s.io_clusters",
            "cluster.x-k8s.io_clusterclasses",
        ] {
            lab.kubectl(["create", "-f", &format!("{}/{file}.yaml", folder.display())]);
        }
        Fleet::established(lab, release != "v1.10")
    }

    fn established(lab: Lab, recent: bool) -> Fleet {
        for name in ["extensionconfigs.runtime", "clusters", "clusterclasses"] {
            lab.wait_for_condition(&format!("{DEFINITIONS}/{name}.cluster.x-k8s.io"), "Established", "True");
        }
        lab.wait_until("discovery has the kinds", || {
            lab.try_kubectl("api-resources -o name --cached=false").stdout.matches("cluster.x-k8s.io").count() == 3
        });
        lab.create("/api/v1/namespaces", &json!({"metadata": {"name": "fleet", "labels": {"tier": "gold"}}}));
        lab.create("/api/v1/namespaces", &json!({"metadata": {"name": "spare"}}));
        Fleet { lab, recent }
    }

    fn configs(&self) -> String {
        format!("/apis/runtime.cluster.x-k8s.io/{}/extensionconfigs", if self.recent { "v1beta2" } else { "v1alpha1" })
    }

    fn config_path(&self, name: &str) -> String {
        format!("{}/{name}", self.configs())
    }

    fn path(&self, namespace: &str, rest: &str) -> String {
        format!(
            "/apis/cluster.x-k8s.io/{}/namespaces/{namespace}/{rest}",
            if self.recent { "v1beta2" } else { "v1beta1" }
        )
    }

    fn create(&self, collection: &str, kind: &str, mut object: Value) {
        let version: Vec<&str> = collection.split('/').skip(2).take(2).collect();
        json_patch::merge(&mut object, &json!({"apiVersion": version.join("/"), "kind": kind}));
        self.lab.create(collection, &object);
    }

    /// A discovered config. Each handler is a short name and a hook.
    fn config(&self, name: &str, client: Value, handlers: &[(&str, &str)]) {
        let spec = json!({"clientConfig": client, "namespaceSelector": {}});
        self.create(&self.configs(), "ExtensionConfig", json!({"metadata": {"name": name}, "spec": spec}));
        let handler = |(short, hook): &(&str, &str)| json!({"name": format!("{short}.{name}"), "requestHook": {"apiVersion": HOOK_API, "hook": hook}});
        let handlers: Vec<Value> = handlers.iter().map(handler).collect();
        let status = json!({"handlers": handlers, "conditions": [condition("Discovered", "True", "answers")]});
        self.lab.patch(&format!("{}/status", self.config_path(name)), &json!({"status": status}));
    }

    /// The class `standard` in `fleet`, with a patch that calls this handler.
    fn class(&self, handler: &str) {
        let template =
            json!({"templateRef": {"apiVersion": "stub.example/v1", "kind": "StubTemplate", "name": "stub"}});
        let patches = |field: &str| json!([{"name": "outside", "external": {field: handler}}]);
        let spec = match self.recent {
            true => {
                json!({"controlPlane": template, "infrastructure": template, "patches": patches("generatePatchesExtension")})
            }
            false => json!({"patches": patches("generateExtension")}),
        };
        self.create(
            &self.path("fleet", "clusterclasses"),
            "ClusterClass",
            json!({"metadata": {"name": "standard"}, "spec": spec}),
        );
    }

    /// A Cluster of the class `standard` in its own namespace. Returns its path.
    fn cluster(&self, namespace: &str, name: &str) -> String {
        let topology = match self.recent {
            true => json!({"classRef": {"name": "standard"}, "version": "v1.34.0"}),
            false => json!({"class": "standard", "version": "v1.34.0"}),
        };
        self.create(
            &self.path(namespace, "clusters"),
            "Cluster",
            json!({"metadata": {"name": name}, "spec": {"topology": topology}}),
        );
        self.path(namespace, &format!("clusters/{name}"))
    }

    fn report(&self, cluster: &str, error: &str) {
        let status = json!({"status": {"conditions": [condition("TopologyReconciled", "False", error)]}});
        self.lab.patch(&format!("{cluster}/status"), &status);
    }

    /// The kubeconfig of a user who has these RBAC rules everywhere.
    fn user(&self, name: &str, rules: Value) -> PathBuf {
        let role = json!({"metadata": {"name": name}, "rules": rules});
        self.lab.create("/apis/rbac.authorization.k8s.io/v1/clusterroles", &role);
        self.lab.user_with_role(name, name, None)
    }

    /// The program's writes so far, as `VERB RESOURCE/NAME`, with repeats left out.
    fn writes(&self) -> Vec<String> {
        let short = |request: &crate::lab::Request| {
            let path = request.uri.split('?').next().unwrap();
            let tail = ["extensionconfigs", "clusters", "clusterclasses", "deployments"]
                .iter()
                .find_map(|each| path.find(each));
            format!("{} {}", request.verb, &path[tail.unwrap_or(0)..])
        };
        let mut writes: Vec<String> = self.lab.writes().iter().map(short).collect();
        writes.dedup();
        writes
    }
}

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

fn condition(kind: &str, status: &str, message: &str) -> Value {
    json!({"type": kind, "status": status, "reason": "Stated", "message": message, "lastTransitionTime": "2026-01-01T00:00:00Z"})
}

/// The controller's words for a hook call that found nobody listening.
fn refused_call(hook: &str, handler: &str) -> String {
    format!(
        "failed to call extension handlers for hook \"{hook}.hooks.runtime.cluster.x-k8s.io\": failed to call extension \
         handler \"{handler}\": http call failed: Post \"https://127.0.0.1:1/x\": dial tcp 127.0.0.1:1: connect: connection refused"
    )
}

fn nowhere() -> Value {
    json!({"url": "https://127.0.0.1:1"})
}
