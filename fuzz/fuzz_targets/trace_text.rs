//! Any bytes as the text of a kernel trace: whatever is paired must be a well-formed log.

#![no_main]

use std::collections::HashSet;
use std::io;

use arm_log::{Body, parse_line};
use arm_nfstrace::pairing::{ClockPair, Options, Pairing, Selection};
use arm_nfstrace::text::{self, Survey};

libfuzzer_sys::fuzz_target!(|trace: &[u8]| {
    let Ok(survey) = Survey::of(trace, io::sink()) else { return };
    let slow = "1ms".parse().ok().filter(|_| trace.len() % 2 == 1);
    let clocks = ClockPair { trace_ns: survey.last_ns.unwrap_or(0), unix_ns: 1 << 60 };
    let options = Options {
        selection: Selection::default(),
        slow,
        names_on_kept_trees_only: false,
        host: "h".into(),
        clocks,
    };
    let mut log = Vec::new();
    let mut pairing = Pairing::new(options, &mut log);
    let is_live = trace.len() % 4 > 1;
    let take = |event: &arm_nfstrace::event::Event<'_>| {
        if is_live {
            pairing.tick(event.time_ns)?;
        }
        pairing.push(event)
    };
    text::read(trace, &survey, take, |_, _| {}).unwrap();
    pairing.finish().unwrap();

    let mut open = HashSet::new();
    for line in log.split(|&byte| byte == b'\n') {
        match parse_line(line).unwrap().map(|record| record.body) {
            Some(Body::Start { number, .. }) => assert!(open.insert(number)),
            Some(Body::Stop { number, .. } | Body::Discard { number }) => {
                assert!(open.remove(&number));
            }
            _ => {}
        }
    }
});
