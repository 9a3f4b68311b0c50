//! Tests of the built program that need no control plane. They share one binary, since each binary costs a link.

mod admission;
mod advice;
mod agreement;
mod causes;
mod certificates;
mod check;
mod deletion;
mod docs;
mod extensions;
mod files;
mod fixes;
mod fixtures;
mod foresight;
mod install_tools;
mod installers;
mod library;
mod owners;
mod packaging;
mod packs;
mod pipelines;
mod program;
mod released;
mod snapshots;
mod startup;
mod webhooks;
mod why;
