//! `check -o markdown`.

use super::{LEFTOVER, add_gap, folder_with, seed};

/// What is left of a page without its fenced blocks and code spans: all that GitHub would interpret.
fn outside_code(page: &str) -> String {
    let mut outside = String::new();
    let mut rest = page;
    while let Some(start) = rest.find('`') {
        outside += &rest[..start];
        let length = rest[start..].chars().take_while(|each| *each == '`').count();
        rest = &rest[start + length..];
        loop {
            rest = &rest[rest.find('`').expect("every fence is closed")..];
            let run = rest.chars().take_while(|each| *each == '`').count();
            rest = &rest[run..];
            if run == length {
                break;
            }
        }
    }
    outside + rest
}

#[test]
fn each_cycle_has_its_drawing_and_the_status_is_that_of_any_format() {
    let folder = folder_with(&(seed() + LEFTOVER));
    let page = folder.run("check -f in.yaml --complete -o markdown").exits(1).stdout;
    let drawing = folder.run("check -f in.yaml --rule cold-start-cycle -o mermaid").stdout;
    assert_eq!((page.matches("\n### error").count(), page.matches("```mermaid").count()), (2, 1), "{page}");
    assert!(page.contains(&format!("```mermaid\n{drawing}```\n")) && page.contains("In `in.yaml:"), "{page}");
}

#[test]
fn a_page_without_findings_still_shows_its_gaps() {
    let folder = folder_with(seed().split("# stage").next().unwrap());
    add_gap(&folder);
    let page = folder.run("check -f in.yaml -o markdown").exits(3).stdout;
    assert!(page.contains("- Could not read secrets: forbidden\n"), "{page}");
}

#[test]
fn the_clusters_text_stays_text() {
    let name = r#""a ``` @team #12 <img src=x> [b](http://c.example) www.d.example `e` `f *g* :tada: \\ &lt;\n# h""#;
    let manifests = seed().replace("name: gardenlet", &format!("name: {name}"))
        + &LEFTOVER.replace("name: leftover.example.com", &format!("name: {name}"));
    let page = folder_with(&manifests).run("check -f in.yaml --complete -o markdown").exits(1).stdout;
    assert!(page.matches("@team").count() >= 2, "{page}");
    let outside = outside_code(&page);
    for mark in ["@", "#1", "<", "[", "http", "www.", "*g", ":tada", "\\", "&", "# h"] {
        assert!(!outside.contains(mark), "{mark} in {outside}");
    }
}

#[test]
fn a_long_report_fits_in_a_comment_and_says_what_is_left_out() {
    let webhook =
        |n| LEFTOVER.replace("leftover", &format!("{n}{}", "l".repeat(5000))).replace("gone", &format!("g{n}"));
    let many: String = (10..18).map(|n| webhook(format!("w{n}"))).collect();
    let page = folder_with(&many).run("check -f in.yaml --complete -o markdown").exits(1).stdout;
    assert!(page.len() < 65_536 && page.contains("did not fit"), "{}", page.len());
}
