//! Decimal numbers, stored eight digits at a time.

pub(super) const EIGHT_DIGITS: u64 = 100_000_000;

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// Working the digits out instead takes three times as long.
static FOUR_DIGITS: [u32; 10_000] = {
    let (mut table, mut number) = ([0; _], 0);
    while number < 10_000 {
        let digits = (number / 1000) | (number / 100 % 10) << 8 | (number / 10 % 10) << 16;
        table[number as usize] = digits | (number % 10) << 24 | ZEROS as u32;
        number += 1;
    }
    table
};

/// The text of a number below `EIGHT_DIGITS`, with its first digit in the lowest byte.
#[inline(always)]
fn digits(number: u64) -> u64 {
    let four = |part: u32| u64::from(FOUR_DIGITS[part as usize]);
    four(number as u32 / 10_000) | four(number as u32 % 10_000) << 32
}

/// Puts a number below `EIGHT_DIGITS` with its leading zeros, and returns where it ends.
#[inline(always)]
pub(super) fn put_eight(line: &mut [u8], at: usize, number: u64) -> usize {
    line[at..at + 8].copy_from_slice(&digits(number).to_le_bytes());
    at + 8
}

/// Returns where the number ends. It may overwrite up to seven bytes after that.
#[inline(always)]
pub(super) fn put_number(line: &mut [u8], at: usize, number: u64) -> usize {
    if number < 10 {
        line[at] = b'0' + number as u8;
        at + 1
    } else if number < EIGHT_DIGITS {
        let digits = digits(number);
        let zeros = (digits ^ ZEROS).trailing_zeros() as usize / 8 % 8;
        line[at..at + 8].copy_from_slice(&(digits >> (zeros * 8)).to_le_bytes());
        at + 8 - zeros
    } else {
        // The bound lets the compiler drop the checks on what is put next.
        at + put_long(&mut line[at..], number).min(20)
    }
}

#[inline(never)]
fn put_long(line: &mut [u8], number: u64) -> usize {
    let at = put_number(line, 0, number / EIGHT_DIGITS);
    put_eight(line, at, number % EIGHT_DIGITS)
}
