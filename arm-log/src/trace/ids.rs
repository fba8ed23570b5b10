//! Trace and span ids. They depend on the log alone, and users keep them: do not change them.

use crate::RunId;

/// Within a run this is a permutation of the numbers, and only 0, which none has, gives 0.
pub fn span_id(run: RunId, number: u64) -> u64 {
    // Twice, or swapping run and number could give the same product.
    let odd_key = scatter(scatter(run.0)) | 1;
    scatter(scatter(number).wrapping_mul(odd_key))
}

/// The root's run and span id. The end looks random, as samplers need it to.
pub fn trace_id(run: RunId, number: u64) -> u128 {
    u128::from(run.0) << 64 | u128::from(span_id(run, number))
}

/// The finaliser of SplitMix64: a permutation that keeps 0.
fn scatter(bits: u64) -> u64 {
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn orderly_runs_and_numbers_give_no_repeat_and_no_zero() {
        let edges = || (1..150).flat_map(|n: u64| [n, !n + 1, n << 56]);
        let mut seen = HashSet::from([0]);
        for run in edges().chain([0]).map(RunId) {
            assert!(edges().all(|number| seen.insert(span_id(run, number))));
        }
    }
}
