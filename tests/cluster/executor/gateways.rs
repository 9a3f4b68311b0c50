//! A gateway in front of the API server that answers 404 by itself, or stops answering.

use serde_json::json;

use super::proxy::{Outage, Proxy};
use super::*;
use crate::lab::Process;

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_gateways_404_is_a_gap_and_a_removed_kind_is_an_absence() {
    let lab = Lab::start();
    lab.apply(&gate("gate", 1));
    lab.create("/api/v1/namespaces/default/configmaps", &json!({"metadata": {"name": "settings"}}));
    let (start, proxy) = (state(&lab), Proxy::passing(&lab));

    proxy.set_outage(Outage::NotFound("/services"));
    proxy.run("fix --all --yes").exits(3).says("Could not read services");
    proxy.set_outage(Outage::NotFound("webhookconfigurations"));
    proxy.run("check").exits(3).says("validatingwebhookconfigurations");
    proxy.set_outage(Outage::NotFound("configmaps"));
    proxy.run("delete cm/settings --yes").exits(2).says("could not be read");
    assert_eq!((state(&lab), lab.writes()), (start, vec![]));

    // The API server's own 404 for a custom kind that it no longer serves has no Status either.
    lab.apply(
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
          spec: {group: example.com, scope: Cluster, names: {kind: Widget, plural: widgets},
                 versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}",
    );
    lab.apply("{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}}");
    proxy.set_outage(Outage::NotFound("/widgets?"));
    proxy.run("check").exits(3).says("widgets.example.com");
    proxy.set_outage(Outage::None);
    proxy.run("delete crd/widgets.example.com --yes").exits(0).says("All are gone");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn what_could_not_be_closed_is_still_open_and_the_status_says_that_something_was_written() {
    let lab = Lab::start();
    lab.apply(&[gate("lost", 0), gate("cut", 0)].join("---"));
    let mut running = Vec::new();
    for (name, outage) in [("lost", Outage::NotFound("/")), ("cut", Outage::Cut)] {
        let proxy = Proxy::passing(&lab);
        let fix = format!("{} --yes --wait 10s -o json", fix_of_gate(&lab, name, "open"));
        let mut process = Process::spawn(proxy.command(fix));
        process.wait_for_output("opened for now");
        proxy.set_outage(outage);
        running.push((name, proxy, process));
    }
    for (name, _proxy, process) in running {
        let document = process.wait().exits(1).says("STILL OPEN").json();
        assert_eq!((&document["succeeded"], failure_policies(&lab, name)), (&json!(false), vec!["Ignore".to_owned()]));
        lab.extguard(["undo", text(&document["run"]), "--close-only", "--yes"]).exits(0);
        assert_eq!(failure_policies(&lab, name), ["Fail"]);
    }
    lab.extguard("undo --close-only").exits(0).says("Nothing is left open");
}
