//! Reading a live cluster, healthy or broken.
