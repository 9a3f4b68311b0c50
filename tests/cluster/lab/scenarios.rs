//! Applies manifests, and closes the deadlocks in `tests/scenarios`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Lab, Run, items, text, wait_until};

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const METER: &str = "/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.meter.example.com";

/// The file of a scenario, with `LAB_CA` still in it.
pub fn scenario_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/scenarios/{name}.yaml"))
}

impl Lab {
    /// Applies YAML or JSON on the server's side, with `LAB_CA` replaced by the CA bundle. At each line `# stage`,
    /// and at the end, it waits as an installer would: for CRDs to be served and for the cluster to settle.
    #[track_caller]
    pub fn apply(&self, manifests: &str) {
        for stage in manifests.split("\n# stage\n") {
            self.apply_now(stage);
            if stage.contains("CustomResourceDefinition") {
                self.wait_for_crds();
            }
            if self.node.is_some() && self.plane.has_controllers() {
                self.settle();
            }
        }
    }

    /// Applies without waiting for anything.
    #[track_caller]
    pub fn apply_now(&self, manifests: &str) {
        let apply = self.tool_command("kubectl", "apply --server-side --force-conflicts --validate=false -f -");
        Run::with_stdin(apply, &manifests.replace("LAB_CA", &self.ca().bundle())).exits(0);
    }

    /// Sets up `tests/scenarios/NAME.yaml`, still healthy.
    #[track_caller]
    pub fn scenario(&self, name: &str) {
        let path = scenario_path(name);
        self.apply(&std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display())));
        match name {
            "apiservice-service-gone" => self.wait_for_condition(METER, "Available", "True"),
            "policy-denies-delete" => self.wait_until_undeletable(&config_map("vault", "keep")),
            _ => (),
        }
    }

    /// Does what the scenario's header gives as its trigger, and returns once the cluster is stuck as described.
    pub fn trigger(&self, name: &str) {
        match name {
            "apiservice-service-gone" => {
                self.delete("/api/v1/namespaces/meter/services/meter");
                self.wait_for_condition(METER, "Available", "False");
                wait_until("discovery is stale", || self.is_stale("meter.example.com"));
                self.delete_namespace_until("bystander", "NamespaceDeletionDiscoveryFailure");
            }
            "conversion-webhook-gone" => {
                self.delete("/api/v1/namespaces/widget-system/services/converter");
                let widget = "/apis/conv.example.com/v2/namespaces/widgets/widgets/first";
                wait_until("conversion fails", || self.call("GET", widget, &Value::Null).status == 500);
                self.delete(&namespace("no-widgets"));
                self.delete_namespace_until("widgets", "NamespaceDeletionContentFailure");
                self.wait_until_gone(&namespace("no-widgets"));
            }
            "crd-stuck-on-instances" => {
                self.delete(&format!("{CRDS}/queues.mq.example.com"));
                self.wait_until_gone("/apis/mq.example.com/v1/namespaces/queue-b/queues/free");
                self.wait_until_terminating("/apis/mq.example.com/v1/namespaces/queue-a/queues/held");
            }
            "finalizer-lost-operator" => {
                self.delete_namespace_until("shop", "NamespaceFinalizersRemaining");
                wait_until("the operator is gone", || self.list("/api/v1/namespaces/shop/pods").is_empty());
                self.wait_until_gone("/apis/apps/v1/namespaces/shop/deployments/db-operator");
                self.wait_until_gone("/api/v1/namespaces/shop/serviceaccounts/db-operator");
            }
            "foreground-dependent-held" => {
                self.own("family", "child", "parent");
                self.wait_for_collector("family");
                self.delete_in_foreground(&config_map("family", "parent"));
                self.wait_until_terminating(&config_map("family", "child"));
            }
            "hibernated-seed" => assert!(!self.cold_start().is_empty(), "the seed came back"),
            "namespace-finalize-orphans" => {
                self.delete_namespace_until("attic", "NamespaceFinalizersRemaining");
                wait_until("the namespace is finalized", || {
                    let mut attic = self.get(&namespace("attic"));
                    attic["spec"]["finalizers"] = json!([]);
                    self.call("PUT", "/api/v1/namespaces/attic/finalize", &attic).is_ok()
                });
                self.wait_until_gone(&namespace("attic"));
            }
            "namespace-label-refused" => {
                let gate = "/apis/apps/v1/namespaces/gate-system/deployments/gate";
                for replicas in [0, 1] {
                    self.patch(gate, &json!({"spec": {"replicas": replicas}}));
                    self.settle();
                }
                self.wait_for_condition(gate, "ReplicaFailure", "True");
            }
            "ownership-cycle" => self.close_ownership_cycle(),
            "pod-finalizer-silent" => {
                self.delete(&namespace("batch"));
                self.wait_for_condition(&namespace("batch"), "NamespaceContentRemaining", "False");
                wait_until("only the finalizer holds the pod", || {
                    self.get("/api/v1/namespaces/batch/pods/job")["metadata"]["deletionGracePeriodSeconds"] == 0
                });
            }
            "policy-denies-delete" => self.delete_namespace_until("vault", "NamespaceDeletionContentFailure"),
            "policy-param-missing" => {
                // Until the policy has loaded its parameter, it may refuse this too.
                let limits = config_map("tenant", "limits");
                wait_until("the parameter is deleted", || self.call("DELETE", &limits, &Value::Null).is_ok());
                self.wait_until_undeletable(&config_map("tenant", "app"));
                self.delete_namespace_until("tenant", "NamespaceDeletionContentFailure");
            }
            "pvc-in-use" => {
                let claim = "/api/v1/namespaces/store/persistentvolumeclaims/data";
                wait_until("the claim is bound", || self.get(claim)["status"]["phase"] == "Bound");
                self.delete(claim);
            }
            "webhook-blocks-finalizer-removal" => {
                self.delete(&namespace("guard-system"));
                self.wait_until_gone(&namespace("guard-system"));
                self.wait_until_undeletable("/apis/billing.example.com/v1/namespaces/billing/invoices/march");
                self.delete_namespace_until("billing", "NamespaceDeletionContentFailure");
            }
            _ => panic!("the scenario {name} has no trigger"),
        }
    }

    #[track_caller]
    pub fn wait_until_terminating(&self, path: &str) {
        wait_until(&format!("{path} is being deleted"), || self.get(path)["metadata"]["deletionTimestamp"].is_string());
    }

    /// Waits until admission refuses a dry run of the object's deletion.
    #[track_caller]
    pub fn wait_until_undeletable(&self, path: &str) {
        wait_until(&format!("the deletion of {path} is refused"), || {
            matches!(self.call("DELETE", &format!("{path}?dryRun=All"), &Value::Null).status, 400 | 403 | 422 | 500)
        });
    }

    /// Waits until the garbage collector has seen every earlier change to ConfigMaps, which it takes in order.
    fn wait_for_collector(&self, namespace: &str) {
        let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "absent"});
        let marker = json!({"metadata": {"name": "marker", "ownerReferences": [owner]}});
        self.create(&format!("/api/v1/namespaces/{namespace}/configmaps"), &marker);
        self.wait_until_gone(&config_map(namespace, "marker"));
    }

    fn close_ownership_cycle(&self) {
        for side in ["left", "right"] {
            self.own("ring", &format!("pin-{side}"), side);
        }
        self.wait_for_collector("ring");
        for side in ["left", "right"] {
            self.delete_in_foreground(&config_map("ring", side));
            self.wait_until_terminating(&config_map("ring", &format!("pin-{side}")));
        }
        self.own("ring", "left", "right");
        self.own("ring", "right", "left");
        self.wait_for_collector("ring");
        for pin in ["pin-left", "pin-right"] {
            self.patch(&config_map("ring", pin), &json!({"metadata": {"finalizers": null}}));
        }
        self.wait_for_collector("ring");
    }

    fn own(&self, namespace: &str, dependent: &str, owner: &str) {
        let uid = self.get(&config_map(namespace, owner))["metadata"]["uid"].take();
        let reference =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "name": owner, "uid": uid, "blockOwnerDeletion": true});
        self.patch(&config_map(namespace, dependent), &json!({"metadata": {"ownerReferences": [reference]}}));
    }

    fn delete_in_foreground(&self, path: &str) {
        self.delete(&format!("{path}?propagationPolicy=Foreground"));
    }

    fn delete_namespace_until(&self, name: &str, condition: &str) {
        self.delete(&namespace(name));
        self.wait_for_condition(&namespace(name), condition, "True");
    }

    fn is_stale(&self, group: &str) -> bool {
        let accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
        let groups = self.call_with("GET", "/apis", &[("Accept", accept)], &Value::Null).body;
        let mut groups = items(&groups["items"]).iter();
        groups.any(|each| each["metadata"]["name"] == group && each["versions"][0]["freshness"] == "Stale")
    }

    fn wait_for_crds(&self) {
        for crd in self.list(CRDS).iter().filter(|crd| crd["metadata"]["deletionTimestamp"].is_null()) {
            let spec = &crd["spec"];
            for version in items(&spec["versions"]).iter().filter(|version| version["served"] == true) {
                let path = format!("/apis/{}/{}", text(&spec["group"]), text(&version["name"]));
                wait_until(&format!("{} is served", crd["metadata"]["name"]), || {
                    let served = self.call("GET", &path, &Value::Null).body;
                    items(&served["resources"]).iter().any(|resource| resource["name"] == spec["names"]["plural"])
                });
            }
        }
    }
}

fn namespace(name: &str) -> String {
    format!("/api/v1/namespaces/{name}")
}

fn config_map(namespace: &str, name: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/configmaps/{name}")
}
