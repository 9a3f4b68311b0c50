//! extguard
