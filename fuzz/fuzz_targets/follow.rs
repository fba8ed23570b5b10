//! Any bytes as a log that grows in two steps, through following, live pairing and `top`.

#![no_main]

use std::io::Write;

use arm_read::input::follow::{Begin, Progress};
use arm_report::top::{Monitor, Screen};

const NOW_NS: i64 = 1_798_195_200_000_000_000;

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let (logs, options, selection) = ([file.path().into()], Default::default(), Default::default());
    let mut monitor = Monitor::new(&logs, Begin::AtStart, options, &selection, NOW_NS).unwrap();
    monitor.group_by(vec!["user".into()]);
    for part in log.chunks(log.len() / 2 + 1) {
        file.write_all(part).unwrap();
        while let Ok(Progress::Behind) = monitor.poll(NOW_NS) {}
        monitor.stop_waiting(NOW_NS).unwrap();
        let frame = Screen::default().plain(&monitor.snapshot(NOW_NS).unwrap());
        assert!(!frame.contains(|it: char| it.is_control() && it != '\n'));
    }
});
