//! Who serves a Service, and how well.

mod apis;
pub mod certificate;
mod health;
mod hosts;
pub mod serving;

pub use apis::{Breakage, broken_api_service, broken_conversion, certificate_failure, conversion_endpoint};
pub use health::{Health, health, is_headless, service_health};
pub use hosts::{Hosts, Route};

pub use crate::kinds::{Endpoint, PodShape, Service, Workload, backing_workloads, workloads};
