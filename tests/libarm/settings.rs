//! The environment variables, and bad values of them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::thread::sleep;
use std::time::Duration;

use arm_tests::{Launch, Log, Output, Scratch};

use crate::assert_one_warning;
use crate::fifo::StalledLog;

/// Records ten pairs, which must all succeed.
fn record_with(scratch: &Scratch, settings: &[(&str, &str)]) -> Output {
    let mut host = scratch.host("puppet").envs(settings.iter().copied()).launch();
    assert_eq!(host.ask("pairs 10"), 10, "{settings:?}");
    host.succeed()
}

#[test]
fn the_default_log_is_private_and_appended_to() {
    let scratch = Scratch::default();
    record_with(&scratch, &[]);
    record_with(&scratch, &[]);
    assert_eq!(scratch.list(""), ["arm.log"]);
    assert_eq!(fs::metadata(scratch.path("arm.log")).unwrap().permissions().mode() & 0o777, 0o640);
    scratch.log().assert_complete(2);
}

#[test]
fn a_program_that_never_calls_the_library_makes_no_log() {
    let scratch = Scratch::default();
    scratch.host("puppet").succeed();
    assert_eq!(scratch.list(""), [""; 0]);
}

#[test]
fn the_log_name_takes_each_processs_pid_and_the_host() {
    let scratch = Scratch::default();
    let mut host = scratch.host("puppet").env("ARM_LOG", "%h-%p.log").launch();
    host.ask("pairs 3");
    host.ask("pairs_in_child 3");
    host.succeed();

    let hostname = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    assert_eq!(scratch.list("").len(), 2);
    for name in scratch.list("") {
        let log = Log::read(&[scratch.path(&name)]);
        assert_eq!(name, format!("{}-{}.log", hostname.trim(), log.only_run().pid));
        assert_eq!(log.count("work"), 3);
    }
}

#[test]
fn log_off_writes_nothing_and_calls_succeed() {
    let scratch = Scratch::default();
    assert_eq!(record_with(&scratch, &[("ARM_LOG", "off")]).stderr, "");
    assert_eq!(scratch.list(""), [""; 0]);
}

#[test]
fn the_buffer_size_bounds_memory_behind_a_stalled_writer() {
    for (size, size_kb) in [("2M", 2 << 10), ("16M", 16 << 10)] {
        let scratch = Scratch::default();
        let _fifo = StalledLog::new(&scratch);
        let mut host =
            scratch.host("puppet").env("ARM_LOG", "fifo").env("ARM_BUFFER", size).launch();
        let before_kb = host.ask("private_kb");
        host.ask("pairs 2000000");
        let extra_kb = host.ask("private_kb") - before_kb;
        assert!((size_kb / 2..size_kb + 2048).contains(&extra_kb), "{extra_kb} kB for {size}");
    }
}

#[test]
fn a_long_flush_interval_holds_records_back_but_not_the_exit() {
    let scratch = Scratch::default();
    let mut host = scratch.host("puppet").env("ARM_FLUSH", "600s").launch();
    // Registering may cause a write of its own.
    host.ask("pairs 0");
    sleep(Duration::from_millis(500));
    host.ask("pairs 1");
    sleep(Duration::from_millis(500));
    assert_eq!(scratch.log().count("work"), 0);
    assert_eq!(host.succeed().stderr, "");
    assert_eq!(scratch.log().count("work"), 1);
}

#[test]
fn a_bad_value_gives_one_line_and_the_default() {
    let bad_values: [(&str, &[&str]); 8] = [
        ("ARM_BUFFER", &["lots", "-1", "64Q", "99999999999999999999G", "1\n2"]),
        ("ARM_OVERFLOW", &["block", "1"]),
        ("ARM_FLUSH", &["soon", "-5ms", "100", "1e999s"]),
        ("ARM_SLOW", &["slow", "10", "work=", "work=5ms,*=fast"]),
        ("ARM_INTERVAL", &["often", "10", "0s", "25h", "never"]),
        ("ARM_FILE_NAMES", &["fast", "2"]),
        ("ARM_LOG_MAX", &["big", "-1M"]),
        ("ARM_LOG_KEEP", &["all", "-1", "1.5"]),
    ];
    for (name, values) in bad_values {
        for value in values {
            let scratch = Scratch::default();
            assert_one_warning(&record_with(&scratch, &[(name, value)]), name);
            let log = scratch.log();
            log.assert_complete(1);
            assert_eq!(log.count("work"), 10, "{name}={value}");
        }
    }
}

#[test]
fn a_spool_that_cannot_be_made_gives_one_line_and_loses_nothing() {
    let scratch = Scratch::default();
    let output = record_with(&scratch, &[("ARM_SPOOL", "/dev/null/spool")]);
    assert_one_warning(&output, "/dev/null/spool");
    assert_eq!(scratch.log().count("work"), 10);
}

#[test]
fn an_empty_value_is_the_default() {
    let names =
        ["LOG", "BUFFER", "OVERFLOW", "FLUSH", "SLOW", "INTERVAL", "LOG_MAX", "LOG_KEEP", "SPOOL"];
    for name in names {
        let scratch = Scratch::default();
        record_with(&scratch, &[(&format!("ARM_{name}"), "")]);
        assert_eq!(scratch.log().count("work"), 10, "ARM_{name}");
    }
}
