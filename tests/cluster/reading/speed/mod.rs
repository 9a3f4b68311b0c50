//! The benchmark that `tests/benchmark` runs. It reports ratios within one run, and fails only on a wrong result.

mod contexts;
mod distance;
mod maintenance;
mod objects;
mod shapes;
mod timing;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use serde_json::{Value, json};

use crate::lab::{Authority, Lab, Options, items, text, tool, wait_until};
use timing::{Job, at_least, at_most, measure};

const OBJECTS: usize = 50_000;
const METADATA: &str = "Accept: application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const DISCOVERY: &str = "application/json;as=APIGroupDiscoveryList;g=apidiscovery.k8s.io;v=v2";
const FLOOR_LANES: usize = 4;

fn release_build() -> PathBuf {
    env::var_os("EXTGUARD_BENCHMARK").expect("tests/benchmark names the program").into()
}

#[test]
#[ignore = "a benchmark: use tests/benchmark"]
fn live_cluster_and_its_dump() {
    let program = release_build();
    // More Services than a lab's own range holds. Nothing calls them.
    let api_server_flags = vec!["--service-cluster-ip-range=127.0.128.0/19".into()];
    let lab = Lab::with(Options { controllers: false, node: false, api_server_flags, ..Options::default() });
    populate(&lab);
    let dir = lab.dir();
    fs::copy(lab.kubeconfig(), dir.join("kubeconfig")).unwrap();
    let lists = listable(&lab);
    let types: Vec<&str> = lists.iter().map(|(name, _)| name.as_str()).collect();

    let [floor, check, coldstart] = measure(
        dir,
        11,
        [
            &floor(&lab, &lists),
            &Job::new("check", &program, "check -o json"),
            &Job::new("coldstart", &program, "coldstart -o json"),
        ],
    );
    assert_eq!(output(dir, "check")["gaps"], json!([]));
    assert_eq!(items(&output(dir, "coldstart")["waves"][0]).len(), OBJECTS / objects::PER_APP);
    let [kubectl, check_beside_kubectl] = measure(
        dir,
        3,
        [
            &Job::new("kubectl", &tool("kubectl"), &format!("get {} -A -o json", types.join(","))),
            &Job::new("check", &program, "check -o json"),
        ],
    );
    lab.stop_api_server();
    println!("the dump has {} MB", dir.join("kubectl.out").metadata().unwrap().len() / 1_000_000);
    let [jq, from_dump] = measure(
        dir,
        5,
        [
            &Job::new("jq", Path::new("jq"), "'.items | length' kubectl.out"),
            &Job::new("check-f", &program, "check -o json -f kubectl.out"),
        ],
    );
    assert!(output(dir, "jq").as_u64().unwrap() >= OBJECTS as u64);

    at_most("live check, in times the server's share", check.seconds / floor.seconds, 1.25);
    at_least("live check, times faster than kubectl", kubectl.seconds / check_beside_kubectl.seconds, 7.0);
    at_most("live check, MB", check.megabytes, 150.0);
    at_most("live coldstart, in times the server's share", coldstart.seconds / floor.seconds, 0.5);
    at_least("check -f, times faster than jq", jq.seconds / from_dump.seconds, 4.0);
    at_most("check -f, MB", from_dump.megabytes, 200.0);
}

#[test]
#[ignore = "a benchmark: use tests/benchmark"]
fn growth_to_ten_times_the_objects() {
    let program = release_build();
    let folder = tempfile::tempdir().unwrap();
    let (dir, ca_bundle) = (folder.path(), Authority::generate().bundle());
    let files = [("small", OBJECTS, &*ca_bundle), ("large", 10 * OBJECTS, &ca_bundle), ("broken", OBJECTS, "")];
    let jobs = files.map(|(name, count, ca_bundle)| {
        let mut file = BufWriter::new(File::create(dir.join(format!("{name}.json"))).unwrap());
        let mut write = |_: &str, mut object: Value| {
            object["metadata"]["uid"] = format!("{:036x}", fastrand::u128(..)).into();
            writeln!(file, "{object}").unwrap();
            object
        };
        (0..objects::DEFINITIONS).for_each(|number| drop(write("", objects::definition(number))));
        (0..objects::WEBHOOKS).for_each(|number| objects::webhook(number, ca_bundle, &mut write));
        (0..count / objects::PER_TEAM).for_each(|team| objects::team(team, 64, &mut write));
        file.flush().unwrap();
        Job::new(name, &program, &format!("check -o json -f {name}.json")).exiting(1)
    });
    let [small, large, broken] = measure(dir, 5, jobs.each_ref());
    for name in ["small", "large"] {
        let report = output(dir, name);
        let cycle = items(&report["findings"]).iter().find(|finding| finding["rule"] == "cold-start-cycle").unwrap();
        assert!(!items(&cycle["fixes"]).is_empty(), "the trial of fixes is part of the measure");
    }
    assert!(items(&output(dir, "broken")["findings"]).len() > objects::WEBHOOKS);
    println!("with every webhook broken, times the time: {:.2}", broken.seconds / small.seconds);
    at_most("growth of the time", large.seconds / small.seconds, 12.0);
    at_most("growth of the memory", large.megabytes / small.megabytes, 12.0);
}

#[test]
#[ignore = "a benchmark: use tests/benchmark"]
fn shapes_that_are_hard_to_analyse() {
    let program = release_build();
    let folder = tempfile::tempdir().unwrap();
    let (dir, ca_bundle) = (folder.path(), Authority::generate().bundle());
    // The last of each row is the number of findings.
    let inputs: [(&str, shapes::Shape, usize, usize); 12] = [
        ("flat", shapes::flat, 3000, 1),
        ("cel", shapes::cel, 3, 0),
        ("cel", shapes::cel, 30, 0),
        ("stuckdown", shapes::stuckdown, 2000, 1),
        ("stuckdown", shapes::stuckdown, 20_000, 1),
        ("ring", shapes::ring, 300, 1),
        ("ring", shapes::ring, 3000, 1),
        ("selves", shapes::selves, 30, 30),
        ("selves", shapes::selves, 300, 300),
        ("dense", shapes::dense, 60, 1),
        ("cel", shapes::cel, 300, 0),
        ("nodes", shapes::nodes, 5000, 1),
    ];
    let jobs = inputs.map(|(name, shape, size, findings)| {
        let name = format!("{name}-{size}");
        shapes::write(&dir.join(format!("{name}.json")), &ca_bundle, shape, size);
        Job::new(&name, &program, &format!("check -o json --complete -f {name}.json")).exiting(i32::from(findings > 0))
    });
    let [plain, pairs @ .., dense, cel, nodes] = measure(dir, 7, jobs.each_ref());
    for (name, _, size, expected) in inputs {
        let report = output(dir, &format!("{name}-{size}"));
        let errors: Vec<&Value> =
            items(&report["findings"]).iter().filter(|each| each["severity"] == "error").collect();
        assert_eq!(errors.len(), expected, "{name} {size}");
        assert!(errors.iter().all(|each| !items(&each["fixes"]).is_empty()), "trials are part of the measure");
    }

    for (pair, name) in pairs.chunks(2).zip(["cel 30", "stuckdown 20,000", "ring 3,000", "selves 300"]) {
        let (small, large) = (pair[0].cpu_seconds, pair[1].cpu_seconds);
        at_most(&format!("{name}, in times a tenth of it"), large / small, 12.0);
        at_most(&format!("{name}, in times plain"), large / plain.cpu_seconds, 3.0);
    }
    at_most("dense 60, in times plain", dense.cpu_seconds / plain.cpu_seconds, 3.0);
    at_most("cel 300, in times plain", cel.cpu_seconds / plain.cpu_seconds, 15.0);
    at_most("nodes 5,000, in times plain", nodes.cpu_seconds / plain.cpu_seconds, 6.0);
    at_most("nodes 5,000, MB", nodes.megabytes, 500.0);
}

fn output(dir: &Path, job: &str) -> Value {
    serde_json::from_slice(&fs::read(dir.join(format!("{job}.out"))).unwrap()).unwrap()
}

fn populate(lab: &Lab) {
    const WRITERS: usize = 10;
    for number in 0..objects::DEFINITIONS {
        lab.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &objects::definition(number));
    }
    wait_until("every custom kind is served", || {
        listable(lab).iter().filter(|(name, _)| name.starts_with("thing")).count() == objects::DEFINITIONS
    });
    thread::scope(|scope| {
        for writer in 0..WRITERS {
            let api = crate::lab::Api::clone(lab);
            scope.spawn(move || {
                for team in (writer..OBJECTS / objects::PER_TEAM).step_by(WRITERS) {
                    objects::team(team, 4096, &mut |collection, object| api.create(collection, &object));
                }
            });
        }
    });
}

/// The name and the path of every resource that can be listed.
fn listable(lab: &Lab) -> Vec<(String, String)> {
    let mut lists = Vec::new();
    for root in ["/api", "/apis"] {
        for group in items(&lab.call_with("GET", root, &[("Accept", DISCOVERY)], &Value::Null).body["items"]) {
            let (name, preferred) = (text(&group["metadata"]["name"]), &group["versions"][0]);
            for each in
                items(&preferred["resources"]).iter().filter(|each| items(&each["verbs"]).contains(&json!("list")))
            {
                let (plural, version) = (text(&each["resource"]), text(&preferred["version"]));
                let path = format!("{root}/{name}/{version}/{plural}").replace("//", "/");
                lists.push((format!("{plural}.{name}").trim_end_matches('.').to_owned(), path));
            }
        }
    }
    lists
}

/// What the server alone costs a full scan: every object's metadata, unpaged, fetched and thrown away.
fn floor(lab: &Lab, lists: &[(String, String)]) -> Job {
    let kubeconfig: Value = serde_json::from_slice(&fs::read(lab.kubeconfig()).unwrap()).unwrap();
    let token = text(&kubeconfig["users"][0]["user"]["token"]);
    lab.write("authority.pem", lab.ca().pem());
    let lane = |lane| {
        let urls: Vec<String> =
            lists.iter().skip(lane).step_by(FLOOR_LANES).map(|(_, path)| format!("{}{path}", lab.server())).collect();
        let options =
            format!("-sSf --http1.1 --cacert authority.pem -H 'Authorization: Bearer {token}' -H '{METADATA}'");
        format!("curl {options} {} >/dev/null & lanes+=($!)\n", urls.join(" "))
    };
    let lanes: String = (0..FLOOR_LANES).map(lane).collect();
    lab.write("floor", lanes + "for lane in ${lanes[@]}; do wait $lane || exit; done\n");
    Job::new("floor", Path::new("bash"), "floor")
}
