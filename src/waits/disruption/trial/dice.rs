//! Choices that are arbitrary, and the same on every run.

#[derive(Clone)]
pub struct Dice {
    pub seed: u64,
    throws: u64,
}

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice { seed, throws: 0 }
    }

    /// The same for one `thing` throughout a trial. It mixes as SplitMix64 does.
    pub fn rank(seed: u64, thing: u64) -> u64 {
        let mut mixed = (seed.rotate_left(32) ^ thing).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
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
