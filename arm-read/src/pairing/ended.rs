//! The transaction numbers of a run that have ended, so that a repeated record counts once.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

/// Past this many entries in either map, the lowest numbers are forgotten.
const ENTRIES: usize = 16_384;

/// A recorder's threads each count through 16 words of their own, and get a place each.
const LATEST_WORDS: usize = 8;

fn place_of(word: u64) -> usize {
    (word / 16) as usize % LATEST_WORDS
}

/// A set of numbers that is tiny when they are dense, as a recorder's are.
#[derive(Debug, Default)]
pub(super) struct Ended {
    highest: u64,
    /// Words that were lately added to, with all their bits. The maps may lack some of those.
    latest: [(u64, u64); LATEST_WORDS],
    /// A bit for each number, by word of 64.
    partial_words: FxHashMap<u64, u64>,
    /// The first and the last of each stretch of full words.
    full_words: BTreeMap<u64, u64>,
}

impl Ended {
    #[inline]
    pub(super) fn contains(&self, number: u64) -> bool {
        let word = number / 64;
        let bits = || match self.latest[place_of(word)] {
            (latest, bits) if latest == word && bits != 0 => bits,
            _ => self.stored_bits(word),
        };
        number <= self.highest && bits() >> (number % 64) & 1 == 1
    }

    fn stored_bits(&self, word: u64) -> u64 {
        let is_full = || self.full_words.range(..=word).next_back().is_some_and(|it| word <= *it.1);
        match self.partial_words.get(&word) {
            Some(&bits) => bits,
            None if is_full() => u64::MAX,
            None => 0,
        }
    }

    #[inline]
    pub(super) fn insert(&mut self, number: u64) {
        let (word, place) = (number / 64, place_of(number / 64));
        if self.latest[place].0 != word || self.latest[place].1 == 0 {
            self.fetch(word);
        }
        self.latest[place].1 |= 1 << (number % 64);
        self.highest = self.highest.max(number);
    }

    /// Makes `word` one of the latest, and stores the one that had its place.
    fn fetch(&mut self, word: u64) {
        let fetched = (word, if word > self.highest / 64 { 0 } else { self.stored_bits(word) });
        match std::mem::replace(&mut self.latest[place_of(word)], fetched) {
            (_, 0) => {}
            (word, u64::MAX) => self.fill(word),
            (word, bits) => {
                self.partial_words.insert(word, bits);
                if self.partial_words.len() > ENTRIES {
                    self.forget_lower_half();
                }
            }
        }
    }

    fn fill(&mut self, word: u64) {
        self.partial_words.remove(&word);
        if self.stored_bits(word) == u64::MAX {
            return;
        }
        let last = self.full_words.remove(&(word + 1)).unwrap_or(word);
        match self.full_words.range_mut(..word).next_back() {
            Some((_, end)) if *end + 1 == word => *end = last,
            _ => drop(self.full_words.insert(word, last)),
        }
        if self.full_words.len() > ENTRIES {
            self.full_words.pop_first();
        }
    }

    #[cold]
    fn forget_lower_half(&mut self) {
        let mut words: Vec<u64> = self.partial_words.keys().copied().collect();
        let middle = *words.select_nth_unstable(ENTRIES / 2).1;
        self.partial_words.retain(|&word, _| word >= middle);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dense_numbers_take_no_room_and_holes_stay_holes() {
        let mut ended = Ended::default();
        (1..100_000).rev().filter(|&number| number != 777).for_each(|number| ended.insert(number));
        assert!((1..100_100).all(|n| ended.contains(n) == (n != 777 && n < 100_000)));
        assert!(ended.partial_words.len() <= 3 && ended.full_words.len() <= LATEST_WORDS + 2);
    }

    #[test]
    fn it_is_a_set_however_threads_take_turns_and_repeat_themselves() {
        let (mut ended, mut expected) = (Ended::default(), std::collections::BTreeSet::new());
        for step in (0..20_000).chain(0..3000) {
            let number = step % 13 * 2048 + step / 13;
            assert_eq!(ended.contains(number), !expected.insert(number), "{number}");
            ended.insert(number);
        }
        assert!((0..30_000).all(|number| ended.contains(number) == expected.contains(&number)));
    }
}
