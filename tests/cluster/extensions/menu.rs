//! Editing a config, from the bare command to its undo.

use serde_json::json;

use super::{Fleet, nowhere};
use crate::lab::{Lab, Screen, Terminal};

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn the_menu_edits_a_config_from_its_present_values_and_undoes_that() {
    let fleet = Fleet::on(Lab::api_only());
    let (lab, path) = (&fleet.lab, fleet.config_path("backup"));
    fleet.config("audit", nowhere(), &[]);
    fleet.config("backup", nowhere(), &[("save", "BeforeClusterDelete")]);
    fleet.cluster("spare", "test");
    lab.patch(&path, &json!({"spec": {"settings": {"token": "hush", "zone": "a"}}}));
    let before = lab.get(&path)["spec"].clone();

    let mut screen = lab.screen(80, "");
    screen.shows("Context lab").choose("Open", "extensions").choose("ExtensionConfig", "backup");
    screen.shows("save.backup").choose("Action", "remove").shows("1 Cluster loses its hooks: cluster/test (spare)");
    screen.asks("y/N").press(Screen::ESC).shows("Nothing was written.");

    screen.asks("ExtensionConfig").press(Terminal::ENTER).choose("Action", "edit").choose("Change", "url");
    screen.asks("URL › https://127.0.0.1:1").press(Screen::CLEAR_LINE).press("http://127.0.0.1:2\r");
    screen.shows("https is the only").press(Screen::ESC).choose("Change", "url").asks("URL").press("\x7f2\r");
    screen.choose("Change", "namespaces").asks("Namespace selector").press("tier=gold\r");
    screen.choose("Change", "unset").choose("Remove", "zone");
    screen.choose("Change", "set").choose("Setting", "token").asks("token").shows("not shown");
    assert!(!screen.rows().concat().contains("hush"));
    screen.press("other\r").choose("Change", "review").shows("+ spec.clientConfig.url: https://127.0.0.1:2");
    assert_eq!(lab.writes(), []);
    screen.confirm().shows("kubectl extguard extensions edit backup --url https://127.0.0.1:2").asks("ExtensionConfig");
    assert!(!screen.rows().concat().contains("token=other"));
    let expected = json!({
        "clientConfig": {"url": "https://127.0.0.1:2"},
        "namespaceSelector": {"matchLabels": {"tier": "gold"}},
        "settings": {"token": "other"},
    });
    assert_eq!(lab.get(&path)["spec"], expected);

    screen.wait_until("a fresh list", |screen| screen.selected().contains("127.0.0.1:2"));
    screen.press(Screen::ESC).undo_and_quit();
    assert_eq!(lab.get(&path)["spec"], before);

    let mut screen = lab.screen(80, "extensions resume");
    screen.shows("no ExtensionConfig is paused").exits(2);
}
