//! Tests of the built program against a real control plane. `tests/run` runs them; `lab` describes the harness.

mod lab;

mod check;
mod deletion;
mod differential;
mod executor;
mod extensions;
mod fix;
mod library;
mod maintenance;
mod operator;
mod owners;
mod reading;
mod shipping;
mod walkthrough;
