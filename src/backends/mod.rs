//! Who serves a Service.
