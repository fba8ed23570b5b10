//! The control file of `arm-report set`, which a server's writer reads.

#![no_main]

use arm_log::control::{self, Change};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    for change in control::parse(file).unwrap_or_default() {
        // The log repeats each change, and reports read it from there.
        let again = change.to_string().parse::<Change>();
        assert_eq!(again.map(|again| again.from_unix_ns), Ok(change.from_unix_ns));
    }
});
