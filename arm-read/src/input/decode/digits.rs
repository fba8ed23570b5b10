//! Decimal numbers, eight digits at a time.

/// The number at `at`, and the position after the space that follows it.
#[inline(always)]
pub(super) fn spaced(bytes: &[u8], at: usize) -> Option<(u64, usize)> {
    let (number, end) = digits(bytes, at)?;
    (*bytes.get(end)? == b' ').then_some((number, end + 1))
}

/// The number of 1 to 19 digits at `at`, and the position after it.
#[inline(always)]
pub(super) fn digits(bytes: &[u8], at: usize) -> Option<(u64, usize)> {
    const POWERS: [u64; 8] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000];
    let (first, count) = eight(bytes, at)?;
    if count < 8 {
        return (count > 0).then_some((value(first, count), at + count));
    }
    let (second, count) = eight(bytes, at + 8)?;
    if count < 8 {
        return Some((value(first, 8) * POWERS[count] + value(second, count), at + 8 + count));
    }
    let (third, count) = eight(bytes, at + 16)?;
    let high = value(first, 8) * 100_000_000 + value(second, 8);
    if count < 4 {
        Some((high * POWERS[count] + value(third, count), at + 16 + count))
    } else {
        None
    }
}

pub(super) const ONES: u64 = u64::from_le_bytes([1; 8]);

/// Eight bytes with each digit turned into its value, and how many digits they begin with.
#[inline(always)]
fn eight(bytes: &[u8], at: usize) -> Option<(u64, usize)> {
    let word = u64::from_le_bytes(bytes.get(at..at + 8)?.try_into().ok()?) ^ (ONES * 0x30);
    // A carry can spoil only the bytes after the first that is no digit.
    let others = (word.wrapping_add(ONES * 0x76) | word) & (ONES * 0x80);
    Some((word, others.trailing_zeros() as usize / 8))
}

/// The number in the first `count` bytes of a word from [`eight`]: pairs, then fours, then all.
#[inline(always)]
fn value(word: u64, count: usize) -> u64 {
    let word = word.unbounded_shl(64 - 8 * count as u32);
    let pairs = word.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}
