//! Provisional roots, and what is open.

use arm_read::catalog::Catalog;
use arm_read::input::read_bytes;
use arm_read::pairing::{Options, Pairing};
use arm_read::stream::{Item, Measure, View};

use super::{MS, at, header, reads, start, stop};

/// `path labels self_ms`, or `open` for the last.
#[derive(Default)]
struct Seen(Vec<String>);

impl View for Seen {
    fn wants_labels(&self) -> bool {
        true
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        let labels: Vec<&str> = item.labels.as_slice().iter().map(|label| &*label.1).collect();
        let time = match item.measure {
            Measure::Finished(finished) => (finished.self_ns / MS).to_string(),
            _ => "open".to_owned(),
        };
        self.0.push(format!("{} {} {time}", catalog.path_text(item.path), labels.join(",")));
        Ok(())
    }
}

fn feed(pairing: &mut Pairing<Seen>, lines: &[String]) {
    let outcome = read_bytes((header(1) + &lines.concat()).as_bytes(), pairing).unwrap();
    assert_eq!(outcome.skipped_lines, 0);
}

fn sweep(pairing: &mut Pairing<Seen>, ms: u64) -> Vec<String> {
    pairing.sweep(at(ms)).unwrap();
    std::mem::take(&mut pairing.so_far().0.0)
}

fn open(pairing: &mut Pairing<Seen>) -> Vec<String> {
    let mut seen = Seen::default();
    pairing.list_open(&mut seen).unwrap();
    seen.0.sort();
    seen.0
}

#[test]
fn children_of_a_long_parent_come_once_with_its_labels_and_still_cover_it() {
    for (child, memory_bytes) in [("1", 1 << 20), ("1 parent=1", 1 << 20), ("1", 0)] {
        let mut pairing = Pairing::new(Options { memory_bytes, roots: vec![] }, Seen::default());
        let pair = |ms, number| start(ms, number, child) + &stop(ms + 10, number, "0");
        feed(&mut pairing, &[start(0, 1, "2 user=\"ann\""), pair(10, 2), pair(20, 3), pair(30, 4)]);
        assert_eq!(sweep(&mut pairing, 1000), [""; 0]);
        assert_eq!(sweep(&mut pairing, 3000), ["read ann 10"; 3]);
        feed(&mut pairing, &[pair(3000, 5), stop(4000, 1, "0")]);
        assert_eq!(pairing.finish().unwrap().view.0, ["session ann 3960", "session;read ann 10"]);
    }
}

#[test]
fn giving_up_self_times_drops_the_intervals_and_nothing_else() {
    let mut pairing = Pairing::new(Options::default(), Seen::default());
    feed(&mut pairing, &[start(0, 1, "2 user=\"ann\""), reads(2..5)]);
    pairing.give_up_self_times();
    feed(&mut pairing, &[stop(1000, 1, "0")]);
    let read = "session;read ann 1";
    assert_eq!(pairing.finish().unwrap().view.0, ["session ann 1000", read, read, read]);
}

#[test]
fn linked_trees_and_orphans_wait_for_one_sweep() {
    let mut pairing = Pairing::new(Options::default(), Seen::default());
    let orphan = start(5, 2, "1 parent=00000000000000ff:1") + &stop(7, 2, "0");
    feed(&mut pairing, &[start(0, 1, "2 link=1"), stop(1, 1, "0"), orphan]);
    assert_eq!(sweep(&mut pairing, 1000), [""; 0]);
    assert_eq!(sweep(&mut pairing, 2000), ["session  1", "read  2"]);
    assert_eq!(pairing.finish().unwrap().view.0, [""; 0]);
}

#[test]
fn what_is_open_inherits_unless_it_has_no_parent() {
    let mut pairing = Pairing::new(Options::default(), Seen::default());
    let starts = [start(0, 1, "2 user=\"ann\""), start(1, 2, "1 share=\"s\"")];
    feed(&mut pairing, &[starts.concat(), start(2, 3, "1 parent=none")]);
    assert_eq!(open(&mut pairing), ["read  open", "read ann,s open", "session ann open"]);
    feed(&mut pairing, &["exit 1 1 5000000\n".into()]);
    assert_eq!(open(&mut pairing), [""; 0]);
}

#[test]
fn a_killed_run_is_let_go_after_a_day_and_may_still_go_on() {
    const DAY_MS: u64 = 86_400_000;
    let mut pairing = Pairing::new(Options::default(), Seen::default());
    feed(&mut pairing, &[start(0, 1, "2")]);
    assert_eq!(sweep(&mut pairing, 2 * DAY_MS), [""; 0], "an old log keeps what it had open");
    feed(&mut pairing, &[header(2), format!("exit 2 2 {}\n", (DAY_MS + 1) * MS)]);
    assert_eq!(sweep(&mut pairing, 2 * DAY_MS), ["session  open"]);
    assert_eq!(open(&mut pairing), [""; 0]);
    feed(&mut pairing, &[reads(2..3)]);
    assert_eq!(sweep(&mut pairing, 2 * DAY_MS), ["read  1"]);
}

#[test]
fn a_run_that_writes_its_totals_daily_is_let_go_after_two_days() {
    const DAY_MS: u64 = 86_400_000;
    let mut pairing = Pairing::new(Options::default(), Seen::default());
    let daily = header(1).replace("\"smbd\"", "\"smbd\" thinned=1 interval=86400s");
    feed(&mut pairing, &[daily, start(0, 1, "2")]);
    for (ms, expected) in [(DAY_MS + 1, &[][..]), (2 * DAY_MS, &["session  open"])] {
        let other = header(2) + &format!("end 2 2 {} 1\n", ms * MS);
        read_bytes(other.as_bytes(), &mut pairing).unwrap();
        assert_eq!(sweep(&mut pairing, ms), expected);
    }
}
