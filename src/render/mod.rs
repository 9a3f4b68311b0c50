//! Rendering. Everything here returns text; only `cli` writes it.

pub mod check;
pub mod clusters;
pub mod coldstart;
mod document;
pub mod drawing;
pub mod extensions;
pub mod findings;
pub mod history;
pub mod markdown;
pub mod owners;
pub mod packs;
pub mod plan;
pub mod roles;
pub mod sarif;
pub mod teardown;
mod text;
pub mod tree;
pub mod webhooks;
pub mod whatif;
pub mod why;

pub use document::{EscapedJson, Format, document, document_of, names};
pub use text::{Detail, NARROWEST_COLUMN, Styling, Table, field, printable};
