//! Asks the server, before the first wave, whether the last ones would be let through. Emptying a namespace that may
//! not go does harm and no good, where a plain `kubectl delete` would be refused and lose nothing.

use std::collections::HashSet;

use crate::admission::GUARD_WEBHOOK;
use crate::admission::answer::{names_a_policy, names_a_webhook, names_binding, names_policy, names_webhook};
use crate::apply::{Api, Diagnosis, is_refusal};
use crate::kinds::{Kind, WebhookConfiguration};
use crate::model::{Object, ObjectRef, kinds};
use crate::packs::Packs;
use crate::waits::deletion::{Denial, Teardown, TeardownRequest, Wave, WayOut, is_container, unconfirmed};

/// Every dry run calls the live webhooks.
const MAX_ASKED: usize = 200;

/// What would be refused in the end; nothing if the teardown may begin. `predicted` stands in where the server gives no
/// verdict. With `force`, a refusal that might end once the earlier waves are gone does not count.
pub async fn denials(
    api: Api<'_>,
    packs: &Packs,
    teardown: &Teardown,
    mut predicted: Vec<Denial>,
    request: &TeardownRequest,
) -> Vec<Denial> {
    let cleared_for: HashSet<&ObjectRef> = teardown.dependents.iter().map(|each| &each.of).collect();
    let mut asked: Vec<(usize, &Object)> = Vec::new();
    for (index, wave) in teardown.waves.iter().enumerate().rev() {
        for member in wave.members.iter().filter(|member| member.deleted.is_none()) {
            if is_container(&member.id) || cleared_for.contains(&member.id) || unconfirmed(packs, member).is_some() {
                asked.push((index, member));
            }
        }
    }
    asked.truncate(MAX_ASKED);
    let addressees: Vec<&Object> =
        asked.iter().map(|(index, member)| teardown.waves[*index].addressee(member)).collect();

    let mut denials = Vec::new();
    for ((index, member), (_, answer)) in asked.into_iter().zip(api.try_deletions(&addressees).await) {
        if answer.as_ref().err().is_none_or(|error| is_refusal(error) || error.lacks_rights()) {
            predicted.retain(|denial| denial.object != member.id);
        }
        let Err(error) = answer else { continue };
        let message = error.message.as_str();
        let way_out = match unconfirmed(packs, member).filter(|key| message.contains(key)) {
            Some(key) => Some(WayOut::Confirm(key.to_owned())),
            None if error.lacks_rights() => None,
            // Any other object is most likely refused for the sake of the dependents that go before it.
            None if !is_container(&member.id) || !is_refusal(&error) => continue,
            None if !names_a_webhook(message) && !names_a_policy(message) => None,
            None if request.force || ends_before(&teardown.waves[..=index], message) => continue,
            None => Some(WayOut::Force),
        };
        denials.push(Denial { object: member.id.clone(), reason: message.to_owned(), way_out });
    }
    denials.extend(predicted);
    denials
}

/// Whether the refusal comes from something that is removed before the DELETEs of the last of these waves, or from the
/// guard, which only wants their order.
fn ends_before(waves: &[Wave], answer: &str) -> bool {
    let Some((_, earlier)) = waves.split_last() else { return false };
    let is_by_webhook = |name: &str| names_webhook(answer, name);
    let is_refuser = |object: &Object| {
        let name = &object.id.name;
        (object.id.is(&kinds::POLICY) && names_policy(answer, name))
            || (object.id.is(&kinds::POLICY_BINDING) && names_binding(answer, name))
            || WebhookConfiguration::parse(object)
                .is_some_and(|it| it.webhooks.iter().any(|each| is_by_webhook(&each.name)))
    };
    is_by_webhook(GUARD_WEBHOOK)
        || waves.iter().flat_map(|wave| &wave.removed_webhooks).any(|(_, name)| is_by_webhook(name))
        || earlier.iter().flat_map(Wave::objects).any(|each| each.id.group == kinds::POLICY.group && is_refuser(each))
}
