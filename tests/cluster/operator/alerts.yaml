# Unit tests of the operator's alerts, in promtool's format.
rule_files: [rules.json]
tests:
- name: an outage pages once, and a latent cycle only warns
  interval: 1m
  input_series:
  - {series: 'extguard_state_findings{pod="a",rule="webhook-unavailable",severity="error",state="live"}', values: 1+0x40}
  - {series: 'extguard_state_findings{pod="b",rule="webhook-unavailable",severity="error",state="live"}', values: 1+0x40}
  - {series: 'extguard_state_findings{pod="a",rule="cold-start-cycle",severity="error",state="latent"}', values: 1+0x40}
  - {series: 'extguard_state_findings{pod="a",rule="cold-start-cycle",severity="error",state="live"}', values: 0+0x40}
  - {series: 'extguard_state_findings{pod="a",rule="deletion-refused",severity="warning",state="live"}', values: 1+0x40}
  alert_rule_test:
  - {eval_time: 4m, alertname: ExtguardOutage}
  - eval_time: 35m
    alertname: ExtguardOutage
    exp_alerts:
    - exp_labels: {severity: critical, rule: webhook-unavailable}
      exp_annotations:
        summary: Something in the cluster is stuck now (webhook-unavailable).
        description: "Run: kubectl extguard check --rule webhook-unavailable"
  - eval_time: 35m
    alertname: ExtguardLatentDeadlock
    exp_alerts:
    - exp_labels: {severity: warning, rule: cold-start-cycle}
      exp_annotations:
        summary: Something in the cluster works, and would not come back once its pods are lost (cold-start-cycle).
        description: "Run: kubectl extguard check --rule cold-start-cycle"
- name: the Secrets that it is not meant to read are no alert
  interval: 1m
  input_series:
  - {series: 'extguard_unreadable{resource="secrets"}', values: 1+0x40}
  - {series: 'extguard_unreadable{resource="sealedsecrets.bitnami.com"}', values: 1+0x40}
  - {series: 'extguard_unreadable{resource="secretstores.external-secrets.io"}', values: 1+0x40}
  alert_rule_test:
  - eval_time: 35m
    alertname: ExtguardCannotRead
    exp_alerts:
    - exp_labels: {severity: warning, resource: secretstores.external-secrets.io}
      exp_annotations:
        summary: extguard cannot read secretstores.external-secrets.io, which may hide findings.
        description: "The operator's log says why. For a new kind, apply: kubectl extguard operator manifests --from-cluster"
- name: one replica that analyses is enough, and none is an alert
  interval: 1m
  input_series:
  - {series: 'extguard_last_analysis_timestamp_seconds{pod="a"}', values: 0+0x40}
  - {series: 'extguard_last_analysis_timestamp_seconds{pod="b"}', values: 0+60x20}
  alert_rule_test:
  - {eval_time: 20m, alertname: ExtguardIsNotWatching}
  - eval_time: 35m
    alertname: ExtguardIsNotWatching
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: No replica of extguard has analysed the cluster lately, so its other alerts cannot be trusted.
        description: "Look at the operator's pods, and run: kubectl extguard check"
