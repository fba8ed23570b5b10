//! What the preload says through `raw`: lasting classes, blind spots, rules for labels, and
//! children that are recorded after the fact.

use std::fs;

use arm_core::raw::{self, Attribute, LabelRules, Parent, Start};
use arm_core::{Status, spool};
use arm_log::Body;

use crate::child::{die, hold_writes, in_child, records};

const MS: u64 = 1_000_000;

fn blind_spots(log: &str) -> Vec<&str> {
    let lines = log.lines().filter(|line| line.starts_with("blind "));
    lines.map(|line| line.splitn(5, ' ').last().unwrap()).collect()
}

fn application() -> u32 {
    raw::init(b"test", b"").unwrap()
}

fn start(class: u32, parent: Parent, at_ns: u64) -> raw::Handle {
    raw::start_with(class, &Start { parent, at_ns: Some(at_ns), ..Start::default() })
}

#[test]
fn a_blind_spot_is_written_once_with_no_transaction_and_their_number_is_bounded() {
    let outcome = in_child(|| {
        raw::blind_spot("said \"early\"\n");
        application();
        (0..200).for_each(|at| raw::blind_spot(&format!("{}{}", at / 2, "é".repeat(500))));
    });
    let spots = blind_spots(&outcome.log);
    assert_eq!(spots[0], r#""said \"early\"\x0a""#);
    assert_eq!(spots[1..3], [0, 1].map(|at| format!("\"{at}{}\"", "é".repeat(127))));
    assert_eq!(spots[32..], ["\"more than is listed here\""]);
}

#[test]
fn a_child_that_only_meets_its_parents_blind_spot_says_so_in_a_new_file() {
    let outcome = in_child(|| {
        hold_writes().install().unwrap();
        raw::blind_spot("QUIC");
        assert!(arm_core::flush());
        fs::rename("arm.log", "arm.log.1").unwrap();
        // SAFETY: the child only records and exits.
        let child = unsafe { libc::fork() };
        if child == 0 {
            raw::blind_spot("QUIC");
            std::process::exit(0);
        }
        // SAFETY: a null status is allowed.
        unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) };
        die();
    });
    assert_eq!(blind_spots(&fs::read_to_string(outcome.path("arm.log.1")).unwrap()), ["\"QUIC\""]);
    assert_eq!(blind_spots(&outcome.log), ["\"QUIC\""]);
}

#[test]
fn a_rotated_log_and_a_spool_repeat_all_that_was_declared() {
    let outcome = in_child(|| {
        raw::label_rules(LabelRules { kept_only: &[], caseless: &["share"] });
        hold_writes().spool("spool").install().unwrap();
        let notify = raw::lasting_class(application(), b"notify", b"").unwrap();
        raw::blind_spot("QUIC");
        assert!(arm_core::flush());
        fs::rename("arm.log", "arm.log.1").unwrap();
        raw::start(notify);
        assert!(arm_core::flush());
        die();
    });
    let file = fs::read_dir(outcome.path("spool")).unwrap().next().unwrap().unwrap();
    let (bytes, mut recovered) = (fs::File::open(file.path()).unwrap(), Vec::new());
    spool::recover(&spool::read(&bytes).unwrap(), &mut |it| recovered.extend(it)).unwrap();
    for log in [&outcome.log, str::from_utf8(&recovered).unwrap()] {
        assert_eq!(blind_spots(log), ["\"QUIC\""]);
        assert!(log.contains(" caseless=\"share\"\n") && log.contains("\"\" lasting=1\n"), "{log}");
    }
}

#[test]
fn thinning_keeps_a_lasting_class_only_by_its_name_and_sums_no_request_ids() {
    let outcome = in_child(|| {
        raw::label_rules(LabelRules { kept_only: &["xid"], caseless: &[] });
        hold_writes().slow("lock=10ms,n*=10ms,*=10ms").install().unwrap();
        let began_ns = raw::monotonic_ns() - 100 * MS;
        for name in [&b"notify"[..], b"lock"] {
            let class = raw::lasting_class(application(), name, b"").unwrap();
            for xid in [b"0x1", b"0x2"] {
                let handle = start(class, Parent::Root, began_ns);
                raw::stop_with(handle, Status::Good, None, &[Attribute::Label(b"xid", xid)]);
            }
        }
    });
    let stops = Vec::from_iter(outcome.story().into_iter().filter(|it| it.starts_with("stop")));
    assert_eq!(stops, ["stop 3 0 xid=\"0x1\"", "stop 4 0 xid=\"0x2\""]);
    let totals = records(&outcome.log).filter_map(|record| match record.body {
        Body::Totals(text) => text.decode().map(|it| (it.path, it.tally.count, it.attrs.count())),
        _ => None,
    });
    assert_eq!(Vec::from_iter(totals), [(vec![1], 2, 0)]);
    assert!(outcome.log.contains(" thinned=1 kept_only=\"xid\"\n"));
}

/// ```text
/// request 0..100  |==========|
/// disk   50..80   |     ===  |
/// disk   10..60   | =====    |  self time = 30
/// ```
#[test]
fn children_recorded_after_the_fact_lower_the_self_time_whether_folded_or_written_early() {
    let outcome = in_child(|| {
        hold_writes().slow("1h").install().unwrap();
        let [request, disk] =
            [&b"request"[..], b"disk"].map(|it| raw::class(application(), it, b"").unwrap());
        let began_ns = raw::monotonic_ns() - 100 * MS;
        for is_written_early in [false, true] {
            let parent = start(request, Parent::Root, began_ns);
            assert!(!is_written_early || arm_core::flush());
            for ms in [50..80, 10..60] {
                let child = start(disk, Parent::Open(parent), began_ns + ms.start * MS);
                raw::stop_with(child, Status::Good, Some(began_ns + ms.end * MS), &[]);
            }
            raw::stop_with(parent, Status::Good, Some(began_ns + 100 * MS), &[]);
        }
    });
    let self_times = records(&outcome.log).filter_map(|record| match record.body {
        Body::Totals(text) => text.decode().filter(|it| it.path == [1]).map(|it| it.tally.self_ns),
        Body::Stop { self_ns, .. } => self_ns,
        _ => None,
    });
    assert_eq!(Vec::from_iter(self_times), [30 * MS; 2], "{}", outcome.log);
}
