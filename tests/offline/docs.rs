//! The README's examples print what it shows, and the manual's links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use crate::program::run;

const README: &str = include_str!("../../README.md");

fn stdout_of(command_line: &str) -> String {
    run(command_line.strip_prefix("kubectl extguard ").unwrap()).stdout
}

/// The text between each `start` and the fence that follows it.
fn blocks(start: &str) -> Vec<&'static str> {
    let found: Vec<_> = README.split(start).skip(1).map(|rest| rest.split_once("```\n").unwrap().0).collect();
    assert!(!found.is_empty(), "the README has no {start:?}");
    found
}

#[test]
fn the_readmes_output_is_real() {
    for block in blocks("```console\n$ ") {
        let (command_line, shown) = block.split_once('\n').unwrap();
        let printed = stdout_of(command_line);
        // A line of three dots stands for any lines.
        shown.split("...\n").fold(printed.as_str(), |rest, part| {
            rest.split_once(part).unwrap_or_else(|| panic!("`{command_line}` lacks\n{part}\nin\n{printed}")).1
        });
    }
}

#[test]
fn the_readmes_drawing_is_real() {
    for block in blocks("<!-- ") {
        let (command_line, shown) = block.split_once(" -->\n```mermaid\n").unwrap();
        assert_eq!(stdout_of(command_line), shown);
    }
}

#[test]
fn every_link_within_the_project_has_a_target() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = ["", "docs", "docs/rules"].into_iter().flat_map(|folder| root.join(folder).read_dir().unwrap());
    let pages = folders.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|it| it == "md"));
    let mut broken: Vec<(PathBuf, String)> = Vec::new();
    for page in pages {
        for link in fs::read_to_string(&page).unwrap().split("](").skip(1) {
            let target = link.split([')', '#']).next().unwrap();
            if !target.contains("://") && !page.parent().unwrap().join(target).exists() {
                broken.push((page.clone(), target.to_owned()));
            }
        }
    }
    assert_eq!(broken, []);
}

#[test]
fn help_has_the_examples_first_a_line_for_each_flag_and_the_connection_last() {
    let help = run("check --help").exits(0).stdout;
    let places = ["Examples:", "--fail-on <", "--timeout <", "--kubeconfig <"].map(|text| help.find(text).unwrap());
    assert!(places.is_sorted(), "{help}");
    let flags = help.split_once("\nOptions:\n").unwrap().1.lines().filter(|line| line.starts_with(' '));
    for line in flags {
        assert!(line.trim_start().starts_with('-'), "{line}");
    }
}
