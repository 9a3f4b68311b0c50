//! The objects by which the Prometheus Operator scrapes the metrics and alerts on them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{object, selector};

const API_VERSION: &str = "monitoring.coreos.com/v1";

pub struct Monitoring {
    pub has_service_monitor: bool,
    pub has_rules: bool,
    /// Those by which a Prometheus selects the two objects.
    pub labels: BTreeMap<String, String>,
    /// Whether the operator may read Secrets. If not, that gap is meant, and no reason for an alert.
    pub reads_secrets: bool,
}

impl Monitoring {
    pub fn objects(&self, namespace: &str) -> Vec<Value> {
        let with_spec = |kind: &str, spec: Value| {
            object(API_VERSION, kind, Some(namespace), json!({"metadata": {"labels": self.labels}, "spec": spec}))
        };
        let mut objects = Vec::new();
        if self.has_service_monitor {
            // Otherwise Prometheus would put the operator's own namespace in the place of a finding's.
            let endpoint = json!({"port": "metrics", "honorLabels": true});
            objects.push(with_spec("ServiceMonitor", json!({"selector": selector(), "endpoints": [endpoint]})));
        }
        if self.has_rules {
            objects
                .push(with_spec("PrometheusRule", json!({"groups": [{"name": "extguard", "rules": self.alerts()}]})));
        }
        objects
    }

    /// Both replicas report the same, so each alert takes the maximum.
    fn alerts(&self) -> Value {
        let errors =
            |state: &str| format!(r#"max by (rule) (extguard_state_findings{{severity="error",state="{state}"}}) > 0"#);
        let unwanted = if self.reads_secrets { "" } else { r#"{resource!~"[^.]*secrets([.].*)?"}"# };
        json!([
            {
                "alert": "ExtguardOutage", "expr": errors("live"), "for": "5m", "labels": {"severity": "critical"},
                "annotations": {
                    "summary": "Something in the cluster is stuck now ({{ $labels.rule }}).",
                    "description": "Run: kubectl extguard check --rule {{ $labels.rule }}",
                },
            },
            {
                "alert": "ExtguardLatentDeadlock", "expr": errors("latent"), "for": "30m", "labels": {"severity": "warning"},
                "annotations": {
                    "summary": "Something in the cluster works, and would not come back once its pods are lost ({{ $labels.rule }}).",
                    "description": "Run: kubectl extguard check --rule {{ $labels.rule }}",
                },
            },
            {
                "alert": "ExtguardCannotRead", "expr": format!("max by (resource) (extguard_unreadable{unwanted}) > 0"),
                "for": "30m", "labels": {"severity": "warning"},
                "annotations": {
                    "summary": "extguard cannot read {{ $labels.resource }}, which may hide findings.",
                    "description": "The operator's log says why. For a new kind, apply: kubectl extguard operator manifests --from-cluster",
                },
            },
            {
                "alert": "ExtguardIsNotWatching", "expr": "absent(extguard_last_analysis_timestamp_seconds > time() - 300)",
                "for": "5m", "labels": {"severity": "warning"},
                "annotations": {
                    "summary": "No replica of extguard has analysed the cluster lately, so its other alerts cannot be trusted.",
                    "description": "Look at the operator's pods, and run: kubectl extguard check",
                },
            },
        ])
    }
}
