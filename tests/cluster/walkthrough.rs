//! Every command of the manual's walk-through prints what the page shows.

use std::env;
use std::path::Path;

use crate::lab::{Lab, Run, tool};

const PAGE: &str = include_str!("../../docs/walkthrough.md");

/// Three dots stand for any text.
fn shows(printed: &str, shown: &str) -> bool {
    let mut rest = printed;
    for part in shown.split("...").map(|part| part.strip_prefix('\n').unwrap_or(part)) {
        let Some((_, after)) = rest.split_once(part) else { return false };
        rest = after;
    }
    true
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn the_walk_through_runs_as_written() {
    let lab = Lab::start();
    lab.write("docs/examples/leftover-webhook.yaml", include_str!("../../docs/examples/leftover-webhook.yaml"));
    let programs = [tool("kubectl"), env!("CARGO_BIN_EXE_kubectl-extguard").into()];
    let path = env::join_paths(programs.iter().filter_map(|program| program.parent())).unwrap();
    let run = |line: &str| {
        let mut shell = lab.client(Path::new("/bin/sh"), &lab.kubeconfig(), ["-c", &format!("{line} 2>&1")]);
        shell.env("PATH", &path);
        Run::of(shell)
    };

    let blocks = PAGE.split("```console").skip(1).map(|rest| rest.split_once("\n```").unwrap().0);
    let steps: Vec<&str> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(steps.len() >= 10);
    for step in steps {
        let (line, shown) = step.split_once('\n').unwrap();
        // The server takes a moment to notice that a webhook has come or gone.
        if line.ends_with("--dry-run=server") {
            lab.wait_until(&format!("`{line}` prints {shown}"), || shows(&run(line).stdout, shown));
        } else {
            let run = run(line);
            assert!(shows(&run.stdout, shown), "expected\n{shown}\nfrom {run}");
        }
    }
}
