//! Any reply: it is refused, or the old server's padding changes none of its figures.

#![no_main]

use arm_report::serve::stat::Version;
use arm_report::serve::stat::reply::{Order, Reply};

libfuzzer_sys::fuzz_target!(|received: &[u8]| {
    let parse = |received: &[u8]| Reply::parse(received, Version::Four, Order::ProcessFirst);
    for received in [received, &[b"_null_ 1 ", received, b"\n"].concat()] {
        let Ok(reply) = parse(received) else { continue };
        assert!(reply.entries.iter().all(|entry| entry.process_ns >= 0));
        assert_eq!(parse(&[received, &[0; 3]].concat()).unwrap().entries, reply.entries);
    }
});
