//! Kubeconfigs with fewer rights than the administrator's.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::DnType;
use serde_json::{Value, json};

use super::{Lab, items, wait_for, wait_until};

const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";

impl Lab {
    /// The kubeconfig of a user who has only the rights that the test binds to that name.
    pub fn user(&self, name: &str) -> PathBuf {
        self.user_in(name, None)
    }

    /// The kubeconfig of a user with a ClusterRole, everywhere or in one namespace, which is then its default.
    /// `view`, `edit` and `admin` are empty without the controllers.
    pub fn user_with_role(&self, name: &str, cluster_role: &str, namespace: Option<&str>) -> PathBuf {
        let collection = namespace.map_or_else(
            || format!("{RBAC}/clusterrolebindings"),
            |namespace| format!("{RBAC}/namespaces/{namespace}/rolebindings"),
        );
        let binding = json!({
            "metadata": {"name": format!("{name}-{cluster_role}")},
            "roleRef": {"kind": "ClusterRole", "name": cluster_role},
            "subjects": [{"kind": "User", "name": name}],
        });
        self.create(&collection, &binding);
        let rule = wait_for(&format!("the role {cluster_role} has rules"), || {
            let role = self.get(&format!("{RBAC}/clusterroles/{cluster_role}"));
            items(&role["rules"]).iter().find(|rule| rule["resources"].is_array()).cloned()
        });
        self.wait_until_allowed(name, namespace, &rule);
        self.user_in(name, namespace)
    }

    /// The kubeconfig of an existing ServiceAccount, with its namespace as the default.
    pub fn service_account(&self, namespace: &str, name: &str) -> PathBuf {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
        let issued = self.create(&path, &json!({"spec": {"expirationSeconds": 86400}}));
        let credentials = json!({"token": issued["status"]["token"]});
        self.plane.write_kubeconfig(&format!("{namespace}.{name}"), &credentials, Some(namespace))
    }

    fn user_in(&self, name: &str, namespace: Option<&str>) -> PathBuf {
        let identity = self.ca().issue_with(&[], |params| params.distinguished_name.push(DnType::CommonName, name));
        let credentials = json!({
            "client-certificate-data": BASE64_STANDARD.encode(identity.certificate),
            "client-key-data": BASE64_STANDARD.encode(identity.key),
        });
        self.plane.write_kubeconfig(name, &credentials, namespace)
    }

    fn wait_until_allowed(&self, user: &str, namespace: Option<&str>, rule: &Value) {
        let review = json!({"spec": {"user": user, "resourceAttributes": {
            "namespace": namespace, "name": rule["resourceNames"][0],
            "group": rule["apiGroups"][0], "resource": rule["resources"][0], "verb": rule["verbs"][0],
        }}});
        wait_until(&format!("the rights of {user} take effect"), || {
            self.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review)["status"]["allowed"] == true
        });
    }
}
