//! Any request: it is refused, or it means what its usual spelling does and gets a readable reply.

#![no_main]

use arm_report::serve::stat::Requests;
use arm_report::serve::stat::reply::{self, Order, Reply};
use arm_report::serve::stat::request::{Request, final_silence};

libfuzzer_sys::fuzz_target!(|received: &[u8]| {
    assert_eq!(final_silence(received).is_none(), received.is_empty());
    for received in [received, &[b"version=", received].concat()] {
        let Ok(request) = Request::parse(received) else { continue };
        assert_eq!(Request::parse(request.to_string().as_bytes()), Ok(request));
        let line = reply::write(request, &Requests::default(), Order::WaitFirst);
        let reply = Reply::parse(line.as_bytes(), request.version, Order::WaitFirst).unwrap();
        assert_eq!(reply.entries.len(), request.version.procedures().count());
    }
});
