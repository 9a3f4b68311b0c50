//! StatefulSets whose pods a webhook or a Service tells apart, each predicted and then really cold-started.

use serde_json::json;

use super::parts::{app_in, assert_no_findings, namespaces, rule, webhook};
use crate::lab::{Lab, names};

/// A StatefulSet of four pods, numbered from 10, that serves a webhook on the pods of `web`, and one on its own.
struct Case {
    name: &'static str,
    policy: &'static str,
    /// The pod that the Service names, if it does not select them all.
    serving: Option<u8>,
    /// Which write of which of its own pods is intercepted.
    intercepted: (&'static str, u8),
    down: &'static [&'static str],
}

const ORDERED: &str = "OrderedReady";
const PARALLEL: &str = "Parallel";
const CASES: [Case; 8] = [
    Case { name: "a", policy: ORDERED, serving: None, intercepted: ("pods", 11), down: &[] },
    Case { name: "b", policy: ORDERED, serving: Some(12), intercepted: ("pods/status", 11), down: &["web"] },
    Case { name: "c", policy: ORDERED, serving: Some(11), intercepted: ("pods", 12), down: &[] },
    Case { name: "d", policy: PARALLEL, serving: None, intercepted: ("pods/status", 10), down: &[] },
    Case { name: "e", policy: PARALLEL, serving: None, intercepted: ("pods", 10), down: &["web", "set"] },
    Case { name: "f", policy: PARALLEL, serving: Some(12), intercepted: ("pods", 11), down: &[] },
    Case { name: "g", policy: PARALLEL, serving: Some(13), intercepted: ("pods", 11), down: &["web"] },
    Case { name: "h", policy: PARALLEL, serving: Some(10), intercepted: ("pods/status", 10), down: &["web"] },
];

impl Case {
    fn workloads(&self) -> String {
        let (name, labels) = (self.name, json!({"app": "set"}));
        let mut selector = labels.clone();
        if let Some(ordinal) = self.serving {
            selector["statefulset.kubernetes.io/pod-name"] = json!(format!("set-{ordinal}"));
        }
        let service = json!({
            "apiVersion": "v1", "kind": "Service", "metadata": {"name": name, "namespace": name},
            "spec": {"selector": selector, "ports": [{"port": 8443}]},
        });
        let set = json!({
            "apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "set", "namespace": name},
            "spec": {
                "replicas": 4, "ordinals": {"start": 10}, "podManagementPolicy": self.policy,
                "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "set"}]}},
            },
        });
        format!("{}{service}\n---\n{set}\n---\n", app_in(name, "web"))
    }

    fn webhooks(&self) -> String {
        let ((resource, ordinal), here) = (self.intercepted, namespaces("In", &[self.name]));
        let own = json!({
            "namespaceSelector": here, "rules": [rule("", "*", &[resource])],
            "objectSelector": {"matchLabels": {"apps.kubernetes.io/pod-index": ordinal.to_string()}},
        });
        let on_web = json!({"namespaceSelector": here, "objectSelector": {"matchLabels": {"app": "web"}}});
        webhook(self.name, own) + &webhook(self.name, on_web).replace("Validating", "Mutating")
    }

    fn down(&self) -> impl Iterator<Item = String> {
        let kind = |workload: &str| if workload == "set" { "statefulset" } else { "deployment" };
        self.down.iter().map(move |workload| format!("{}/{}/{workload}", kind(workload), self.name))
    }
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn each_pod_of_a_stateful_set_is_followed_where_its_number_matters() {
    let lab = Lab::start();
    lab.apply(&CASES.iter().map(Case::workloads).collect::<String>());
    lab.apply(&CASES.iter().map(Case::webhooks).collect::<String>());
    let mut down: Vec<String> = CASES.iter().flat_map(Case::down).collect();
    down.sort();

    assert_eq!(names(&lab.extguard("coldstart -o json").exits(1).json()["blocked"]), down);
    assert_eq!(lab.extguard("check -o json").exits(1).rules("error"), ["cold-start-cycle"; 4]);
    assert_eq!(lab.cold_start(), down);

    lab.extguard("fix --all --yes").exits(0);
    assert_no_findings(&lab);
    assert_eq!(lab.cold_start(), [""; 0]);
}
