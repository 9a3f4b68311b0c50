//! Joins data that is spread over several Secrets, which arrive in any order.

use std::collections::HashMap;

use crate::model::ObjectRef;

/// Bounds what waits for the rest of its data, which may never come.
const MAX_WAITING_BYTES: usize = 128 << 20;
const MAX_PARTS: usize = 64;

#[derive(Default)]
pub struct Chunks {
    waiting: HashMap<ObjectRef, Vec<u8>>,
    /// The Secrets that make up each whole, in order, by the first of them.
    wholes: HashMap<ObjectRef, Vec<ObjectRef>>,
}

impl Chunks {
    /// The whole, if this was all that it lacked. `later` names the other Secrets, in the same namespace.
    pub fn add_first(
        &mut self,
        id: &ObjectRef,
        chunk: Vec<u8>,
        later: &[String],
    ) -> Result<Option<Vec<u8>>, &'static str> {
        if later.is_empty() {
            return Ok(Some(chunk));
        }
        if later.len() > MAX_PARTS {
            return Err("it is spread over more than 64 Secrets");
        }
        self.keep(id, chunk);
        let later = later.iter().map(|name| ObjectRef { name: name.into(), ..id.clone() });
        self.wholes.insert(id.clone(), [id.clone()].into_iter().chain(later).collect());
        Ok(self.join(id))
    }

    pub fn add_later(&mut self, id: &ObjectRef, chunk: Vec<u8>) -> Option<Vec<u8>> {
        self.keep(id, chunk);
        let first = self.wholes.iter().find(|(_, parts)| parts.contains(id)).map(|(first, _)| first.clone())?;
        self.join(&first)
    }

    fn keep(&mut self, id: &ObjectRef, chunk: Vec<u8>) {
        if self.waiting.values().map(Vec::len).sum::<usize>() > MAX_WAITING_BYTES {
            *self = Chunks::default();
        }
        self.waiting.insert(id.clone(), chunk);
    }

    fn join(&mut self, first: &ObjectRef) -> Option<Vec<u8>> {
        self.wholes.get(first).filter(|parts| parts.iter().all(|part| self.waiting.contains_key(part)))?;
        let parts = self.wholes.remove(first)?;
        Some(parts.iter().filter_map(|part| self.waiting.remove(part)).collect::<Vec<_>>().concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::kinds;

    #[test]
    fn whichever_part_comes_last_gives_the_whole_and_nothing_is_left_behind() {
        for order in [["a", "b", "c"], ["c", "b", "a"], ["b", "a", "c"]] {
            let mut chunks = Chunks::default();
            let results = order.map(|name| {
                let (id, chunk) = (kinds::SECRET.object("olm", name), name.as_bytes().to_vec());
                match name {
                    "a" => chunks.add_first(&id, chunk, &["b".into(), "c".into()]).unwrap(),
                    _ => chunks.add_later(&id, chunk),
                }
            });
            assert_eq!(results, [None, None, Some(b"abc".to_vec())], "{order:?}");
            assert!(chunks.waiting.is_empty() && chunks.wholes.is_empty());
        }
    }
}
