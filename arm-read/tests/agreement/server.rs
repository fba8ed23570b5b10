//! The rotated log of a made-up server, with every shape of tree, from a seed.

use std::fmt::Write;

use fastrand::Rng;

/// The wall clock at time 0.
pub const EPOCH_NS: i64 = 1_798_000_000_000_000_000;

const CLASSES: u64 = 6;
const USERS: [&str; 5] = ["ann", "bob", "zoë", r#"a \"b\" \x01"#, "a-name-that-is-rather-long"];

#[derive(Default)]
struct Process {
    pid: u64,
    run: u64,
    user: &'static str,
    is_thinned: bool,
    numbers: u64,
    /// The last file that has its definitions.
    file: Option<usize>,
    /// Each with its thread.
    long_running: Vec<(u64, u64)>,
}

pub struct Server {
    random: Rng,
    /// The oldest first.
    pub files: Vec<String>,
    pub now_ns: u64,
    process: Process,
    /// Run and number.
    linked: Option<(u64, u64)>,
    /// How many times rarer its unusual trees are than with some other seeds.
    calm: u32,
}

impl Server {
    pub fn run(seed: u64, files: usize, writes_in_a_file: usize) -> Self {
        let random = Rng::with_seed(seed);
        let ((process, linked), calm) = (Default::default(), if seed % 3 == 1 { 1 } else { 5 });
        let mut server =
            Self { random, files: Vec::new(), now_ns: 1_000_000_000, process, linked, calm };
        let mut processes: Vec<Process> = (0..=seed % 5).map(|at| server.fork(100 + at)).collect();
        for _ in 0..files {
            server.files.push(String::new());
            for _ in 0..writes_in_a_file {
                let at = server.random.usize(..processes.len());
                std::mem::swap(&mut server.process, &mut processes[at]);
                server.write();
                std::mem::swap(&mut server.process, &mut processes[at]);
            }
        }
        server
    }

    fn fork(&mut self, pid: u64) -> Process {
        let (run, user) = (self.random.u64(..), USERS[self.random.usize(..USERS.len())]);
        Process { pid, run, user, is_thinned: self.one_in(3), ..Process::default() }
    }

    fn one_in(&mut self, many: u32) -> bool {
        self.random.u32(..many) == 0
    }

    /// A case below `cases`. The first few are `unusual`.
    fn one_of(&mut self, cases: u32, unusual: u32) -> u32 {
        let least = if self.one_in(self.calm) { 0 } else { unusual };
        self.random.u32(least..cases)
    }

    fn line(&mut self, kind: &str, thread: u64, rest: impl AsRef<str>) {
        self.now_ns += self.random.u64(..100_000);
        let (pid, file) = (self.process.pid, self.files.last_mut().unwrap());
        let line = format!("{kind} {pid} {} {} {}", pid + thread, self.now_ns, rest.as_ref());
        writeln!(file, "{}", line.trim_end()).unwrap();
    }

    fn write(&mut self) {
        self.now_ns += self.random.u64(..20_000_000);
        let (Process { pid, run, is_thinned, .. }, now_ns) = (&self.process, self.now_ns);
        let (unix_ns, thinned) =
            (EPOCH_NS + now_ns as i64, if *is_thinned { " thinned=1" } else { "" });
        let line =
            format!("process {pid} {pid} {now_ns} 1 {run:016x} {unix_ns} \"h\" \"p\"{thinned}");
        writeln!(self.files.last_mut().unwrap(), "{line}").unwrap();
        if self.process.file.replace(self.files.len()) != Some(self.files.len()) {
            self.line("init", 0, r#"1 "app" """#);
            (1..=CLASSES)
                .for_each(|class| self.line("getid", 0, format!(r#"{class} 1 "c{class}" """#)));
        }
        for _ in 0..self.random.usize(1..8) {
            let thread = self.random.u64(..2);
            match self.one_of(60, 4) {
                0 => self.begin_or_end_long_one(thread),
                1 => self.overlapping_roots(thread),
                2 => self.linked_child(thread),
                3 => self.line("lost", 0, "2"),
                4..20 if self.process.is_thinned => self.totals(),
                4..40 => self.tree(thread, " parent=none backdated=yes", 0),
                _ => self.tree(thread, "", 0),
            }
        }
        if self.one_in(40) {
            if !self.one_in(4) {
                self.line("exit", 0, "");
            }
            self.process = self.fork(self.process.pid + 10);
        }
    }

    fn attributes(&mut self) -> String {
        let number = self.random.i64(-5..5000);
        match self.one_of(200, 2) {
            0 => format!(" rare_{}=1", number % 3 + 3),
            1 => r#" user=7 bytes="many" count=1"#.to_owned(),
            2..10 => format!(r#" a.key.that.is.rather.long={number} request="{number}""#),
            10..60 => {
                format!(r#" client="10.0.0.{}" user="{}""#, self.process.pid, self.process.user)
            }
            60..80 => format!(r#" wait_ns={number} share="s{}""#, number & 1),
            80..110 => format!(" bytes={number}"),
            _ => String::new(),
        }
    }

    fn start(&mut self, thread: u64, relations: &str) -> u64 {
        self.process.numbers += 1;
        let (number, class) = (self.process.numbers, self.random.u64(1..=CLASSES));
        let attributes = self.attributes();
        self.line("start", thread, format!("{number} {class}{relations}{attributes}"));
        number
    }

    fn stop(&mut self, thread: u64, number: u64) {
        let (status, attributes) = (self.random.u32(..4), self.attributes());
        match self.one_of(50, 2) {
            0 => self.line("discard", thread, number.to_string()),
            1 => self.line("stop", thread + 1, format!("{number} {status}")),
            2 => self.line("stop", thread, format!("{number} {status} self=70000ns{attributes}")),
            _ => self.line("stop", thread, format!("{number} {status}{attributes}")),
        }
    }

    fn tree(&mut self, thread: u64, relations: &str, depth: u32) {
        let number = self.start(thread, relations);
        while depth < 3 && self.one_in(3) {
            match self.random.u32(..8) {
                0 => {
                    let attributes = self.attributes();
                    self.line("update", thread, format!("{number}{attributes}"));
                }
                1..4 => self.tree(thread + 2, &format!(" parent={number}"), depth + 1),
                _ if relations.is_empty() || self.one_in(4) => self.tree(thread, "", depth + 1),
                _ => {}
            }
        }
        self.stop(thread, number);
    }

    /// One that may enclose the trees of its thread through several files.
    fn begin_or_end_long_one(&mut self, thread: u64) {
        match self.process.long_running.pop() {
            Some((number, thread)) => self.stop(thread, number),
            None => {
                let relations = if self.one_in(2) { "" } else { " parent=none backdated=yes" };
                let number = self.start(thread, relations);
                self.process.long_running.push((number, thread));
            }
        }
    }

    fn overlapping_roots(&mut self, thread: u64) {
        let numbers = [" parent=none", " parent=none link=1"].map(|it| self.start(thread, it));
        self.line("stop", thread, format!("{} 0", numbers[0]));
        self.line("stop", thread, format!("{} 0", numbers[1]));
        self.linked = Some((self.process.run, numbers[1]));
    }

    fn linked_child(&mut self, thread: u64) {
        if let Some((run, number)) = self.linked.take() {
            self.tree(thread, &format!(" parent={run:016x}:{number}"), 1);
        }
    }

    fn totals(&mut self) {
        let (last_ns, class) = (self.now_ns, self.random.u64(1..=CLASSES));
        let path = if self.one_in(2) { class.to_string() } else { format!("1;{class}") };
        let figures = format!("{} {last_ns} {path} 4 1 0 500 400 100 200", last_ns - 5_000_000);
        let attributes = self.attributes();
        self.line("totals", 0, format!("{figures} 100:3,64:1{attributes}"));
    }
}
