//! Seeded choices.

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.0.u32(..100) < percent
    }

    /// Inclusive at both ends.
    pub fn between(&mut self, low: u32, high: u32) -> usize {
        self.0.u32(low..=high) as usize
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.u32(..choices.len() as u32) as usize].clone()
    }
}
