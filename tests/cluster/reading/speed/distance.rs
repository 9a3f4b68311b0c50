//! A server that is far away: a proxy on loopback holds back all that the client sends by 100 ms.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::timing::{Job, at_most, measure};
use super::{output, release_build};
use crate::check::contexts::Kubeconfig;
use crate::lab::{Lab, tool};
use crate::reading::releases::{create_all, installed, record};

const DELAY: Duration = Duration::from_millis(100);
const RELEASES: usize = 3000;
const NAMESPACES: usize = 100;
const INSTANCES: usize = 600;

#[test]
#[ignore = "a benchmark: use tests/benchmark"]
fn three_thousand_releases() {
    let (program, with, without) = (release_build(), Lab::api_only(), Lab::api_only());
    let (mut secrets, mut config_maps) = (Vec::new(), Vec::new());
    for number in 0..RELEASES {
        let (namespace, name) = (format!("team-{}", number % NAMESPACES), format!("app-{number}"));
        secrets.push(record(&namespace, &name, 1, "deployed", &[(&namespace, &name)]));
        config_maps.push(installed(&namespace, &name));
    }
    let mut kubeconfig = Kubeconfig::default();
    for (context, lab) in [("with", &with), ("without", &without)] {
        for number in 0..NAMESPACES {
            lab.create("/api/v1/namespaces", &json!({"metadata": {"name": format!("team-{number}")}}));
        }
        create_all(lab, "secrets", &secrets);
        create_all(lab, "configmaps", &config_maps);
        kubeconfig.add(context, lab, |cluster, _| cluster["server"] = far_away(lab).into());
        for object in secrets.iter_mut().chain(&mut config_maps) {
            json_patch::merge(object, &json!({"metadata": {"labels": null, "annotations": null}, "type": null}));
        }
    }
    with.write("kubeconfig", kubeconfig.text());

    let jobs = [
        Job::new("releases", &program, "check -o json --context with"),
        Job::new("plain", &program, "check -o json --context without"),
        Job::new("why", &program, "why configmap/app-0 -n team-0 -o json --context with"),
        Job::new("why-plain", &program, "why configmap/app-0 -n team-0 -o json --context without"),
    ];
    let [releases, plain, why, why_plain] = measure(with.dir(), 3, jobs.each_ref());
    assert_eq!(output(with.dir(), "releases")["findings"], json!([]));
    assert_eq!(output(with.dir(), "why")["verdict"], "free");
    at_most("check with releases, in times the same objects without", releases.seconds / plain.seconds, 3.0);
    println!("why with releases, in times the same objects without: {:.2}", why.seconds / why_plain.seconds);
}

#[test]
#[ignore = "a benchmark: use tests/benchmark"]
fn a_definition_with_six_hundred_instances() {
    let (program, lab) = (release_build(), Lab::api_only());
    for (kind, plural) in [("Widget", "widgets"), ("Gadget", "gadgets")] {
        lab.apply(&definition(kind, plural).to_string());
        for number in 0..INSTANCES {
            let object =
                json!({"apiVersion": "example.com/v1", "kind": kind, "metadata": {"name": format!("n{number}")}});
            lab.create(&format!("/apis/example.com/v1/namespaces/default/{plural}"), &object);
        }
    }
    let mut kubeconfig = Kubeconfig::default();
    kubeconfig.add("far", &lab, |cluster, _| cluster["server"] = far_away(&lab).into());
    lab.write("kubeconfig", kubeconfig.text());

    let jobs = [
        Job::new("delete", &program, "delete crd/widgets.example.com --yes --context far"),
        Job::new("kubectl", &tool("kubectl"), "delete gadgets --all --context far"),
    ];
    let [delete, kubectl] = measure(lab.dir(), 1, jobs.each_ref());
    assert!(!lab.exists("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.example.com"));
    assert!(lab.list("/apis/example.com/v1/gadgets").is_empty());
    at_most("deleting a CRD, in times kubectl delete --all", delete.seconds / kubectl.seconds, 3.0);
}

fn definition(kind: &str, plural: &str) -> Value {
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.example.com")},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [version]},
    })
}

/// Starts the proxy, and gives its URL.
fn far_away(lab: &Lab) -> String {
    let server = lab.server().trim_start_matches("https://").to_owned();
    let listener = TcpListener::bind((lab.address(), 0)).unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            // A connection that fails shows in the job's exit status.
            let _ = TcpStream::connect(&server).and_then(|upstream| relay(client, upstream));
        }
    });
    url
}

/// The delays of bytes that are sent in quick succession overlap, as they do on a long wire.
fn relay(mut client: TcpStream, mut upstream: TcpStream) -> io::Result<()> {
    client.set_nodelay(true)?;
    upstream.set_nodelay(true)?;
    let (mut answers, mut to_client) = (upstream.try_clone()?, client.try_clone()?);
    thread::spawn(move || (io::copy(&mut answers, &mut to_client), to_client.shutdown(Shutdown::Write)));
    let (wire, arrivals) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = [0; 16384];
        while let Ok(length @ 1..) = client.read(&mut buffer) {
            let _ = wire.send((Instant::now() + DELAY, buffer[..length].to_vec()));
        }
    });
    thread::spawn(move || {
        for (due, bytes) in arrivals {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            upstream.write_all(&bytes)?;
        }
        upstream.shutdown(Shutdown::Write)
    });
    Ok(())
}
