//! Any Ganesha configuration, and any access list: a fault is on one of its lines, and a list is
//! within its limit. No file is opened and no name is looked up.

#![no_main]

use arm_report::serve::access::entry::{ENTRIES, parse_list};
use arm_report::serve::endpoint::Endpoint;
use arm_report::serve::stat::config::syntax::parse;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for text in [text, &format!("STAT_EXPORTER {{ Access = {text} }}")] {
        if let Err(fault) = parse(text) {
            assert!((1..=text.split('\n').count()).contains(&fault.line));
        }
    }
    assert!(parse_list(text).map_or(0, |entries| entries.len()) <= ENTRIES);
    if let Ok(endpoint) = text.parse::<Endpoint>() {
        assert_ne!(endpoint.host.as_deref(), Some(""));
    }
});
