//! Any bytes as a `traceparent` header or as the label `arm.trace`: what is accepted keeps its ids.

#![no_main]

use arm_log::RunId;
use arm_log::trace::{Header, Membership};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(membership) = Membership::parse(bytes) {
        assert!(bytes.starts_with(&membership.text()));
    }
    let incoming = Header::parse(bytes);
    if let Some(header) = incoming {
        assert_eq!(header.text()[2..53], bytes.trim_ascii()[2..53]);
    }
    let (membership, outgoing) = Membership::of(RunId(1), 1, incoming);
    assert_eq!(Header::parse(&outgoing.text()), Some(outgoing));
    assert_eq!(Membership::parse(&membership.text()), Some(membership));
});
