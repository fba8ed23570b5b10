//! Seeded random numbers, by SplitMix64, so that a seed means the same in every build.

use std::ops::Range;

#[derive(Clone)]
pub struct Dice(u64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// Other dice, which depend on these and on the name.
    pub fn named(&self, name: &str) -> Self {
        name.bytes().fold(self.clone(), |mut dice, byte| Self(dice.next() ^ u64::from(byte)))
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn within(&mut self, range: Range<u64>) -> u64 {
        range.start + self.next() % (range.end - range.start)
    }

    pub fn one_in(&mut self, count: u64) -> bool {
        self.within(0..count) == 0
    }

    /// Exponential, and never 0.
    pub fn around(&mut self, mean: u64) -> u64 {
        1 + (-(self.within(1..1000) as f64 / 1000.0).ln() * mean as f64) as u64
    }
}
