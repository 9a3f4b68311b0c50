//! `check --all-contexts` and `--contexts`, on several control planes at once.

use std::fs;
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::lab::{Lab, Process, Run, items, text};

/// A webhook whose Service is gone.
const LEFTOVER: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: leftover}
webhooks:
- name: leftover.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: gone, namespace: policy}}
  rules: [{apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [cronjobs]}]
";

/// A kubeconfig in which each context has a cluster and a user of its own name.
#[derive(Default)]
pub struct Kubeconfig {
    contexts: Vec<Value>,
    clusters: Vec<Value>,
    users: Vec<Value>,
}

impl Kubeconfig {
    /// A context for the lab's administrator. `adjust` is given its cluster and its user.
    pub fn add(&mut self, name: &str, lab: &Lab, adjust: impl FnOnce(&mut Value, &mut Value)) {
        let own: Value = serde_json::from_slice(&fs::read(lab.kubeconfig()).unwrap()).unwrap();
        let (mut cluster, mut user) = (own["clusters"][0]["cluster"].clone(), own["users"][0]["user"].clone());
        adjust(&mut cluster, &mut user);
        self.contexts.push(json!({"name": name, "context": {"cluster": name, "user": name}}));
        self.clusters.push(json!({"name": name, "cluster": cluster}));
        self.users.push(json!({"name": name, "user": user}));
    }

    pub fn text(&self) -> String {
        json!({"contexts": self.contexts, "clusters": self.clusters, "users": self.users}).to_string()
    }
}

/// Each context with the rules of its findings, or with `error`.
fn outcomes(run: &Run) -> Vec<String> {
    let mut lines = Vec::new();
    for cluster in items(&run.json()["clusters"]) {
        let mut words = vec![text(&cluster["context"])];
        words.extend(items(&cluster["findings"]).iter().map(|finding| text(&finding["rule"])));
        words.extend(cluster["error"].is_string().then_some("error"));
        assert_eq!(cluster["gaps"].is_array(), cluster["error"].is_null(), "{cluster}");
        lines.push(words.join(" "));
    }
    lines
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn three_control_planes_and_a_dead_context_are_checked_in_one_run() {
    let [eu, us, test] = [Lab::api_only(), Lab::api_only(), Lab::api_only()];
    eu.apply_now(LEFTOVER);
    us.apply_now(LEFTOVER);
    let mut kubeconfig = Kubeconfig::default();
    for (name, lab) in [("prod-eu", &eu), ("prod-us", &us), ("test", &test), ("arn:aws:eks/eu-again", &eu)] {
        kubeconfig.add(name, lab, |_, _| ());
    }
    kubeconfig.add("dead", &test, |cluster, _| cluster["server"] = format!("https://{}:1", test.address()).into());
    kubeconfig.add("stranger", &test, |_, user| user["as"] = "stranger".into());
    test.write("many", kubeconfig.text());
    let check = |args: &str| test.extguard(format!("check --kubeconfig many {args}"));

    let all = check("--all-contexts -o json").exits(1);
    let expected = [
        "arn:aws:eks/eu-again webhook-unavailable",
        "dead error",
        "prod-eu webhook-unavailable",
        "prod-us webhook-unavailable",
        "stranger",
        "test",
    ];
    assert_eq!(outcomes(&all), expected);
    let alone = check("--context prod-us -o json").exits(1);
    for field in ["cluster", "findings", "gaps"] {
        assert_eq!(all.json()["clusters"][3][field], alone.json()[field]);
    }

    let table = check("--contexts prod-*,test --contexts dead").exits(1).says("dead: Not read: cannot read");
    let table = table.says("In 2 clusters: prod-eu and prod-us").says("fix --kubeconfig many --context prod-eu");
    let rows: Vec<String> = table.stdout.lines().map(|row| Vec::from_iter(row.split_whitespace()).join(" ")).collect();
    assert_eq!(
        rows[1..5],
        ["dead NotRead - - - -", "prod-eu Errors 1 0 0 0", "prod-us Errors 1 0 0 0", "test OK 0 0 0 0"]
    );
    assert_eq!(table.stdout.matches("webhook-unavailable").count(), 1);

    let page = check("--contexts prod-*,dead -o markdown").exits(1).stdout;
    assert!(page.contains("\n| dead | NotRead |") && page.contains("\nIn 2 clusters: prod-eu and prod-us\n"), "{page}");

    check("--contexts test,stranger").exits(3).says("stranger: Could not read");
    check("--contexts test,stranger --allow-gaps").exits(0);
    check("--contexts test,dead --allow-gaps").exits(3);
    test.write("leftover.yaml", LEFTOVER);
    let previewed = check("--contexts test --with leftover.yaml -o json");
    assert_eq!(outcomes(&previewed), ["test webhook-unavailable"]);
    check("--contexts prod-* --without validatingwebhookconfiguration/leftover").exits(0);

    // What is accepted in one cluster is new in another, whatever the kubeconfig calls the two.
    test.write("eu.json", check("--contexts prod-eu,test,dead -o json").stdout);
    let against_many = check("--contexts *-* --baseline eu.json -o json").exits(1);
    assert_eq!(outcomes(&against_many), ["arn:aws:eks/eu-again", "prod-eu", "prod-us webhook-unavailable"]);
    test.write("us.json", &alone.stdout);
    let against_one = check("--contexts prod-* --baseline us.json -o json").exits(1);
    assert_eq!(outcomes(&against_one), ["prod-eu webhook-unavailable", "prod-us"]);
    assert_eq!([eu.writes(), us.writes(), test.writes()].concat(), []);

    silence_and_logins_hold_up_nobody(&test);
}

/// One at a time, with the two that never answer first. They are given an hour, so only giving way can end the wait.
fn silence_and_logins_hold_up_nobody(lab: &Lab) {
    let silent = TcpListener::bind((lab.address(), 0)).unwrap();
    let address = format!("https://{}", silent.local_addr().unwrap());
    let mut kubeconfig = Kubeconfig::default();
    kubeconfig.add("a-login", lab, |_, user| *user = json!({"exec": {"command": "sleep", "args": ["3600"]}}));
    kubeconfig.add("b-silent", lab, |cluster, _| cluster["server"] = address.into());
    kubeconfig.add("c-well", lab, |_, _| ());
    lab.write("slow", kubeconfig.text());
    let mut running = Process::spawn(lab.command("check --kubeconfig slow --all-contexts --parallel 1 --timeout 1h"));
    running.wait_for_output("[1/3] c-well: no findings");
    running.kill();

    let ended = lab.extguard("check --kubeconfig slow --contexts a-*,b-* --timeout 1s").exits(3);
    ended.says("a-login: Not read: the credential plugin sleep gave no answer").says("No cluster could be read.");
}
