//! Consent: on a real pseudo-terminal, and without one.

use serde_json::json;

use super::*;
use crate::lab::Terminal;

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn fix_and_undo_show_the_change_and_write_only_after_a_yes() {
    let lab = lab_with_cycles(&["one", "two"]);
    let start = state(&lab);
    let at_the_question = || {
        let mut terminal = lab.terminal("fix --wait=0");
        terminal
            .expect("Choose findings")
            .send(Terminal::ENTER)
            .expect("Choose a fix")
            .send(Terminal::DOWN)
            .send(Terminal::ENTER);
        terminal.expect("+ metadata.labels.exempt").expect("Apply this in context lab?");
        terminal
    };
    at_the_question().send_line("n").finish().exits(1).says("Nothing was written");
    at_the_question().send(Terminal::ENTER).finish().exits(1);
    at_the_question().send(Terminal::CTRL_C).finish().exits(130);
    lab.terminal("fix").expect("Choose findings").send("\x1b").finish().exits(1);
    assert_eq!((lab.writes(), runs(&lab)), (vec![], vec![]));

    at_the_question().send_line("y").finish().exits(0).says("kubectl extguard undo");
    assert_eq!(lab.writes().len(), 1);
    lab.terminal("undo").expect("- metadata.labels.exempt").expect("Apply this").send_line("n").finish().exits(1);
    assert_eq!(lab.writes().len(), 1);
    lab.terminal("undo").expect("Apply this").send_line("y").finish().exits(0);
    assert_eq!(state(&lab), start);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn without_a_terminal_a_write_needs_yes() {
    let lab = lab_with_cycles(&["one"]);
    lab.extguard("fix").exits(2).says("--all");
    lab.extguard("fix --all").exits(2).says("--yes");
    lab.extguard(fix_by_label(&lab)).exits(2).says("--yes");
    lab.extguard("fix ffffff0 --yes").exits(2).says("no finding");
    let (id, _) = narrowing(&lab);
    lab.extguard(format!("fix {} --option 99 --yes", &id[..3])).exits(2).says("no option 99");
    assert_eq!(lab.writes(), []);

    lab.extguard(format!("fix {} -y --wait=0", &id[..3])).exits(0);
    lab.extguard("undo").exits(2).says("--yes");
    assert_eq!(lab.writes().len(), 1);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_plan_that_changes_while_it_is_read_is_asked_for_again() {
    let lab = lab_with_cycles(&["one"]);
    let (id, number) = narrowing(&lab);
    let mut terminal = lab.terminal(format!("fix {id} --option {number}"));
    terminal.expect("Apply this");
    let mut copy = lab.get(&format!("{VALIDATING}/one"));
    copy["metadata"] = json!({"name": "one"});
    lab.delete(&format!("{VALIDATING}/one"));
    lab.create(VALIDATING, &copy);
    terminal.send_line("y").expect("planning again").expect("Apply this").send_line("n").finish().exits(1);
    assert_eq!(lab.writes(), []);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn an_irreversible_fix_needs_its_flag_or_the_name_typed_and_has_no_undo() {
    let lab = Lab::start();
    lab.scenario("finalizer-lost-operator");
    lab.trigger("finalizer-lost-operator");
    let finding = lab.extguard("check --stuck-after=0 -o json").finding("finalizer-orphaned");
    let number = items(&finding["fixes"]).iter().position(|fix| fix["safety"] == "irreversible").unwrap() + 1;
    let (id, name) = (text(&finding["id"]), text(&finding["objects"][0]["name"]));
    let fix = format!("fix {id} --option {number} --stuck-after=0");

    lab.extguard("fix --all --yes --allow-irreversible --stuck-after=0").exits(1).says("needs your decision").says(id);
    lab.extguard(format!("{fix} --yes")).exits(1).says("--allow-irreversible");
    lab.terminal(format!("{fix} --yes")).expect("To go ahead, type").send_line("y").finish().exits(1);
    assert_eq!(lab.writes(), []);

    lab.terminal(&fix).expect("To go ahead, type").send_line(name).finish().exits(0).says("Fixed");
    lab.wait_until_gone("/api/v1/namespaces/shop");
    lab.extguard("undo --yes").exits(1).says("cannot be put back");
}
