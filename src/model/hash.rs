//! Hash tables for the paths that run once for each object or edge. The standard hasher costs several times as much on
//! short names. This one is seeded at random too.

use std::collections::{HashMap, HashSet};

pub type FastState = foldhash::fast::RandomState;
pub type FastMap<K, V> = HashMap<K, V, FastState>;
pub type FastSet<T> = HashSet<T, FastState>;
