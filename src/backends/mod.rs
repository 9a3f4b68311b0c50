//! Who serves a Service, and how well.

mod apis;
pub mod certificate;
mod endpoint;
mod health;
mod hosts;
mod service;
mod workload;

pub use apis::{Breakage, broken_api_service, broken_conversion, conversion_endpoint};
pub use endpoint::Endpoint;
pub use health::{Health, health, is_headless, service_health};
pub use hosts::{Hosts, Route};
pub use service::{Service, backing_workloads};
pub use workload::{PodShape, Workload, workloads};
