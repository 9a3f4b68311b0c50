//! Bad input exits 2 with its file, line and cause, and shows no value.

use super::{Folder, SHOP, config_map};

#[track_caller]
fn refused(content: impl AsRef<[u8]>, expected: &str) {
    let run = Folder::with(&[("in", content)]).run("snapshot -f in").exits(2);
    assert!(run.stderr.contains(expected), "expected {expected:?} in: {}", run.stderr);
    assert!(run.stdout.is_empty() && !run.stderr.contains("hunter2"), "{run:?}");
}

#[test]
fn what_the_server_could_not_decode_is_refused_with_the_path_of_the_field() {
    let cases = [
        (
            "replicas: 2",
            "replicas: hunter2",
            "in:6: Deployment gate: spec.replicas must be a whole number, not a string",
        ),
        ("- port: 443", "  port: 443", "in:39: Service gate: spec.ports must be a list, not a map"),
        ("value: hunter2-environment", "value: 5", "containers[0].env[0].value must be a string, not a number; put"),
        ("[CREATE]", "CREATE", "webhooks[0].rules[0].operations must be a list, not a string"),
        ("[CREATE]", "[create]", "webhooks[0].rules.operations must be one of *, CREATE"),
        ("  rules:", "  rule:", "in:60: ValidatingWebhookConfiguration gate: webhooks[0].rule is not a known field"),
        ("Policy: Fail", "Policy: ignore", "webhooks[0].failurePolicy must be one of Fail, Ignore"),
        ("    service:", "    caBundle: ${CA}\n    service:", "webhooks[0].clientConfig.caBundle has a value that"),
    ];
    for (good, bad, expected) in cases {
        refused(SHOP.replace(good, bad), expected);
    }
}

#[test]
fn a_built_in_kind_in_the_wrong_case_or_group_does_not_pass_for_a_custom_one() {
    refused(SHOP.replace("kind: Deployment", "kind: deployment"), "in:6: no server has this apiVersion and kind");
    refused(SHOP.replace("apps/v1", "extensions/v1beta1"), "it has apps/v1 Deployment");
    refused(SHOP.replace("ValidatingWebhook", "Validatingwebhook"), "ValidatingWebhookConfiguration");
    assert_eq!(super::read(SHOP.replace("apps/v1", "apps.example.com/v1")).len(), 5);
}

#[test]
fn text_from_a_web_page_is_refused_with_its_cause() {
    refused(format!("```yaml\n{SHOP}```\n"), "remove the Markdown fence");
    refused(SHOP.replace(": ", ":\u{a0}").replacen(":\u{a0}Namespace", ": Namespace", 1), "no-break spaces");
}

#[test]
fn wrongly_typed_metadata_is_refused() {
    let cases = [
        (
            "{name: a, labels: {version: 1.2}}",
            "metadata.labels.version must be a string, not a decimal number; put it in quotes",
        ),
        ("{name: a, labels: [hunter2]}", "metadata.labels must be a map, not a list"),
        (
            "{name: a, annotations: {sidecar: false}}",
            "metadata.annotations.sidecar must be a string, not true or false",
        ),
        ("{name: a, finalizers: hunter2}", "metadata.finalizers must be a list, not a string"),
        ("{name: a, deletionTimestamp: hunter2}", "metadata.deletionTimestamp must be a time"),
        ("{name: a, ownerReferences: [{name: hunter2}]}", "metadata.ownerReferences[0]: missing field `apiVersion`"),
        ("{name: 7}", "metadata.name must be a string"),
        ("{namespace: a}", "metadata.name is missing"),
        ("[hunter2]", "metadata must be a map, not a list"),
        ("hunter2", "metadata must be a map, not a string"),
    ];
    for (metadata, expected) in cases {
        refused(
            format!("# keys\napiVersion: v1\nkind: Secret\nmetadata: {metadata}\n"),
            &format!("in:2: Secret: {expected}"),
        );
    }
}

#[test]
fn broken_syntax_in_a_secret_gives_the_line_and_not_the_value() {
    for value in ["*hunter2", "hunter2: x: y", "@hunter2", "\"hunter2\\q\"", "!!int hunter2", "!hunter2!x y"] {
        refused(
            format!("{}---\napiVersion: v1\nkind: Secret\nstringData:\n  a: {value}\n", config_map("a")),
            "in:9: not valid YAML",
        );
    }
    refused("{\"kind\": \"Secret\",\n\"data\": {\"a\": hunter2}}", "in:2: not valid JSON");
    refused("{\"kind\": \"Secret\",\n\"data\": {\"a\": \"hunter2}\n}", "in:2: not valid JSON: a string lacks");
}

#[test]
fn an_item_of_a_list_is_reported_on_its_own_line() {
    refused(
        "apiVersion: v1\nkind: PodList\nitems:\n  - metadata: {name: a}\n\n  - metadata: {}\n",
        "in:6: Pod: metadata.name",
    );
    refused(
        "{\"kind\": \"List\", \"items\": [\n\n{\"metadata\": {}}]}",
        "in:3: this item of the list is not an object",
    );
}

#[test]
fn a_file_that_is_cut_off_or_run_together_is_refused() {
    let item = r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}"#;
    refused(format!("{{\"items\": [\n{item},\n"), "in:3: the JSON ends too early");
    refused(format!("{{\"kind\": \"List\", \"items\": [{item}\n{item}]}}"), "in:2: not valid JSON");
    refused(format!("apiVersion: v1\nitems:\n- {item}\n"), "in:1: this list has no kind: is the file cut off?");
    refused(config_map("a") + &config_map("b"), "in:7: a second object begins without a line `---`");
}

#[test]
fn input_without_objects_is_never_healthy() {
    for nothing in ["", "# comment\n---\n", r#"{"apiVersion": "v1", "kind": "List", "items": []}"#] {
        refused(nothing, "no Kubernetes objects in in");
    }
    refused("replicas: 2\n", "in:1: this is not a Kubernetes object");
    refused("Error from server\n", "in:1: this is plain text");
    refused(b"\x7fELF\x02\0\0", "in:1: this is binary data");
    refused("# seed\rapiVersion: v1\rkind: Namespace\r", "in:1: its lines end in CR alone");
    refused("apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Release.Name }}-a\n", "must be rendered first");
    refused("apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n", "must be rendered first");
}

#[test]
fn a_byte_order_mark_decides_the_encoding_of_manifests_baselines_and_packs_alike() {
    let folder = Folder::with(&[("a.yaml", config_map("a"))]);
    let inputs = [
        ("-f", config_map("a") + "data: {a: café}\n"),
        ("--baseline", folder.run("check -f a.yaml -o json").stdout.replacen('{', "{\"note\": \"café\",", 1)),
        ("--pack", "apiVersion: extguard.dev/v1\nkind: Pack\nname: café\n".into()),
    ];
    for (flag, text) in inputs {
        let marked = format!("\u{feff}{text}");
        let forms: [(Vec<u8>, i32); 5] = [
            (marked.clone().into(), 0),
            (marked.encode_utf16().flat_map(u16::to_le_bytes).collect(), 0),
            (marked.encode_utf16().flat_map(u16::to_be_bytes).collect(), 0),
            (text.encode_utf16().flat_map(u16::to_le_bytes).collect(), 2),
            // Latin-1.
            (text.chars().map(|each| each as u8).collect(), 2),
        ];
        for (content, status) in forms {
            folder.write("in", content);
            folder.run(&format!("check -f a.yaml {flag} in")).exits(status);
        }
    }
}

#[test]
fn the_values_of_one_json_object_are_limited_and_those_of_a_list_or_a_snapshot_are_not() {
    let object = |name: &str, values: usize| {
        let spec = format!("{{\"x\": [{}1]}}", "1,".repeat(values));
        format!(r#"{{"apiVersion": "example.com/v1", "kind": "A", "metadata": {{"name": "{name}"}}, "spec": {spec}}}"#)
    };
    refused(object("a", 500_000), "in:1: one JSON object has more than the limit of 500,000 values");
    refused(format!("[\n{}]", object("a", 500_000)), "in:2: one JSON object has more");
    let folder = Folder::with(&[("in", format!("[{},{}]", object("a", 260_000), object("b", 260_000)))]);
    let mut snapshot = folder.run("snapshot -f in").exits(0).json();
    for index in [0, 1] {
        snapshot["objects"][index]["object"]["spec"] = vec![1; 260_000].into();
    }
    assert_eq!(super::read(snapshot.to_string()).len(), 2);
}

#[test]
fn mistakes_in_naming_the_input_are_explained() {
    let folder = Folder::with(&[("all/deep/a.yaml", config_map("a"))]);
    let cases = [
        ("-f absent.yaml", "cannot read absent.yaml"),
        ("-f all", "-R reads the folders within"),
        ("-f - --with -", "only once"),
        ("-f http://127.0.0.1:1/a.yaml", "URLs are not fetched"),
        ("--demo --pack absent.yaml", "cannot read the pack absent.yaml"),
        ("--timeout 1s", "no cluster is configured"),
        ("--timeout soon", "expected a duration"),
    ];
    for (args, expected) in cases {
        let said = folder.run(&format!("snapshot {args}")).exits(2).stderr;
        assert!(said.contains(expected), "{args}: {said}");
    }
}

#[test]
fn nesting_and_alias_expansion_are_limited() {
    let nested = |depth: usize| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(super::read(format!("{}data: {}\n", config_map("a"), nested(110))).len(), 1);
    refused(format!("{}data: {}\n", config_map("a"), nested(200)), "beyond the limits");
    refused(format!("{{\"data\": {}}}", nested(100_000)), "nested more than 128 levels");
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(10));
    refused(format!("a0: &a0 x\n{}", (1..12).map(level).collect::<String>()), "beyond the limits");
}
