//! Backend rules: something that the API server calls does not answer.

mod api_service;
mod certificate;
mod conversion;
mod in_focus;
mod injector;
mod latent_failure;
mod parameter;
mod repoint;
mod reported_errors;
mod scale_up;
mod shared;
mod webhook;

pub use certificate::{backends_to_probe, unchecked_certificates};
pub use repoint::{caller_of, namesakes};
pub use shared::requests_of;

use super::Rule;

pub const RULES: &[Rule] = &[webhook::RULE, certificate::RULE, api_service::RULE, conversion::RULE, parameter::RULE];
