//! Asks the server, before the first wave, whether the last ones would be let through. Emptying a namespace that may
//! not go does harm and no good, where a plain `kubectl delete` would be refused and lose nothing.

use std::collections::HashSet;

use crate::admission::answer::{names_a_policy, names_a_webhook, names_binding, names_policy, names_webhook};
use crate::cli::why::probe::{dry_runs, is_refusal, lacks_rights};
use crate::model::prose::kubectl;
use crate::model::{Json, Object, ObjectRef, kinds};
use crate::operator::GUARD_WEBHOOK;
use crate::packs::Packs;
use crate::source::Cluster;
use crate::waits::deletion::{self, Teardown, Wave};

/// Every dry run calls the live webhooks.
const MAX_ASKED: usize = 200;

/// The lines that say what would be refused in the end; none if the teardown may begin. With `force`, a refusal that
/// might end once the earlier waves are gone does not count.
pub async fn obstacles(cluster: &Cluster, packs: &Packs, teardown: &Teardown, force: bool) -> Vec<String> {
    let is_container = |object: &Object| object.id.is(&kinds::NAMESPACE) || object.id.is(&kinds::CRD);
    let cleared_for: HashSet<&ObjectRef> = teardown.dependents.iter().map(|each| &each.of).collect();
    let annotation = |object: &Object| deletion::unconfirmed(packs, object);
    let mut asked: Vec<&Object> =
        teardown.waves.iter().rev().flat_map(|wave| &wave.members).map(AsRef::as_ref).collect();
    asked.retain(|each| {
        each.deleted.is_none() && (is_container(each) || cleared_for.contains(&each.id) || annotation(each).is_some())
    });
    asked.truncate(MAX_ASKED);

    let mut lines = Vec::new();
    for (object, answer) in dry_runs(cluster, &asked).await {
        let Err(error) = answer else { continue };
        let (line, answer) = (format!("{}: {}", object.id, error.message), error.message.as_str());
        let is_by_extension = names_a_webhook(answer) || names_a_policy(answer);
        let earlier = teardown.waves.iter().take_while(|wave| !wave.members.iter().any(|each| each.id == object.id));
        match annotation(object).filter(|key| answer.contains(key)) {
            Some(key) => {
                let command = kubectl("annotate", &object.id, &[&format!("{key}=true")]);
                lines.extend([line, format!("  If it is meant to go, confirm that yourself: {command}")]);
            }
            None if lacks_rights(&error) => lines.push(line),
            // Any other object is most likely refused for the sake of the dependents that go before it.
            None if !is_container(object) || !is_refusal(&error) => {}
            None if !is_by_extension => lines.push(line),
            None if force || ends_with(earlier, answer) => {}
            None => lines.extend([line, "  If that ends once it is empty, --force goes ahead.".to_owned()]),
        }
    }
    lines
}

/// Whether the refusal comes from something that these waves remove, or from the guard, which only wants their order.
fn ends_with<'a>(waves: impl Iterator<Item = &'a Wave>, answer: &str) -> bool {
    let is_by_webhook = |name: &str| names_webhook(answer, name);
    let mut refusers = waves.flat_map(Wave::objects).filter(|object| object.id.group == kinds::POLICY.group);
    is_by_webhook(GUARD_WEBHOOK)
        || refusers.any(|object| {
            let name = &object.id.name;
            (object.id.is(&kinds::POLICY) && names_policy(answer, name))
                || (object.id.is(&kinds::POLICY_BINDING) && names_binding(answer, name))
                || object.json().list("webhooks").iter().filter_map(|each| each.text("name")).any(is_by_webhook)
        })
}
