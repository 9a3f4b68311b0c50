//! Overload, expired pages, silence and old servers: each becomes a retry or a named gap.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;

use super::scripted::{Answer, Call, Scripted, page, refusal};
use super::{gap, held};
use crate::lab::{Run, Terminal};

const CONFIG_MAPS: &str = "/api/v1/configmaps";

fn lists_config_maps(call: &Call) -> bool {
    call.path.starts_with(CONFIG_MAPS)
}

#[test]
fn a_server_without_aggregated_discovery_is_asked_group_by_group() {
    let server = Scripted::start(|call| match call.path.as_str() {
        "/apis" => {
            let dead = json!({"name": "dead.example.com", "versions": [{"version": "v1"}]});
            Some(Answer::Json(200, json!({"kind": "APIGroupList", "groups": [dead]})))
        }
        "/apis/dead.example.com/v1" => Some(Answer::Page(503, "service unavailable")),
        _ => None,
    });
    let snapshot = server.run("snapshot").exits(0).json();
    assert_eq!([held(&snapshot, "ConfigMap"), held(&snapshot, "Secret")], [["settings"], ["keys"]]);
    assert!(gap(&snapshot, "dead.example.com/v1").is_some(), "{snapshot}");
    assert_eq!(snapshot["serverMinor"], 28);
}

#[test]
fn too_many_requests_is_retried_and_then_a_gap() {
    let busy = Scripted::start(|call| (call.earlier < 3).then(|| refusal(429, "try again")));
    assert_eq!(held(&busy.run("snapshot").json(), "ConfigMap"), ["settings"]);
    assert_eq!(busy.calls_to(CONFIG_MAPS), 4);
    busy.run("check").exits(0);

    let swamped = Scripted::start(|call| lists_config_maps(call).then(|| refusal(429, "try again")));
    assert!(gap(&swamped.run("check -o json").exits(3).json(), "configmaps").unwrap().contains("too busy"));
    assert_eq!(swamped.calls_to(CONFIG_MAPS), 8);
}

#[test]
fn a_list_whose_continue_token_expires_starts_again() {
    let server = Scripted::start(|call| match (call.path.split_once("continue="), call.earlier) {
        _ if !lists_config_maps(call) => None,
        (None, 0) => Some(page(&["deleted-meanwhile"], "old")),
        (None, _) => Some(page(&["a"], "new+/=")),
        (Some((_, "new%2B%2F%3D")), _) => Some(page(&["b"], "")),
        _ => Some(refusal(410, "the provided continue parameter is too old")),
    });
    let snapshot = server.run("snapshot").json();
    assert_eq!((held(&snapshot, "ConfigMap"), gap(&snapshot, "configmaps")), (vec!["a".into(), "b".into()], None));
}

#[test]
fn a_list_that_never_reaches_its_end_is_a_gap_and_no_proof_of_absence() {
    let expiring: fn(&Call) -> Option<Answer> = |call| {
        lists_config_maps(call)
            .then(|| if call.path.contains("continue") { refusal(410, "") } else { page(&["a"], "t") })
    };
    for script in [expiring, |call| lists_config_maps(call).then(|| page(&["a"], "the-same"))] {
        let snapshot = Scripted::start(script).run("snapshot").json();
        assert_eq!(held(&snapshot, "ConfigMap"), ["a"]);
        assert!(gap(&snapshot, "configmaps").is_some() && snapshot["coverage"]["listed"]["ConfigMap"].is_null());
    }
}

#[test]
fn a_silent_resource_is_a_gap_and_is_not_asked_twice() {
    let server = Scripted::start(|call| lists_config_maps(call).then_some(Answer::Never));
    let snapshot = server.run("snapshot --timeout 12s").exits(0).json();
    assert!(gap(&snapshot, "configmaps").unwrap().contains("no answer in time"));
    assert_eq!((held(&snapshot, "Secret"), server.calls_to(CONFIG_MAPS)), (vec!["keys".into()], 1));
}

#[test]
fn a_slow_read_shows_its_progress_on_a_terminal_only() {
    let server = Scripted::start(|call| lists_config_maps(call).then_some(Answer::Never));
    let mut command = server.command(json!({}), "check --timeout 0");
    command.env("TERM", "xterm").env_remove("NO_COLOR");
    Terminal::spawn(command).expect("Reading c").expect("2/3");
    assert!(!server.run("check --timeout 8s").exits(3).stderr.contains("Reading"));
}

#[test]
fn a_silent_server_is_an_error() {
    let server = Scripted::start(|_| Some(Answer::Never));
    server.run("check --timeout 2s").exits(2).says("no answer within 1s").says(&server.url);
    server.run("check --timeout 0 --request-timeout 500ms").exits(2).says("no answer within 500ms");
}

#[test]
fn an_answer_that_is_no_list_is_a_gap_and_is_never_shown() {
    let server = Scripted::start(|call| match call.path.split('?').next() {
        Some(CONFIG_MAPS) => Some(Answer::Page(502, "<html>hunter2</html>")),
        Some("/api/v1/secrets") => Some(Answer::Json(200, json!({"data": "hunter2"}))),
        _ => None,
    });
    let check = server.run("check -o json -v 9").exits(3).says("GET /api/v1/secrets");
    assert!(gap(&check.json(), "configmaps").is_some() && gap(&check.json(), "secrets").is_some(), "{check}");
    assert!(!check.to_string().contains("hunter2"), "{check}");
}

#[test]
fn an_empty_list_may_lack_its_items() {
    let server = Scripted::start(|call| {
        lists_config_maps(call).then(|| Answer::Json(200, json!({"kind": "ConfigMapList", "metadata": {}})))
    });
    assert_eq!(server.run("check -o json").exits(0).json()["gaps"], json!([]));
}

#[test]
fn an_expired_oidc_token_is_refreshed() {
    fn expiring(at: u64) -> String {
        format!("e30.{}.c2ln", BASE64_URL_SAFE_NO_PAD.encode(json!({"exp": at}).to_string()))
    }
    let server = Scripted::start(|call| match call.path.as_str() {
        "/issuer/.well-known/openid-configuration" => {
            Some(Answer::Json(200, json!({"token_endpoint": format!("{}/issuer/token", call.own_url)})))
        }
        "/issuer/token" => Some(Answer::Json(200, json!({"id_token": expiring(4_000_000_000)}))),
        _ => (call.token != expiring(4_000_000_000)).then(|| refusal(401, "Unauthorized")),
    });
    let config = json!({
        "idp-issuer-url": format!("{}/issuer", server.url), "client-id": "kubectl", "client-secret": "s",
        "id-token": expiring(1), "refresh-token": "r",
    });
    Run::of(server.command(json!({"auth-provider": {"name": "oidc", "config": config}}), "check")).exits(0);
    assert_eq!(server.calls_to("/issuer/token"), 1);
}
