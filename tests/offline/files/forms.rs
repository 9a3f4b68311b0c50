//! The forms in which people and programs save objects.

use std::io::Write;

use serde_json::{Value, json};

use super::{Folder, SHOP, config_map, names, only, read, shop_documents};

#[test]
fn every_way_of_saving_the_same_objects_reads_the_same() {
    let expected = read(SHOP);
    assert_eq!(
        names(&expected),
        [
            "Deployment shop/gate",
            "Namespace shop",
            "Secret shop/keys",
            "Service shop/gate",
            "ValidatingWebhookConfiguration gate"
        ]
    );
    let list =
        json!({"apiVersion": "v1", "items": shop_documents(), "kind": "List", "metadata": {"resourceVersion": ""}});
    let each = |separator: &str| shop_documents().iter().map(|each| format!("{each:#}{separator}")).collect::<String>();
    let powershell = format!("\u{feff}{}", SHOP.replace('\n', "\r\n"));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(SHOP.as_bytes()).unwrap();
    let notes = "NOTES:\n1. Run: this\n  kubectl get: [pods\n---\nThank you: for: installing!\n";
    let forms: [(&str, Vec<u8>); 19] = [
        ("CRLF and a BOM", powershell.clone().into()),
        ("CR", SHOP.replace('\n', "\r").into()),
        ("UTF-16LE", powershell.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("UTF-16BE", powershell.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("a bare JSON list", json!(shop_documents()).to_string().into()),
        ("joined files with BOMs", SHOP.replace("---\n", "\u{feff}---\n").into()),
        ("a bare YAML list", serde_saphyr::to_string(&shop_documents()).unwrap().into()),
        ("gzip", gzip.finish().unwrap()),
        (
            "empty documents",
            format!("%YAML 1.2\n---\n{}---", SHOP.replace("---\n", "...\n---\n# only\n--- # a\nnull\n---\n")).into(),
        ),
        (
            "helm template",
            format!("Pulled: example.com/shop:1\nDigest: sha256:ab\n---\n# Source: a.yaml\n{SHOP}").into(),
        ),
        (
            "helm install",
            format!("NAME: shop\nSTATUS: pending-install\nHOOKS:\nMANIFEST:\n---\n{SHOP}\n{notes}").into(),
        ),
        ("a JSON list", list.to_string().into()),
        ("an indented JSON list", format!("\u{feff}{list:#}").replace('\n', "\r\n").into()),
        ("a list in a list", json!({"apiVersion": "v1", "kind": "List", "items": [list]}).to_string().into()),
        ("a YAML list", serde_saphyr::to_string(&list).unwrap().into()),
        ("whole numbers with a point", list.to_string().replace(":443", ":443.0").into()),
        ("a JSON stream", each("").into()),
        ("JSON documents", each("\n---\n").into()),
        ("JSON under a comment", format!("# saved today\n{list}").into()),
    ];
    for (form, content) in forms {
        eprintln!("{form}");
        assert_eq!(read(content), expected, "{form}");
    }
    assert_eq!(Folder::with(&[("stdin", SHOP)]).read("-f -"), expected);
}

#[test]
fn yaml_means_what_it_means_to_kubectl() {
    let objects = read(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: first\n  name: web\n  creationTimestamp: null\n  \
         labels: &labels {app: web, empty: null}\nspec:\n  replicas: 1e1\n  template:\n    metadata:\n      labels:\n        \
         <<: *labels\n        8080: open\n    spec:\n      hostNetwork: yes\n      securityContext: {fsGroup: 0644}\n",
    );
    let deployment = only(&objects, "Deployment");
    assert_eq!(
        deployment["metadata"],
        json!({"name": "web", "namespace": "default", "labels": {"app": "web", "empty": ""}})
    );
    assert_eq!(deployment["spec"]["replicas"], 10);
    let template = &deployment["spec"]["template"];
    assert_eq!(template["metadata"]["labels"], json!({"app": "web", "empty": null, "8080": "open"}));
    assert_eq!(template["spec"], json!({"hostNetwork": true, "securityContext": {"fsGroup": 420}}));
}

#[test]
fn items_take_their_type_from_the_list_even_when_it_follows_them() {
    let json = r#"{"apiVersion": "apps/v1", "items": [{"metadata": {"name": "a"}}], "kind": "DaemonSetList"}"#;
    let yaml = "apiVersion: v1\nitems:\n- metadata: {name: b}\nkind: PodList\n";
    assert_eq!(names(&read(format!("{json}\n---\n{yaml}"))), ["DaemonSet default/a", "Pod default/b"]);
}

#[test]
fn a_custom_kind_that_ends_in_list_is_an_object() {
    let allowed =
        r#"{"apiVersion": "a.example.com/v1", "kind": "AllowList", "metadata": {"name": "a"}, "items": ["x"]}"#;
    assert_eq!(names(&read(allowed)), ["AllowList a"]);
}

#[test]
fn a_dump_of_many_megabytes_loses_no_item() {
    let padding = "x\\\"{".repeat(300);
    let item = |n| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("c{n}")}, "data": {"a": padding}});
    let items: Vec<Value> = (0..2500).map(item).collect();
    let entries: String = items.iter().map(|item| format!("- {item}\n")).collect();
    let from_yaml = read(format!("apiVersion: v1\nitems:\n{entries}kind: List\n"));
    assert_eq!(from_yaml.len(), 2500);
    assert_eq!(read(format!("{:#}", json!({"apiVersion": "v1", "items": items, "kind": "List"}))), from_yaml);
}

#[test]
fn namespaces_follow_the_scope_of_the_kind() {
    let object =
        |version: &str, kind: &str, meta: &str| format!("apiVersion: {version}\nkind: {kind}\nmetadata: {meta}\n---\n");
    let manifests = [
        object("v1", "Service", "{name: a}"),
        object("v1", "Namespace", "{name: b, namespace: dropped}"),
        object("a.example.com/v1", "Defined", "{name: c}"),
        object("a.example.com/v1", "Guessed", "{name: d}"),
        object("a.example.com/v1", "Guessed", "{name: e, namespace: own}"),
        object(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "{name: defineds.a.example.com}\nspec: {group: a.example.com, scope: Namespaced, names: {kind: Defined, plural: defineds}, versions: [{name: v1}]}",
        ),
    ];
    let folder = Folder::with(&[("in", manifests.concat())]);
    let objects = folder.read("-f in -n flag");
    assert_eq!(
        names(&objects)[1..],
        ["Defined flag/c", "Guessed flag/d", "Guessed own/e", "Namespace b", "Service flag/a"]
    );
    assert_eq!(only(&objects, "Namespace")["metadata"]["labels"], json!({"kubernetes.io/metadata.name": "b"}));

    assert!(names(&folder.read("-f in")).contains(&"Service default/a".into()));
    folder
        .write("kubeconfig", "current-context: c\ncontexts: [{name: c, context: {cluster: none, namespace: team}}]\n");
    assert!(names(&folder.read("-f in")).contains(&"Service team/a".into()));
}

#[test]
fn a_later_object_replaces_an_earlier_one_and_generated_names_stay_apart() {
    let job = |step| {
        format!(
            "---\napiVersion: batch/v1\nkind: Job\nmetadata: {{generateName: migrate-, labels: {{step: {step}}}}}\n"
        )
    };
    let objects = read(format!(
        "{}---\n{}  labels: {{turn: second}}\n{}{}",
        config_map("a"),
        config_map("a"),
        job("a"),
        job("b")
    ));
    assert_eq!(only(&objects, "ConfigMap")["metadata"]["labels"], json!({"turn": "second"}));
    assert_eq!(names(&objects).iter().filter(|name| name.starts_with("Job default/migrate-")).count(), 2);
}

#[test]
fn a_folder_gives_its_manifests_and_names_what_else_it_met() {
    let folder = Folder::with(&[
        ("chart/a.yaml", config_map("a")),
        ("chart/b.txt", config_map("b")),
        ("chart/._a.yaml", "\0\u{5}\u{16}".into()),
        ("chart/deep/c.yml", config_map("c")),
        ("chart/values.yaml", "replicas: 2\nitems: [{a: b}]\n".into()),
        ("chart/Chart.yaml", "apiVersion: v2\nname: shop\n".into()),
        ("chart/kustomization.yaml", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n".into()),
    ]);
    assert_eq!(names(&folder.read("-f chart")), ["ConfigMap default/a"]);
    assert_eq!(names(&folder.read("-R -f chart -f chart/b.txt")).len(), 3);
    let said = folder.run("snapshot -f chart").stderr;
    assert!(["Chart.yaml", "kustomization.yaml", "values.yaml"].iter().all(|file| said.contains(file)), "{said}");
}
