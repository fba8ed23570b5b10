//! What `top` draws.

use std::fs::File;
use std::process::Command;

use arm_read::input::follow::{Begin, Progress};
use arm_report::selection::Selection;
use arm_report::top::{Monitor, Reaction, Screen};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::KeyCode;
use tempfile::NamedTempFile;

use super::{MS, append, at, header, start, stop};

/// Ten seconds in which ann reads often and bob slowly, and then one read that hangs.
fn busy_log() -> String {
    let read = |n: u64| match n % 10 {
        0 => start(n * 100, n + 1, "1 user=\"bob\"") + &stop(n * 100 + 50, n + 1, "2"),
        _ => start(n * 100, n + 1, "1 user=\"ann\"") + &stop(n * 100 + 1, n + 1, "0 bytes=1000"),
    };
    header(1) + &(0..100).map(read).collect::<String>() + &start(9950, 200, "1 user=\"bob\"")
}

struct Top {
    _log: NamedTempFile,
    monitor: Monitor,
    screen: Screen,
    now_ns: i64,
}

impl Top {
    fn new(text: &str, selection: &Selection, now_ms: u64) -> Self {
        let (log, now_ns) = (NamedTempFile::new().unwrap(), at(now_ms));
        append(&log, text);
        let logs = [log.path().into()];
        let mut monitor =
            Monitor::new(&logs, Begin::AtStart, Default::default(), selection, now_ns).unwrap();
        while monitor.poll(now_ns).unwrap() == Progress::Behind {}
        Self { _log: log, monitor, screen: Screen::default(), now_ns }
    }

    fn press(&mut self, key: KeyCode) -> Reaction {
        let reaction = self.screen.press(key.into(), &self.monitor.snapshot(self.now_ns).unwrap());
        if let Reaction::Group(keys) = &reaction {
            self.monitor.group_by(keys.clone());
        }
        reaction
    }

    /// The frame's lines, with one space for each run of them.
    fn frame(&mut self, width: u16, height: u16) -> Vec<String> {
        let snapshot = self.monitor.snapshot(self.now_ns).unwrap();
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| self.screen.draw(&snapshot, frame)).unwrap();
        let buffer = terminal.backend().buffer();
        let line = |y| (0..width).map(|x| buffer[(x, y)].symbol()).collect::<String>();
        (0..height).map(|y| Vec::from_iter(line(y).split_whitespace()).join(" ")).collect()
    }
}

#[test]
fn a_live_log_shows_rates_percentiles_and_what_is_in_flight() {
    let frame = Top::new(&busy_log(), &Selection::default(), 10_000).frame(120, 16);
    assert!(frame[0].starts_with("live: the 10.0 s up to "), "{frame:#?}");
    assert_eq!(
        frame[2..7],
        [
            "transaction ▼busy per s bytes/s failed p50 p90 p99 max open rate",
            "read 0.059 10.0 9.00 kB 10 1.00 ms 1.00 ms 50.0 ms 50.0 ms 1 ██",
            "",
            "1 in flight for process labels",
            "read 50.0 ms fs1:1 user=bob",
        ]
    );
}

#[test]
fn keys_group_sort_scroll_pause_and_quit() {
    let mut top = Top::new(&busy_log(), &Selection::default(), 10_000);
    assert_eq!(top.press(KeyCode::Char('g')), Reaction::Group(vec!["user".into()]));
    assert!(top.frame(120, 16)[3].starts_with("read bob 0.050 1.00 - 10 "));
    top.press(KeyCode::Right);
    assert!(top.frame(120, 4)[2].starts_with("read ann 0.009 9.00 9.00 kB 0 "));
    top.press(KeyCode::End);
    top.press(KeyCode::Char(' '));
    let frame = top.frame(120, 4);
    assert!(frame[0].starts_with("PAUSED") && frame[2].starts_with("read bob"), "{frame:#?}");
    assert!(frame[3].starts_with("[figures 2-2/2]"), "{frame:#?}");
    top.press(KeyCode::Char('?'));
    assert_eq!(top.frame(80, 24)[0], "q quit");
    assert_eq!([KeyCode::Esc; 2].map(|key| top.press(key)), [Reaction::Draw, Reaction::Quit]);
}

#[test]
fn an_old_log_shows_its_last_minute_and_doubts_what_is_in_flight() {
    let frame = Top::new(&busy_log(), &Selection::default(), 7_210_000).frame(120, 16);
    assert!(frame[0].starts_with("not growing for 2.00 h: the 9.95 s up to "), "{frame:#?}");
    assert!(frame[3].starts_with("read 0.059 10.1 "), "{frame:#?}");
    assert_eq!(frame[6], "read 2.00 h fs1:1 2.00 h: killed? user=bob");
}

#[test]
fn filters_hold_for_both_panes_and_an_unknown_name_is_noted() {
    let conditions = vec!["user=ann".parse().unwrap()];
    let globs = vec!["r*".into(), "raed".into()];
    let selection = Selection { conditions, globs, ..Selection::default() };
    let frame = Top::new(&busy_log(), &selection, 10_000).frame(120, 16);
    assert!(frame[3].starts_with("read 0.009 9.00 "), "{frame:#?}");
    assert_eq!(frame[5], "Nothing is in flight.");
    assert!(frame[14].starts_with("So far no transaction is called \"raed\""), "{frame:#?}");
}

#[test]
fn thinned_totals_give_the_rate_of_whole_intervals() {
    let bucket = arm_log::histogram::bucket_of(MS);
    let (last, total) = (9990 * MS, 500 * MS);
    let totals =
        format!("totals 1 1 {last} 0 {last} 1 500 0 0 {total} {total} {MS} {MS} {bucket}:500\n");
    let log = header(1).replace("\"smbd\"", "\"smbd\" thinned=1") + &totals;
    let frame = Top::new(&log, &Selection::default(), 18_000).frame(120, 16);
    assert!(frame[3].starts_with("read 0.050 50.0 0 1.00 ms "), "{frame:#?}");
}

#[test]
fn names_stay_text_at_every_size() {
    let log = busy_log().replace("\"read\"", "\"\\x1b[2J読む\"").replace("bob", "b\\x07\\x0ab");
    let mut top = Top::new(&(log + "lost 1 1 0 7\nstop 1 \x1b\n"), &Selection::default(), 10_000);
    top.press(KeyCode::Char('g'));
    let frame = top.frame(120, 24).join("\n");
    for wanted in ["\\x1b[2J読", "user=b\\x07\\x0ab", "7 transactions lost", "1 line skipped"] {
        assert!(frame.contains(wanted), "{frame}");
    }
    for (width, height) in [0, 1, 7, 30].into_iter().flat_map(|w| (0..16).map(move |h| (w, h))) {
        top.press(KeyCode::Tab);
        top.press(KeyCode::PageDown);
        assert!(!top.frame(width, height).concat().contains(char::is_control));
    }
}

#[test]
fn with_no_terminal_one_plain_frame_is_printed() {
    let log = NamedTempFile::new().unwrap();
    append(&log, busy_log().replace("1798195200", "1598195200"));
    for path in [log.path().to_str().unwrap(), "-"] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_arm-report"));
        command.args(["top", path, "--by", "user"]).stdin(File::open(&log).unwrap());
        let output = command.output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success() && !text.contains('\x1b'));
        assert!(text.contains("read         ann    0.009    9.05"), "{text}");
    }
}

#[test]
fn what_is_open_by_design_is_counted_but_crowds_out_no_hang() {
    let log = header(1).replace("\"session\" \"\"", "\"session\" \"\" lasting=1")
        + &String::from_iter((1..=1500).map(|number| start(0, number, "2 parent=none")))
        + &start(50, 2000, "1 parent=none");
    let mut top = Top::new(&log, &Selection::default(), 5000);
    let frame = top.frame(120, 30).join("\n");
    assert!(frame.contains("1 in flight for process\nread 4.95 s"), "{frame}");
    assert!(frame.contains("1,500 transactions open by design"), "{frame}");
}
