//! Whether the API server would accept the certificate that a backend serves.
//!
//! Nothing in a pod's spec says which certificate that is. So every one in the Secrets that the backend mounts is
//! tried: one that verifies settles it, and one that does not is blamed only if it is evidently meant for this Service.
//! A handshake, where one was made, shows the real one.

use std::cell::RefCell;
use std::fmt;

use jiff::Timestamp;

use super::certificate::{Bundle, Flaw};
use crate::kinds::{Certificate, Chain, Endpoint, Service, Workload, backing_workloads, service_named_by};
use crate::model::prose::listing;
use crate::model::{Assumption, Depth, FastMap, Handshake, ObjectRef, Presence, Truth, View, kinds};

const IS_SERVED: Assumption = Assumption::of("certificate-served", "that is the certificate which the backend serves");
const KEY_DIFFERS: Assumption =
    Assumption::of("authority-differs", "the authority's key differs, as its key identifier does");
const NOT_RENEWED: Assumption = Assumption::of("certificate-not-renewed", "nothing replaces the certificate in time");
const RELOADED: Assumption = Assumption::of(
    "certificate-reloaded",
    "the backend loads it at its next start; a handshake shows that it still serves a sound one",
);

#[derive(Clone, Debug)]
pub enum Serving {
    /// A certificate verifies, or none was seen that is meant for this backend.
    NothingWrong,
    Faulty(Box<Fault>),
    /// The backend mounts this Secret, whose certificates were not read.
    Unread(ObjectRef),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault {
    /// `None` for a certificate that only a handshake showed.
    pub secret: Option<ObjectRef>,
    pub defect: Defect,
    /// `None` when every call fails for certain.
    pub assumption: Option<Assumption>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Defect {
    Dates(Flaw),
    WrongName { wanted: String, has: Vec<String> },
    NotForServers,
    UnknownAuthority,
}

/// A clause: "the certificate in secret/tls (shop) expired on …".
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.secret {
            Some(secret) => write!(f, "the certificate in {secret} ")?,
            None => write!(f, "the certificate that its backend serves ")?,
        }
        match &self.defect {
            Defect::Dates(flaw) => flaw.fmt(f),
            Defect::WrongName { wanted, has } if has.is_empty() => {
                write!(f, "lacks {wanted} as a subject alternative name")
            }
            Defect::WrongName { wanted, has } => write!(f, "is for {}, not for {wanted}", listing(has, 3)),
            Defect::NotForServers => f.write_str("may not be used by a server"),
            Defect::UnknownAuthority => f.write_str("is not signed by a valid authority of the caBundle"),
        }
    }
}

impl Serving {
    pub fn of(view: &View, endpoint: &Endpoint, bundle: &Bundle) -> Serving {
        /// By backend, and by the fingerprints of the bundle.
        #[derive(Default)]
        struct Judged(RefCell<FastMap<(Endpoint, Vec<String>), Serving>>);

        let judged = view.shared(Judged::default);
        let key = (endpoint.clone(), bundle.authorities().iter().map(|each| each.fingerprint.clone()).collect());
        let client = Client { view, endpoint, host: endpoint.host(), authorities: bundle.authorities() };
        judged.0.borrow_mut().entry(key).or_insert_with(|| view.optionally(|| client.judge())).clone()
    }

    /// The fault, if every call fails on it for certain.
    pub fn failure(self) -> Option<Box<Fault>> {
        match self {
            Serving::Faulty(fault) if fault.assumption.is_none() => Some(fault),
            _ => None,
        }
    }
}

/// When the last certificate expires that the backend mounts, and that is for its name. `None` if none was seen.
pub fn mounted_expiry(view: &View, endpoint: &Endpoint) -> Option<Timestamp> {
    let service = Service::of(view.snapshot.get(&endpoint.service(view)?)?)?;
    let mut latest: Option<Timestamp> = None;
    for workload in backing_workloads(view, &service) {
        for name in workload.pod.secrets.iter().flatten() {
            let id = kinds::SECRET.object(&workload.id.namespace, name);
            let secret = view.optionally(|| view.find(&id, Depth::SelectedFields).found());
            for chain in secret.and_then(|secret| Certificate::in_secret(secret)).unwrap_or_default() {
                let served = chain.first().filter(|certificate| certificate.is_for(&endpoint.host()));
                latest = latest.max(served.map(|certificate| certificate.not_after));
            }
        }
    }
    latest
}

/// The API server, as the caller of one backend.
struct Client<'a> {
    view: &'a View<'a>,
    endpoint: &'a Endpoint,
    host: String,
    /// Empty when the system's authorities apply, or the bundle has yet to be injected.
    authorities: &'a [Certificate],
}

impl Client<'_> {
    fn judge(&self) -> Serving {
        let mounted = if self.authorities.is_empty() { Serving::NothingWrong } else { self.judge_backends() };
        let Some(Handshake::Presented(chain)) = self.view.snapshot.coverage.handshakes.get(&self.endpoint.address())
        else {
            return mounted;
        };
        let Some(chain) = chain.iter().map(|der| Certificate::from_der(der)).collect::<Option<Chain>>() else {
            return mounted;
        };
        match (self.fault_in(&chain), mounted) {
            (Some(served), Serving::Faulty(mounted)) if served.defect == mounted.defect => {
                Serving::Faulty(Box::new(Fault { secret: mounted.secret, ..served }))
            }
            (Some(served), _) => Serving::Faulty(Box::new(served)),
            (None, Serving::Faulty(mounted)) if mounted.assumption.is_none() => {
                Serving::Faulty(Box::new(Fault { assumption: Some(RELOADED), ..*mounted }))
            }
            (None, _) => Serving::NothingWrong,
        }
    }

    fn judge_backends(&self) -> Serving {
        let Endpoint::Service { service, .. } = self.endpoint else { return Serving::NothingWrong };
        let Some(service) = self.view.find(service, Depth::SelectedFields).found().and_then(|it| Service::of(it))
        else {
            return Serving::NothingWrong;
        };
        let mut backends = backing_workloads(self.view, &service);
        backends.retain(|workload| workload.replicas > 0);
        let verdicts: Vec<Serving> = backends.iter().map(|workload| self.judge_mounts(workload)).collect();
        // Some of the pods may serve another certificate than this template's.
        let is_uniform = verdicts.iter().all(|verdict| matches!(verdict, Serving::Faulty(_)))
            && !backends.iter().any(|workload| workload.is_mid_rollout);
        let mut result = Serving::NothingWrong;
        for verdict in verdicts {
            match verdict {
                Serving::Faulty(mut fault) => {
                    if !is_uniform {
                        fault.assumption.get_or_insert(IS_SERVED);
                    }
                    return Serving::Faulty(fault);
                }
                Serving::Unread(_) => result = verdict,
                Serving::NothingWrong => {}
            }
        }
        result
    }

    fn judge_mounts(&self, workload: &Workload) -> Serving {
        let mut faults: Vec<Fault> = Vec::new();
        let mut unread = None;
        let mut has_sound_one = false;
        for name in workload.pod.secrets.iter().flatten() {
            let id = kinds::SECRET.object(&workload.id.namespace, name);
            let chains = match self.view.find(&id, Depth::SelectedFields) {
                Presence::Found(secret) => Certificate::in_secret(secret),
                Presence::Absent => continue,
                Presence::Unknown => None,
            };
            let Some(chains) = chains else {
                unread = Some(id);
                continue;
            };
            for chain in &chains {
                match self.fault_in(chain) {
                    None => has_sound_one = true,
                    Some(fault) => faults.extend(self.blame(chain, Fault { secret: Some(id.clone()), ..fault })),
                }
            }
        }
        if has_sound_one {
            return Serving::NothingWrong;
        }
        // One that still works is the one in use. Otherwise the most certain fault counts.
        let fault = faults.into_iter().min_by_key(|it| (it.assumption != Some(NOT_RENEWED), it.assumption.is_some()));
        match (fault, unread) {
            (_, Some(secret)) => Serving::Unread(secret),
            (Some(fault), None) => Serving::Faulty(Box::new(fault)),
            (None, None) => Serving::NothingWrong,
        }
    }

    /// The fault, as far as it can be the backend's: a pod mounts authorities, and certificates for other purposes, too.
    fn blame(&self, chain: &Chain, fault: Fault) -> Option<Fault> {
        let certificate = chain.first()?;
        if certificate.is_not_for_servers {
            return None;
        }
        if certificate.is_for(&self.host) {
            return Some(fault);
        }
        if certificate.is_authority && certificate.hosts.is_empty() && certificate.common_name != self.host {
            return None;
        }
        let services: Vec<ObjectRef> = certificate.hosts.iter().filter_map(|host| service_named_by(host)).collect();
        let mut presences = services.iter().map(|id| self.view.find(id, Depth::Metadata));
        let is_for_former_service = !services.is_empty() && presences.all(|it| matches!(it, Presence::Absent));
        let mut names = certificate.hosts.iter().chain([&certificate.common_name]);
        let has_similar_name = names.any(|name| name.split('.').next() == self.host.split('.').next());
        // A snapshot holds no signature, so there the name of the issuer has to show whose certificate it is.
        let is_trusted = self.trusts(chain) != Truth::False;
        match (is_trusted, has_similar_name, is_for_former_service) {
            (true, true, _) => Some(fault),
            (true, false, true) | (false, true, _) => Some(Fault { assumption: Some(IS_SERVED), ..fault }),
            _ => None,
        }
    }

    /// What is wrong with a chain, if it is the one that is served.
    fn fault_in(&self, chain: &[Certificate]) -> Option<Fault> {
        let certificate = chain.first()?;
        let dates = Flaw::of_dates(certificate, self.view.now);
        let trust = self.trusts(chain);
        let (defect, assumption) = if !certificate.is_for(&self.host) {
            (Defect::WrongName { wanted: self.host.clone(), has: certificate.hosts.clone() }, None)
        } else if certificate.is_not_for_servers {
            (Defect::NotForServers, None)
        } else if let Some(flaw) = dates.filter(|flaw| flaw.fails_now()) {
            (Defect::Dates(flaw), None)
        } else if trust == Truth::False {
            (Defect::UnknownAuthority, None)
        } else if trust == Truth::Unknown && self.names_another_key(chain) {
            (Defect::UnknownAuthority, Some(KEY_DIFFERS))
        } else {
            (Defect::Dates(dates?), Some(NOT_RENEWED))
        };
        Some(Fault { secret: None, defect, assumption })
    }

    /// Whether the first certificate is in the bundle, or leads to one of it through the others, in any order.
    fn trusts(&self, chain: &[Certificate]) -> Truth {
        let now = self.view.now;
        let Some((first, others)) = chain.split_first() else { return Truth::Unknown };
        if self.authorities.is_empty() {
            return Truth::Unknown;
        }
        if self.authorities.iter().any(|authority| authority.fingerprint == first.fingerprint) {
            return Truth::True;
        }
        let mut unused: Vec<&Certificate> = others.iter().filter(|each| each.is_valid_at(now)).collect();
        let mut reached = vec![(first, Truth::True)];
        let mut best = Truth::False;
        while let Some((certificate, so_far)) = reached.pop() {
            for authority in self.authorities.iter().filter(|authority| authority.is_valid_at(now)) {
                best = best.max(so_far.min(certificate.is_signed_by(authority)));
            }
            unused.retain(|intermediate| {
                let signed = certificate.is_signed_by(intermediate);
                if signed != Truth::False {
                    reached.push((*intermediate, so_far.min(signed)));
                }
                signed == Truth::False
            });
        }
        best
    }

    fn names_another_key(&self, chain: &[Certificate]) -> bool {
        !self.authorities.is_empty()
            && chain.iter().all(|certificate| {
                self.authorities.iter().all(|authority| {
                    certificate.is_signed_by(authority) == Truth::False || certificate.names_another_key_than(authority)
                })
            })
    }
}
