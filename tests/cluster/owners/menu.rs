//! Hand-overs from the bare command, and the picker of objects.

use super::*;
use crate::lab::{Screen, Terminal};

const RELEASE: &str = "meta.helm.sh/release-name";
const LONG: &str = "a-namespace-with-a-long-name";

fn installed(namespace: &str, name: &str) -> Value {
    let annotations = json!({RELEASE: "storefront", "meta.helm.sh/release-namespace": namespace});
    let labels = json!({"app.kubernetes.io/managed-by": "Helm"});
    let metadata = json!({"name": name, "namespace": namespace, "labels": labels, "annotations": annotations});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn the_menu_transfers_several_objects_and_undoes_that() {
    let lab = Lab::api_only();
    let names = ["cache", "web-a", "web-b"];
    for name in names {
        lab.create(CONFIG_MAPS, &installed("default", name));
    }
    let releases = || names.map(|name| lab.get(&config_map(name))["metadata"]["annotations"][RELEASE].clone());

    let mut screen = lab.screen(80, "");
    screen.choose("Open", "owners").asks("Objects").press("web-\x01").shows("2 marked").press(Terminal::ENTER);
    screen.choose("Action", "transfer").asks("New owner").press("nonsense/x\r").asks("New owner › nonsense/x");
    screen.press(Screen::CLEAR_LINE).press("helm/shop\r").shows("Transfer 2 objects").confirm();
    screen.shows("kubectl extguard owners transfer configmap/web-a configmap/web-b -n default").asks("Objects");
    assert_eq!(releases(), ["storefront", "shop", "shop"]);

    screen.press(Screen::ESC).undo_and_quit();
    assert_eq!(releases(), ["storefront"; 3]);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn the_menus_picker_fits_80_columns_and_keeps_up_with_typing_among_5000_objects() {
    let lab = Lab::api_only();
    let objects: Vec<Value> =
        (1..=5000).map(|number| installed(LONG, &format!("application-settings-{number}"))).collect();
    let file = lab.write("objects.json", json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());

    let mut screen = lab.screen(80, format!("owners release -n {LONG} -f {file}"));
    screen.asks("Choose objects").shows("5000 in all");
    let one_drawing = screen.written;
    screen
        .press(&Terminal::DOWN.repeat(3))
        .wait_until("the fourth row", |screen| screen.selected().contains("s-1000 "));
    screen.press("set").asks("Choose objects › set");

    // Keys that come faster than they are handled are not drawn one by one.
    let before = screen.written;
    screen.press(Screen::CLEAR_LINE).press("configmap/application-settings-4999").shows("1 of 5000");
    assert!(screen.written - before < 8 * one_drawing, "{} bytes, {one_drawing} for one", screen.written - before);

    screen.press(Screen::CLEAR_LINE).press("qqq").shows("Nothing matches.").press(Terminal::ENTER);
    screen.press(Screen::CLEAR_LINE).press("apset4321").asks("Choose objects › apset4321");
    screen.wait_until("a fuzzy match", |screen| screen.selected().contains("s-4321 "));
    screen.press(Terminal::CTRL_C).exits(130);
}
