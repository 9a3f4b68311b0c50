//! Choices that are arbitrary, and the same on every run.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

#[derive(Clone)]
pub struct Dice {
    pub seed: u64,
    throws: u64,
}

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice { seed, throws: 0 }
    }

    /// The same for one `thing` throughout a trial.
    pub fn rank(seed: u64, thing: u64) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one((seed, thing))
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.throws += 1;
        (Dice::rank(!self.seed, self.throws) % bound.max(1) as u64) as usize
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}
