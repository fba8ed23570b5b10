//! Any request gets a whole HTTP reply, and any log gives each series once, on a line of its own.

#![no_main]

use std::collections::HashSet;

use arm_read::input::read_bytes;
use arm_read::pairing::{Options, Pairing};
use arm_report::serve::Figures;
use arm_report::serve::listener::Protocol;
use arm_report::serve::metrics::Metrics;
use arm_report::serve::metrics::http::Http;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let metrics = Metrics::new(&["user".into(), "le".into()], 3).unwrap();
    let figures = Figures { metrics: Some(metrics), ..Figures::default() };
    let _ = Http::default().final_silence(input);
    assert!(Http::default().reply(input, Some(&figures)).head.starts_with("HTTP/1.1 "));

    let mut pairing = Pairing::new(Options::default(), figures);
    let _ = read_bytes(input, &mut pairing);
    let page = pairing.finish().unwrap().view.metrics.unwrap().to_string();
    let mut seen = HashSet::new();
    for line in page.lines().filter(|line| !line.starts_with("# ")) {
        let (series, value) = line.rsplit_once(' ').unwrap();
        assert!(series.starts_with("arm_") && seen.insert(series), "{line}");
        assert!(value.parse::<f64>().is_ok(), "{line}");
    }
});
