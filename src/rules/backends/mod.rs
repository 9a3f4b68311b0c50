//! Backend rules: something that the API server calls does not answer.

mod api_service;
mod certificate;
mod conversion;
mod parameter;
mod prospects;
mod shared;
mod webhook;
mod witnesses;

use super::Rule;

pub const RULES: &[Rule] = &[webhook::RULE, certificate::RULE, api_service::RULE, conversion::RULE, parameter::RULE];
