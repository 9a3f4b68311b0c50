//! `delete helm/NAME`, with real Helm.

use std::time::Duration;

use serde_json::{Value, json};

use super::gardener::definition;
use super::{Controller, is_terminating};
use crate::check::parts::{CONFIGURATIONS, app, rule, webhook};
use crate::lab::{Lab, items, names, text};

const DATABASES: &str = "/apis/db.example.com/v1/namespaces/db/databases";
const OPERATOR: &str = "/apis/apps/v1/namespaces/db/deployments/db";

const PACK: &str = "
apiVersion: extguard.dev/v1
kind: Pack
name: databases
deletion:
  finalizers:
  - {names: [db.example.com/drop], controller: {name: the database operator, workloads: [db]}}
";

const CONTENT: &str = "
{apiVersion: db.example.com/v1, kind: Database, metadata: {name: own, finalizers: [db.example.com/drop]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: keys, annotations: {helm.sh/resource-policy: keep}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: farewell, annotations: {helm.sh/hook: pre-delete}}}
";

/// An operator that finalizes only while it is installed, one instance in its chart and one outside.
fn install(lab: &Lab) -> Controller {
    let operator = app("db");
    let (_namespace, operator) = operator.split_once("---\n").unwrap();
    lab.write("chart/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n");
    lab.write("chart/crds/crd.yaml", definition("db.example.com", "v1", "Database", "databases", "Namespaced"));
    lab.write("chart/templates/all.yaml", format!("{operator}{CONTENT}"));
    lab.helm(format!("install db {} -n db --create-namespace", lab.dir().join("chart").display()));
    let metadata = json!({"name": "tenants", "finalizers": ["db.example.com/drop"]});
    lab.create(DATABASES, &json!({"apiVersion": "db.example.com/v1", "kind": "Database", "metadata": metadata}));
    Controller::start(lab, Duration::from_millis(200), |api| {
        let databases = api.call("GET", DATABASES, &Value::Null).body;
        for database in items(&databases["items"]).iter().filter(|each| is_terminating(each)) {
            if api.call("GET", OPERATOR, &Value::Null).is_ok() {
                let path = format!("{DATABASES}/{}", text(&database["metadata"]["name"]));
                api.call("PATCH", &path, &json!({"metadata": {"finalizers": null}}));
            }
        }
    })
}

/// As an operator registers them: one configuration of its own, and one webhook in a configuration that it shares.
fn register_webhooks(lab: &Lab) {
    let own = webhook("db", json!({"rules": [rule("", "CREATE", &["podtemplates"])]}));
    lab.apply(&own);
    let entry = lab.get(&format!("{CONFIGURATIONS}/db"))["webhooks"][0].take();
    let mut other = entry.clone();
    other["name"] = "other.test.example".into();
    other["clientConfig"]["service"]["name"] = "other".into();
    lab.create(CONFIGURATIONS, &json!({"metadata": {"name": "shared"}, "webhooks": [entry, other]}));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn what_would_hang_an_uninstall_goes_and_the_rest_is_left_to_helm() {
    let lab = Lab::start();
    let _operator = install(&lab);
    lab.settle();
    register_webhooks(&lab);
    let delete = format!("delete --pack {} --yes", lab.write("pack.yaml", PACK));

    lab.extguard(format!("{delete} helm/db")).exits(2).says("there is no Helm release db (default)");
    lab.extguard(format!("{delete} helm/db/db cm/keys")).exits(2).says("by itself");
    // Helm would leave this instance, so it is not taken unasked.
    let refused = lab.extguard(format!("{delete} helm/db -n db")).exits(1).says("database/tenants");
    assert!(!refused.stdout.contains("helm uninstall") && lab.writes().is_empty(), "{refused}");
    let plan = lab.extguard(format!("{delete} helm/db/db --include-dependents --dry-run -o json")).exits(0).json();
    assert_eq!(names(&plan["kept"]), ["configmap/db/keys"]);
    assert!(names(&plan["uninstall"]["objects"]).contains(&"deployment/db/db".to_owned()), "{plan:#}");

    lab.delete(&format!("{DATABASES}/tenants"));
    lab.wait_until_gone(&format!("{DATABASES}/tenants"));
    let cleared = lab.extguard(format!("{delete} helm/db/db --context lab")).exits(0);
    assert_eq!(cleared.stdout.lines().last(), Some("  helm uninstall db -n db --kube-context lab"), "{cleared}");
    assert!(lab.list(DATABASES).is_empty() && !lab.exists(&format!("{CONFIGURATIONS}/db")));
    let shared = lab.get(&format!("{CONFIGURATIONS}/shared"))["webhooks"].take();
    assert_eq!(Vec::from_iter(items(&shared).iter().map(|each| text(&each["name"]))), ["other.test.example"]);
    assert!(lab.exists(OPERATOR) && lab.exists("/api/v1/namespaces/db/secrets/sh.helm.release.v1.db.v1"));
    lab.extguard(format!("{delete} helm/db/db")).exits(0).says("Nothing to delete").says("helm uninstall db -n db");

    lab.helm("uninstall db -n db --wait --timeout 60s");
    assert!(!lab.exists(OPERATOR));
    assert!(
        lab.exists("/api/v1/namespaces/db/configmaps/farewell") && lab.exists("/api/v1/namespaces/db/configmaps/keys")
    );
}
