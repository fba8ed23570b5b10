//! A file server's log, the same on every run, whose true totals are known.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use arm_log::write::write_record;
use arm_log::{Attrs, Body, Parent, Record, RunId, Status, Text};

/// The count and total nanoseconds of each class, by name.
pub type Totals = BTreeMap<String, (u64, u64)>;

/// A request, and then the steps inside it.
const CLASSES: [&str; 5] = ["e2e_read", "open_file", "disk_read", "send_data", "client_ack"];
const PROCESSES: u32 = 4;
const THREADS: u32 = 4;
const REQUESTS_IN_A_WRITE: u32 = 200;

/// Writes at least `lines` lines.
pub fn write(path: &Path, lines: u64) -> Totals {
    let mut file = File::create(path).unwrap();
    let mut log = SampleLog { time_ns: 8_123_000_000_000, random: 1, ..SampleLog::default() };
    let pids = (0..PROCESSES).map(|index| 4700 + 10 * index);
    pids.clone().for_each(|pid| log.define(pid));
    for pid in pids.clone().cycle() {
        log.begin_write(pid);
        (0..REQUESTS_IN_A_WRITE).for_each(|index| log.request(pid + index % THREADS));
        file.write_all(&log.text).unwrap();
        log.text.clear();
        if log.lines >= lines {
            break;
        }
    }
    for pid in pids {
        log.begin_write(pid);
        log.push(Body::Exit);
    }
    file.write_all(&log.text).unwrap();
    CLASSES.map(String::from).into_iter().zip(log.totals).collect()
}

#[derive(Default)]
struct SampleLog {
    text: Vec<u8>,
    lines: u64,
    pid: u32,
    thread: u32,
    time_ns: u64,
    random: u64,
    transactions: u64,
    totals: [(u64, u64); CLASSES.len()],
}

impl SampleLog {
    fn push(&mut self, body: Body<'_>) {
        let record = Record { pid: self.pid, thread: self.thread, time_ns: self.time_ns, body };
        write_record(&record, &mut self.text);
        self.lines += 1;
    }

    fn begin_write(&mut self, pid: u32) {
        (self.pid, self.thread) = (pid, pid);
        self.push(Body::Process {
            run: RunId(pid.into()),
            unix_ns: 1_798_000_000_000_000_000 + self.time_ns,
            host: text("fs1"),
            program: text("file_server"),
            interval_ns: None,
            attrs: Default::default(),
        });
    }

    fn define(&mut self, pid: u32) {
        self.begin_write(pid);
        self.push(Body::Init { application: 1, name: text("file server"), user: text("") });
        for (class, name) in (1..).zip(CLASSES) {
            let (name, detail) = (text(name), text(""));
            self.push(Body::GetId { class, application: 1, name, detail, lasting: false });
        }
    }

    fn request(&mut self, thread: u32) {
        self.thread = thread;
        self.transaction(0, |log| {
            (1..CLASSES.len()).for_each(|step| log.transaction(step, |_| ()))
        });
    }

    fn transaction(&mut self, index: usize, inside: impl FnOnce(&mut Self)) {
        self.transactions += 1;
        let (number, class, attrs) = (self.transactions, index as u32 + 1, Attrs::default());
        let start_ns = self.let_time_pass();
        self.push(Body::Start {
            number,
            class,
            parent: Parent::Inferred,
            link: false,
            backdated: false,
            attrs,
        });
        inside(self);
        let duration_ns = self.let_time_pass() - start_ns;
        self.push(Body::Stop { number, status: Status::Good, self_ns: None, attrs });
        self.totals[index].0 += 1;
        self.totals[index].1 += duration_ns;
    }

    /// Up to half a millisecond, spread over several orders of magnitude.
    fn let_time_pass(&mut self) -> u64 {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        self.time_ns += 100 + ((self.random >> 45) >> ((self.random >> 32) % 12));
        self.time_ns
    }
}

fn text(plain: &str) -> Text<'_> {
    Text::from_escaped(plain.as_bytes())
}
