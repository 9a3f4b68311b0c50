//! What packs know of common installs: run-time webhooks, who rewrites them, and what a deletion destroys.

use serde_json::{Value, json};

use crate::fixtures::{self, Fixture};
use crate::program::{Folder, Run, items, run, text};

const CASE: &str = include_str!("../cases/vendors/webhook-registered-at-run-time.yaml");
const POLICY: &str = "apiVersion: policies.kyverno.io/v1";
const KYVERNOS: &str = "kyverno-resource-validating-webhook-cfg";

/// The case without its policy.
fn programs() -> &'static str {
    CASE.split_once(POLICY).unwrap().0
}

fn on(manifests: &str, command_line: &str) -> Run {
    Folder::with(&[("in", manifests)]).run(command_line)
}

fn severities(manifests: &str) -> Vec<String> {
    on(manifests, "check -f in -o json").column("findings", "severity")
}

fn only_finding(run: &Run) -> Value {
    let report = run.json();
    let [finding] = items(&report["findings"]) else { panic!("{report:#}") };
    finding.clone()
}

/// A fail-closed webhook on pods, as a server has it.
fn configuration(name: &str, service: &str, namespace: &str, selector: Value) -> String {
    let rule = json!({"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]});
    let webhook = json!({
        "name": "pods.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "rules": [rule],
        "clientConfig": {"service": {"name": service, "namespace": namespace}}, "namespaceSelector": selector,
    });
    let object = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": name}, "webhooks": [webhook],
    });
    format!("{object}\n---\n")
}

fn sparing(namespaces: &[&str]) -> Value {
    json!({"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": namespaces}]})
}

#[test]
fn a_webhook_that_kyverno_will_register_closes_a_cycle_as_an_assumption() {
    let report = Fixture::named("cases/vendors/webhook-registered-at-run-time").run("check -o json").exits(0);
    let finding = only_finding(&report);
    assert_eq!((text(&finding["rule"]), text(&finding["severity"])), ("cold-start-cycle", "warning"));
    assert!(finding["details"].to_string().contains("validatingpolicy/no-host-network"), "{finding:#}");
    assert!(finding["advice"].to_string().contains("config.webhooks.namespaceSelector"), "{finding:#}");
    assert!(!items(&finding["fixes"]).is_empty());
    for fix in items(&finding["fixes"]) {
        assert_eq!(fix["targets"][0]["name"], "queue", "what is not there cannot be edited");
    }

    let folder = Folder::with(&[("in", CASE), ("programs", programs()), ("policy", &CASE[programs().len()..])]);
    folder.write("saved", folder.run("snapshot -f in").exits(0).stdout);
    for input in ["-f saved", "-f programs --with policy"] {
        assert_eq!(only_finding(&folder.run(&format!("check {input} -o json")))["id"], finding["id"], "{input}");
    }
    folder.run("why webhook/vpol.validate.kyverno.svc-fail -f in").says(0, "cold-start-cycle");
    let listed = folder.run("webhooks list -f in -o json").exits(0).json();
    assert_eq!(items(&listed["webhooks"]).iter().filter(|webhook| webhook["assumed"].is_string()).count(), 1);
}

#[test]
fn kyvernos_settings_and_policies_decide_what_is_assumed() {
    let setting = |namespaces: &[&str]| {
        let data = json!({"webhooks": json!({"namespaceSelector": sparing(namespaces)}).to_string()});
        let metadata = json!({"name": "kyverno", "namespace": "kyverno"});
        format!("{CASE}---\n{}", json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}))
    };
    let image = "image: registry.example.com/kyverno-admission-controller";
    let constraints = "matchConstraints: {";
    let opt_in = format!("{constraints}namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: shop}}}}, ");
    for quiet in [
        programs().to_owned(),
        CASE.replace("spec:\n  failurePolicy: Fail", "spec:\n  failurePolicy: Ignore"),
        CASE.replace("[CREATE, UPDATE], resources: [pods]", "[CREATE], resources: [secrets]"),
        CASE.replace(constraints, &opt_in),
        CASE.replace("kind: ValidatingPolicy", "kind: NamespacedValidatingPolicy")
            .replace("no-host-network", "no-host-network, namespace: shop"),
        CASE.replace(image, &format!("{image}, args: [--forceFailurePolicyIgnore=true]")),
        CASE.replace("kyverno-admission-controller", "something-else"),
        setting(&["kyverno", "queue"]),
    ] {
        assert!(severities(&quiet).is_empty(), "{quiet}");
    }
    for cyclic in [setting(&["kyverno"]), CASE.replace("kyverno-svc", "policies-kyverno-svc")] {
        assert_eq!(severities(&cyclic), ["warning"], "{cyclic}");
    }
}

#[test]
fn a_cluster_policy_is_read_by_the_kinds_that_it_matches() {
    for (rule, is_cycle) in [
        ("match: {any: [{resources: {kinds: [Pod]}}]}, validate: {}", true),
        ("match: {resources: {kinds: [v1/Pod]}}, mutate: {}", true),
        ("match: {all: [{resources: {kinds: ['*']}}]}, validate: {}", true),
        ("match: {any: [{resources: {kinds: [Pod], operations: [CONNECT]}}]}, mutate: {}", false),
        ("match: {any: [{resources: {kinds: [Pod/exec, apps/v1/Deployment, a/b/c/d/e]}}]}, validate: {}", false),
        ("match: {any: [{resources: {kinds: [Pod]}}]}", false),
        ("match: 7, validate: {}", false),
    ] {
        let policy = "apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}";
        let manifests = format!("{}{{{policy}, spec: {{rules: [{{name: r, {rule}}}]}}}}", programs());
        assert_eq!(severities(&manifests), vec!["warning"; usize::from(is_cycle)], "{rule}");
    }
}

#[test]
fn rules_that_a_program_fills_in_are_assumed_and_the_rest_of_its_webhook_can_be_edited() {
    let pack = "{apiVersion: extguard.dev/v1, kind: Pack, name: mine, webhooks: {programs: [{
        by: {name: the queue, workloads: [queue]}, configurations: {names: [queue]},
        assumes: [{type: validating, configuration: queue, name: queue.example.com,
                   sets: {rules: [{operations: [CREATE], apiGroups: [''], resources: [pods]}]}}]}]}}";
    let without_rules: Vec<&str> = programs().lines().filter(|line| !line.starts_with("  rules:")).collect();
    let manifests = without_rules.join("\n").replace("[kube-system, queue]", "[kube-system]");
    let folder = Folder::with(&[("in", manifests.as_str()), ("pack", pack)]);
    assert!(folder.run("check -f in -o json").column("findings", "rule").is_empty());
    let finding = only_finding(&folder.run("check -f in --complete --pack pack -o json").exits(0));
    assert_eq!((text(&finding["severity"]), &finding["fixes"][0]["cures"]), ("warning", &json!(true)));
}

#[test]
fn an_edit_that_kyverno_puts_back_is_never_offered_as_a_cure() {
    let own_cycle = programs().split("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: queue").next().unwrap();
    let own_cycle = own_cycle.to_owned() + &configuration(KYVERNOS, "kyverno-svc", "kyverno", json!({}));
    let finding = only_finding(&on(&own_cycle, "check -f in --complete -o json").exits(1));
    assert!(!items(&finding["fixes"]).is_empty());
    for fix in items(&finding["fixes"]) {
        assert_eq!((&fix["cures"], &fix["unattended"]), (&json!(false), &json!(false)), "{fix:#}");
        assert_eq!((text(&fix["putBack"][0]["by"]), text(&fix["putBack"][0]["when"])), ("Kyverno", "atOnce"));
        assert!(text(&fix["putBack"][0]["setting"]).contains("Helm value") && fix["sourcePatches"].is_null());
    }
    on(&own_cycle, "check -f in").says(1, "config.webhooks.namespaceSelector");
    let all = on(&own_cycle, "fix --all -f in");
    assert!(!all.stdout.contains("kubectl patch") && all.code == Some(1), "{all:?}");

    // Where another webhook is on the cycle too, every kind of fix goes to that one.
    let both = programs().to_owned() + &configuration(KYVERNOS, "kyverno-svc", "kyverno", sparing(&["kyverno"]));
    let both = both.replace("metadata: {name: queue}", "metadata: {name: zz-queue}");
    let finding = only_finding(&on(&both, "check -f in --complete -o json").exits(1));
    assert_eq!(
        (&finding["fixes"][0]["unattended"], text(&finding["fixes"][0]["targets"][0]["name"])),
        (&json!(true), "zz-queue")
    );
}

#[test]
fn a_leftover_of_a_program_that_is_gone_is_removed_for_good() {
    let leftover = configuration(KYVERNOS, "kyverno-svc", "kyverno", json!({}));
    let fix = |manifests: &str| only_finding(&on(manifests, "check -f in --complete -o json"))["fixes"][0].clone();
    let program = CASE.split("---\n").next().unwrap();
    // A namesake in a tenant's namespace is not the program.
    for gone in [leftover.clone(), leftover.clone() + &program.replace("namespace: kyverno", "namespace: tenant")] {
        assert_eq!((fix(&gone)["unattended"].clone(), fix(&gone)["putBack"].clone()), (json!(true), Value::Null));
    }
    let report = on(&(leftover + program), "check -f in --complete --rule webhook-unavailable -o json");
    assert_eq!(only_finding(&report)["fixes"][0]["putBack"][0]["by"], "Kyverno");
}

#[test]
fn an_edit_that_lasts_names_the_charts_value() {
    let manifests = programs().replace("[kube-system, queue]", "[kube-system]");
    let manifests =
        manifests.replace("metadata: {name: queue}", "metadata: {name: linkerd-proxy-injector-webhook-config}");
    let finding = only_finding(&on(&manifests, "check -f in -o json"));
    let fix = items(&finding["fixes"]).iter().find(|fix| fix["kind"] == "exempt-namespace").unwrap();
    assert!(fix["cures"] == true && fix["sideEffects"].to_string().contains("proxyInjector.namespaceSelector"));
}

#[test]
fn on_aks_a_new_webhook_spares_kube_system_and_the_providers_labels_are_no_fix() {
    let namespace = |name: &str, labels: Value| {
        format!(
            "{}\n---\n",
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
        )
    };
    let aks = namespace("kube-system", json!({"kubernetes.azure.com/managedby": "aks", "control-plane": "true"}));
    let in_kube_system = |cluster: &str, annotations: &str| {
        let install =
            programs().replace("namespace: queue", "namespace: kube-system").replace("kube-system, queue", "a");
        let install = install.replace("{name: queue}", &format!("{{name: queue, annotations: {{{annotations}}}}}"));
        Folder::with(&[("cluster", cluster), ("new", &install)]).run("check -f cluster --with new")
    };
    in_kube_system(&aks, "").says(0, "Assumed: AKS's admissions enforcer");
    in_kube_system(&aks, "admissions.enforcer/disabled: 'true'").says(1, "cold-start-cycle");
    in_kube_system(&namespace("kube-system", json!({})), "").says(1, "cold-start-cycle");

    let labels_offered = |keys: &[(&str, &str)]| {
        let terms: Vec<String> =
            keys.iter().map(|(key, value)| format!("{{key: {key}, operator: NotIn, values: ['{value}']}}")).collect();
        let own = "{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, queue]}";
        let manifests = namespace("queue", json!({})) + &programs().replace(own, &terms.join(", "));
        let finding = only_finding(&on(&manifests, "check -f in -o json"));
        items(&finding["fixes"]).iter().any(|fix| fix["kind"] == "label-namespace")
    };
    assert!(labels_offered(&[("control-plane", "true")]));
    assert!(!labels_offered(&[("control-plane", "true"), ("kubernetes.azure.com/managedby", "aks")]));
}

#[test]
fn delete_takes_a_programs_own_webhooks_with_its_manifests_and_expects_those_that_files_lack() {
    let manifests: String = CASE.split_inclusive("---\n").take(2).collect();
    let registered = manifests.clone() + &configuration(KYVERNOS, "kyverno-svc", "kyverno", sparing(&["kyverno"]));
    let foreign = registered.replace(KYVERNOS, "another");
    let folder = Folder::with(&[("install", &manifests), ("registered", &registered), ("foreign", &foreign)]);

    let plan = folder.run("delete -f install --from registered -o json").exits(0).json();
    assert_eq!((text(&plan["waves"][0][0]["name"]), text(&plan["registeredWebhooks"][0]["by"])), (KYVERNOS, "Kyverno"));
    folder.run("delete -f install --from foreign").says(1, "were not named");
    folder.run("delete deploy/kyverno-admission-controller -n kyverno --from registered").says(1, "were not named");

    let plan = folder.run("delete -f install --from install -o json").exits(0).json();
    assert!(items(&plan["expectedWebhooks"][0]["configurations"]).contains(&json!(KYVERNOS)), "{plan:#}");
}

#[test]
fn delete_shows_what_is_destroyed_outside_the_cluster() {
    let objects = "
        {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
        {apiVersion: longhorn.io/v1beta2, kind: Volume, metadata: {name: data, namespace: shop}}
        {apiVersion: v1, kind: Service, metadata: {name: public, namespace: shop}, spec: {type: LoadBalancer}}
        {apiVersion: v1, kind: Service, metadata: {name: private, namespace: shop}, spec: {}}
        {apiVersion: kafka.strimzi.io/v1, kind: KafkaTopic, metadata: {name: orders, namespace: shop}}
        {apiVersion: kafka.strimzi.io/v1, kind: KafkaTopic, metadata: {name: kept, namespace: shop, annotations: {strimzi.io/managed: 'false'}}}
        {apiVersion: external-secrets.io/v1, kind: PushSecret, metadata: {name: pushed, namespace: shop}, spec: {deletionPolicy: Delete}}
        {apiVersion: ceph.rook.io/v1, kind: CephObjectStore, metadata: {name: store, namespace: shop}, spec: {preservePoolsOnDelete: true}}
        {apiVersion: longhorn.io/v1beta2, kind: Volume, metadata: {name: other, namespace: elsewhere}}";
    let documents: Vec<&str> = objects.trim().lines().map(str::trim).collect();
    let folder = Folder::with(&[("in", documents.join("\n---\n"))]);
    folder.write("saved", folder.run("snapshot -f in --complete").exits(0).stdout);
    let losses = |from: &str, certain: bool| {
        let plan = folder.run(&format!("delete ns/shop --from {from} -o json")).exits(0).json();
        let matching = items(&plan["destroys"]).iter().filter(|loss| loss["certain"] == certain);
        let mut names: Vec<String> =
            matching.flat_map(|loss| items(&loss["objects"])).map(|id| text(&id["name"]).to_owned()).collect();
        names.sort();
        names
    };
    assert_eq!(losses("in", true), ["data", "orders", "public", "pushed"]);
    assert_eq!(losses("saved", false), ["store"], "a field that was not saved leaves a doubt");
    folder.run("delete ns/shop --from in").says(0, "the topic and its messages in Kafka");
}

#[test]
fn explain_lists_every_pack_with_its_sources() {
    let list = run("explain packs -o json").exits(0).json();
    for pack in items(&list["packs"]) {
        assert!(!items(&pack["sources"]).is_empty() && pack["file"].is_null(), "{} names no source", pack["name"]);
    }
    run("explain packs kyverno").says(0, "config.webhooks.namespaceSelector");
    run("explain packs nothing").says(2, "there is no pack");
    run("explain cold-start-cycle -o json").says(2, "explain packs");

    let mine = "{apiVersion: extguard.dev/v1, kind: Pack, name: mine, destroys: [{kinds: [A.b], what: \"a\\e[2J\"}]}";
    let folder = Folder::with(&[("mine.yaml", mine)]);
    assert!(folder.run("explain packs --pack mine.yaml").exits(0).stdout.trim_end().ends_with("mine.yaml"));
    assert!(!folder.run("explain packs mine --pack mine.yaml").says(0, "A.b").stdout.contains('\x1b'));
}

#[test]
fn a_flawed_webhook_entry_is_refused_with_its_line() {
    let program = "by: {name: p}, configurations: {}";
    for (fields, complaint) in [
        ("rewrites: {when: never}", "never"),
        ("settings: {failurepolicy: a}", "failurepolicy"),
        ("assumes: [{type: validating, configuration: c, sets: {rules: [{operations: [create]}]}}]", "create"),
        ("assumes: [{type: validating, configuration: c, forEach: {kinds: [policies.a.b]}}]", "is not a kind"),
    ] {
        let pack = format!(
            "apiVersion: extguard.dev/v1\nkind: Pack\nname: m\nwebhooks: {{programs: [{{{program}, {fields}}}]}}"
        );
        Folder::with(&[("pack", pack)]).run("explain packs --pack pack").says(2, complaint).notes("line 4");
    }
}

#[test]
fn kinds_that_only_manifests_need_give_the_operator_no_right() {
    let manifests = run("operator manifests --image i").exits(0).stdout;
    for group in ["kyverno.io", "capsule.clastix.io", "longhorn.io", "karpenter.sh", "ceph.rook.io", "velero.io"] {
        assert!(!manifests.contains(group), "{group}");
    }
}

/// Each pack with the installs that it is about, and the programs that those installs do not hold.
const INSTALLS: &[(&str, &[&str], &[&str])] = &[
    ("argo-cd", &["ecosystem/argo-cd"], &[]),
    ("aws-load-balancer-controller", &["ecosystem/aws-lb-controller"], &[]),
    ("capsule", &["ecosystem/capsule"], &[]),
    ("cert-manager", &["ecosystem/cert-manager"], &[]),
    ("cluster-api", &["ecosystem/cluster-api"], &[]),
    ("crossplane", &["ecosystem/crossplane"], &[]),
    ("external-secrets", &["ecosystem/external-secrets"], &[]),
    ("flux", &["ecosystem/flux"], &[]),
    ("gatekeeper", &["installs/gatekeeper"], &[]),
    ("istio", &["ecosystem/istio"], &[]),
    ("istio", &["ecosystem/istio-ambient"], &[]),
    ("karpenter", &["ecosystem/karpenter"], &[]),
    ("keda", &["ecosystem/keda"], &[]),
    ("knative", &["ecosystem/knative-serving", "ecosystem/knative-eventing"], &[]),
    ("kueue", &["ecosystem/kueue"], &[]),
    ("kyverno", &["ecosystem/kyverno"], &[]),
    ("linkerd", &["ecosystem/linkerd", "ecosystem/linkerd-viz"], &[]),
    ("linkerd", &["ecosystem/linkerd-ha", "ecosystem/linkerd-viz"], &[]),
    ("longhorn", &["ecosystem/longhorn"], &[]),
    ("olm", &["installs/olm"], &["olm-operator"]),
    ("rook", &["ecosystem/rook"], &[]),
    ("sigstore", &["ecosystem/policy-controller"], &[]),
    ("tekton", &["ecosystem/tekton"], &["Tekton Chains"]),
    ("velero", &["ecosystem/velero"], &[]),
];

fn is_named(pattern: &Value, object: &Value) -> bool {
    let (pattern, name) = (text(pattern), text(&object["metadata"]["name"]));
    pattern.strip_suffix('*').map_or(name == pattern, |prefix| name.starts_with(prefix))
}

#[test]
#[ignore = "needs EXTGUARD_UPSTREAM"]
fn every_workload_and_shipped_webhook_that_a_pack_names_is_in_its_install_on_upstream_files() {
    let list = run("explain packs -o json").exits(0).json();
    for (name, installs, elsewhere) in INSTALLS {
        let pack = items(&list["packs"]).iter().find(|pack| pack["name"] == *name).unwrap();
        let files: Vec<String> =
            installs.iter().map(|it| format!("{}/{it}.yaml", fixtures::upstream().display())).collect();
        let snapshot = run(&format!("snapshot -f {}", files.join(","))).exits(0).json();
        let of_kinds = |kinds: &[&str]| -> Vec<&Value> {
            let objects = items(&snapshot["objects"]).iter().map(|entry| &entry["object"]);
            objects.filter(|object| kinds.contains(&text(&object["kind"]))).collect()
        };
        let workloads = of_kinds(&["Deployment", "StatefulSet", "DaemonSet"]);
        assert!(!items(&pack["workloads"]).is_empty(), "{name}");
        for program in items(&pack["workloads"]).iter().filter(|each| !elsewhere.contains(&text(&each["program"]))) {
            let is_it = |workload: &&&Value| {
                let has = |(key, value): (&String, &Value)| workload["metadata"]["labels"][key] == *value;
                items(&program["names"]).iter().any(|pattern| is_named(pattern, workload))
                    || items(&program["labels"]).iter().any(|labels| labels.as_object().unwrap().iter().all(has))
            };
            assert_eq!(workloads.iter().filter(is_it).count(), 1, "{name}: {program}");
        }
        let shipped = of_kinds(&["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]);
        for program in items(&pack["webhooks"]) {
            for pattern in items(&program["configurations"]["names"]) {
                let is_shipped = shipped.iter().any(|configuration| is_named(pattern, configuration));
                assert_eq!(is_shipped, program["registers"] == false, "{name}: {pattern}");
            }
        }
    }
}

#[test]
#[ignore = "needs EXTGUARD_UPSTREAM"]
fn no_install_has_a_false_finding_and_run_time_webhooks_are_assumed_on_upstream_files() {
    let folder = fixtures::upstream().join("ecosystem");
    let mut assuming = Vec::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let report = run(&format!("check -f {} --complete -o json", path.display())).exits(0);
        for finding in items(&report.json()["findings"]).iter().filter(|finding| finding["severity"] != "info") {
            // Linkerd's bundles were replaced by placeholders in these files. Knative's budgets need their only pods.
            let true_ones = [
                ("linkerd-ha", "webhook-certificate"),
                ("knative-serving", "eviction-blocked"),
                ("knative-eventing", "eviction-blocked"),
            ];
            assert!(true_ones.contains(&(name.as_str(), text(&finding["rule"]))), "{name}: {finding:#}");
        }
        if report.stderr.contains("at run time") {
            assuming.push(name);
        }
    }
    assuming.sort();
    let expected = "capsule crossplane istio istio-ambient knative-serving longhorn policy-controller tekton";
    assert_eq!(assuming.join(" "), expected);

    let together = ["kueue", "kyverno", "kyverno-policies"].map(|name| format!("{}/{name}.yaml", folder.display()));
    let finding = only_finding(&run(&format!("check -f {} -o json", together.join(","))).exits(0));
    assert_eq!((text(&finding["rule"]), text(&finding["severity"])), ("cold-start-cycle", "warning"));
}
