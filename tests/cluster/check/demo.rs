//! The cluster that `--demo` is a snapshot of. `EXTGUARD_WRITE_DEMO=1` takes that snapshot again.

use crate::lab::Lab;

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn the_demo_shows_what_its_cluster_shows() {
    let lab = Lab::start();
    lab.scenario("hibernated-seed");
    lab.apply(include_str!("demo.yaml"));
    lab.kubectl("-n garden delete backupbucket/backups backupentry/shoot--dev--web --wait=false");
    if std::env::var_os("EXTGUARD_WRITE_DEMO").is_some() {
        lab.extguard(["snapshot", concat!(env!("CARGO_MANIFEST_DIR"), "/src/source/demo.json")]).exits(0);
        return eprintln!("The demo was written; the next run compares it");
    }
    assert_eq!(
        lab.extguard("check --demo").exits(1).stdout.replace(" --demo", ""),
        lab.extguard("check").exits(1).stdout
    );
}
