//! Many contexts in one run, against the same checks started by hand.

use std::path::Path;

use super::timing::{Job, at_most, measure};
use super::{objects, output, release_build};
use crate::check::contexts::Kubeconfig;
use crate::lab::{Lab, items};

const CONTEXTS: usize = 30;
/// The default of `--parallel`.
const AT_ONCE: usize = 8;

#[test]
#[ignore = "a benchmark: use tests/benchmark"]
fn thirty_contexts() {
    let (program, lab) = (release_build(), Lab::api_only());
    for number in 0..10 {
        lab.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &objects::definition(number));
    }
    let names: Vec<String> = (0..CONTEXTS).map(|number| format!("cluster-{number}")).collect();
    let mut kubeconfig = Kubeconfig::default();
    let mut script = String::new();
    for batch in names.chunks(AT_ONCE) {
        script += "batch=()\n";
        for name in batch {
            kubeconfig.add(name, &lab, |_, _| ());
            script += &format!("'{}' check -o json --context {name} >/dev/null & batch+=($!)\n", program.display());
        }
        script += "for each in ${batch[@]}; do wait $each || exit; done\n";
    }
    lab.write("kubeconfig", kubeconfig.text());
    lab.write("batches", script);

    let jobs =
        [Job::new("by-hand", Path::new("bash"), "batches"), Job::new("all", &program, "check --all-contexts -o json")];
    let [by_hand, together] = measure(lab.dir(), 3, jobs.each_ref());
    let report = output(lab.dir(), "all");
    assert_eq!(items(&report["clusters"]).iter().filter(|cluster| cluster["findings"].is_array()).count(), CONTEXTS);
    at_most("30 contexts, in times the batches by hand", together.seconds / by_hand.seconds, 2.0);
}
