//! Claims that rest on records which may list an object side by side, such as those of one operator in two namespaces.

use super::records::{Entry, Records};
use super::refusals::Refusal;
use super::{Claim, Standing};
use crate::model::Truth;

/// Makes such claims shared, unless their installer has failed one of them over it, or another installer lists the
/// object too.
pub(super) fn settle(records: &Records, listing: &[&Entry], claims: &mut [Claim]) {
    let peers: Vec<&Entry> = listing.iter().copied().filter(|entry| !entry.record.shared_unless.is_empty()).collect();
    if peers.is_empty() {
        return;
    }
    let is_peer = |claim: &Claim| peers.iter().any(|entry| entry.owner.fits(&claim.owner));
    let mut has_failure = false;
    for entry in &peers {
        let Some(condition) = entry.record.shared_unless.iter().find(|each| each.holds(entry.holder)) else { continue };
        has_failure = true;
        let quote = condition.path().map(|path| path.texts(entry.holder).join(", "));
        for claim in claims.iter_mut().filter(|claim| entry.owner.fits(&claim.owner)) {
            claim.refusal = quote.clone().map(|quote| Refusal { owner: entry.owner.clone(), quote, is_listed: true });
        }
    }
    // An installer that applies the record along with the object is no rival of it.
    let installs_a_peer = |claim: &Claim| {
        peers.iter().any(|peer| records.of(&claim.owner).any(|entry| entry.inventory.lists(&peer.holder.id)))
    };
    let is_rival = |claim: &Claim| {
        !is_peer(claim) && claim.is_exclusive() && claim.listed == Truth::True && !installs_a_peer(claim)
    };
    let is_alone = claims.iter().filter(|claim| claim.is_exclusive()).count() == 1;
    if (has_failure && peers.len() > 1) || is_alone || claims.iter().any(is_rival) {
        return;
    }
    for claim in claims.iter_mut().filter(|claim| is_peer(claim)) {
        claim.standing = Standing::Shared;
    }
}
