//! Any value of `--since` or `--where`: it is read or refused, with no panic.

#![no_main]

use arm_cli::Moment;
use arm_read::filter::Condition;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let is_read = text.parse::<Condition>().is_ok();
    assert!(text.contains(['<', '>']) || is_read == text.contains(['=', '~']));
    let padded = format!(" {text} ");
    assert_eq!(text.parse::<Moment>().is_ok(), padded.parse::<Moment>().is_ok());
});
