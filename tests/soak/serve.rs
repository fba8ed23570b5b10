//! An hour of a busy smbd's log, replayed into `arm-report serve --metrics` as fast as that reads
//! it. It passes when every transaction is counted, and memory stays flat.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::Write as _;
use std::time::{Instant, SystemTime};
use std::{env, mem};

use arm_tests::{Metrics, Scratch, release, wait_until};

const DEFAULT_MINUTES: u64 = 60;
const SECOND_NS: u64 = 1_000_000_000;
const SCRAPE_SECONDS: u64 = 15;
const RUNS_PER_SECOND: u64 = 10;
const REQUESTS_PER_RUN: u64 = 100;

const LOG_BYTES: u64 = 16 << 20;
const KEPT_LOGS: u32 = 5;
const ALLOWED_GROWTH_KB: u64 = 4096;

const COUNT: &str = "arm_transaction_duration_seconds_count";

/// The pid, and the run, of a connection that lasts throughout.
const LASTING: u64 = 1;

struct Replay {
    text: String,
    /// The wall clock at time 0.
    epoch_ns: u64,
    now_ns: u64,
    runs: u64,
    lasting_numbers: u64,
    stopped: u64,
}

impl Replay {
    fn record(&mut self, kind: &str, pid: u64, rest: std::fmt::Arguments<'_>) {
        self.now_ns += 1000;
        writeln!(self.text, "{kind} {pid} {pid} {} {rest}", self.now_ns).unwrap();
    }

    fn define(&mut self, pid: u64) {
        let unix_ns = self.epoch_ns + self.now_ns + 1000;
        self.record("process", pid, format_args!("1 {pid:016x} {unix_ns} \"fs1\" \"smbd\""));
        self.record("init", pid, format_args!("1 \"smbd\" \"\""));
        for (class, name) in (1..).zip(["disk_read", "smb2.read", "smb2.create", "smb2.close"]) {
            self.record("getid", pid, format_args!("{class} 1 \"{name}\" \"\""));
        }
    }

    /// Requests of a user who is never seen again, each with one child, numbered after `last`.
    fn requests(&mut self, pid: u64, last: u64) {
        let user = self.runs;
        for request in 0..REQUESTS_PER_RUN {
            let (outer, inner, class) =
                (last + 2 * request + 1, last + 2 * request + 2, 2 + request % 3);
            self.record("start", pid, format_args!("{outer} {class} user=\"user{user}\""));
            self.record("start", pid, format_args!("{inner} 1"));
            self.record("stop", pid, format_args!("{inner} 0 bytes=4096"));
            self.record("stop", pid, format_args!("{outer} 0"));
            self.stopped += 2;
        }
    }

    /// One connection's process. One in 20 forgets a stop, and one in 300 is killed after that.
    fn short_run(&mut self) {
        self.runs += 1;
        let pid = LASTING + self.runs;
        self.define(pid);
        if self.runs.is_multiple_of(20) {
            self.record("start", pid, format_args!("1 2 user=\"forgetful{pid}\""));
        }
        self.requests(pid, 1);
        if !self.runs.is_multiple_of(300) {
            self.record("exit", pid, format_args!(""));
        }
    }

    /// All that the lasting connection does is inside a start whose stop is forgotten.
    fn second(&mut self, second: u64) {
        self.now_ns = second * SECOND_NS;
        self.define(LASTING);
        if second == 0 {
            self.record("start", LASTING, format_args!("1 2"));
        }
        self.requests(LASTING, self.lasting_numbers);
        self.lasting_numbers += 2 * REQUESTS_PER_RUN;
        (0..RUNS_PER_SECOND).for_each(|_| self.short_run());
    }
}

/// Appends `text` to the log. True if that had to be rotated first.
fn append(scratch: &Scratch, text: &str) -> bool {
    let log = scratch.path("arm.log");
    let is_full = fs::metadata(&log).is_ok_and(|file| file.len() >= LOG_BYTES);
    if is_full {
        let numbered = |number: u32| log.with_added_extension(number.to_string());
        for number in (1..KEPT_LOGS).rev().filter(|&number| numbered(number).exists()) {
            fs::rename(numbered(number), numbered(number + 1)).unwrap();
        }
        fs::rename(&log, numbered(1)).unwrap();
    }
    File::options()
        .append(true)
        .create(true)
        .open(log)
        .unwrap()
        .write_all(text.as_bytes())
        .unwrap();
    is_full
}

/// The most that it has ever had resident.
fn peak_kb(pid: u32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let mut words = status.split_whitespace().skip_while(|&word| word != "VmHWM:");
    words.nth(1).unwrap().parse().unwrap()
}

fn main() {
    let argument = env::args().skip(1).find(|argument| argument != "--bench");
    let minutes = argument.map_or(DEFAULT_MINUTES, |text| text.parse().expect("MINUTES"));
    assert!(minutes >= 30, "MINUTES must be at least 30, for the first half to reach the level");
    let seconds = minutes * 60;

    // The usual temporary folder may be memory.
    let scratch = Scratch::inside(&release(""));
    let metrics = Metrics::start(&scratch, &[".", "--by", "user", "--strict"]);
    let epoch_ns =
        SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64 - seconds * SECOND_NS;
    let text = String::new();
    let mut replay = Replay { text, epoch_ns, now_ns: 0, runs: 0, lasting_numbers: 1, stopped: 0 };
    let (began, mut rotations, mut peaks_kb) = (Instant::now(), 0, Vec::new());
    for first in (0..seconds).step_by(SCRAPE_SECONDS as usize) {
        (first..first + SCRAPE_SECONDS).for_each(|second| replay.second(second));
        rotations += u64::from(append(&scratch, &mem::take(&mut replay.text)));
        assert_eq!(metrics.totals(["arm_log_gaps_total"]), [0]);
        peaks_kb.push(peak_kb(metrics.server.pid()));
    }
    wait_until("all is counted", || metrics.totals([COUNT])[0] >= replay.stopped);
    let [counted, unfinished, open] =
        metrics.totals([COUNT, "arm_transactions_unfinished_total", "arm_transactions_in_flight"]);
    let (early_kb, late_kb) = (peaks_kb[peaks_kb.len() / 2], peak_kb(metrics.server.pid()));

    println!("replayed    {minutes} minutes in {} s", began.elapsed().as_secs());
    println!(
        "counted     {counted} from {} processes, through {rotations} rotations",
        replay.runs + 1
    );
    println!("forgotten   {unfinished} unfinished, {open} in flight");
    println!("memory      a peak of {early_kb} kB at half time, and of {late_kb} kB at the end");

    assert_eq!(counted, replay.stopped, "counted");
    assert_eq!(unfinished + open, replay.runs / 20 + 1, "forgotten stops");
    assert!(late_kb <= early_kb + ALLOWED_GROWTH_KB, "memory grew: {peaks_kb:?}");
    println!("passed");
}
