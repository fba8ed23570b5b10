//! Random logs: nested, overlapping, handed-over, explicit, late, discarded and unfinished
//! transactions, on several threads of several runs that share a pid.

use std::fmt::Write;
use std::slice::SliceIndex;

use fastrand::Rng;

#[derive(Clone, Copy, Debug)]
pub struct Mix {
    pub runs: u64,
    /// Back-dated children, and discards of explicit ones.
    pub rewrites_the_past: bool,
    /// Some transactions never stop.
    pub forgets: bool,
    /// What one step of the model's clock is in the log.
    pub tick_ns: u64,
}

impl Mix {
    pub const EVERYTHING: Self =
        Self { runs: 3, rewrites_the_past: true, forgets: true, tick_ns: 1 };
}

#[derive(Clone, Copy, PartialEq)]
pub enum Named {
    Nobody,
    NoParent,
    Missing,
    Parent(usize),
}

/// A record's place: its line, thread and time.
#[derive(Clone, Copy)]
pub struct Point {
    pub line: usize,
    pub thread: u32,
    pub time_ns: u64,
}

pub struct Transaction {
    pub run: u64,
    pub number: u64,
    pub class: u32,
    pub start: Point,
    pub stop: Option<Point>,
    pub named: Named,
    pub linked: bool,
    pub backdated: bool,
    pub discarded: bool,
    pub failed: bool,
    pub user: Option<String>,
    pub bytes: Option<i64>,
    pub wait: u64,
}

#[derive(Default)]
pub struct Scenario {
    pub transactions: Vec<Transaction>,
    /// Each line, with its run.
    pub lines: Vec<(u64, String)>,
    open: Vec<usize>,
    now_ns: u64,
    tick_ns: u64,
}

impl Scenario {
    pub fn generate(seed: u64, mix: Mix) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut scenario = Self { now_ns: 1000, tick_ns: mix.tick_ns, ..Self::default() };
        let (runs, threads) = (rng.u64(1..=mix.runs), rng.u32(1..=3));
        // In tidy logs most trees finish; in wild ones almost everything is entangled.
        let wildness = [2, 8, 25][rng.usize(..3)];
        for _ in 0..rng.usize(20..400) {
            scenario.now_ns += rng.u64(..3) * rng.u64(..20);
            let (run, thread) = (rng.u64(1..=runs), rng.u32(1..=threads));
            match rng.u32(..100) {
                ..42 => scenario.start(&mut rng, run, thread, wildness, mix),
                42..50 => scenario.update(&mut rng),
                _ => scenario.end(&mut rng, run, thread, wildness, mix),
            }
        }
        while let Some(&at) = scenario.open.last().filter(|_| !mix.forgets) {
            let it = &scenario.transactions[at];
            scenario.end(&mut rng, it.run, it.start.thread, 0, mix);
        }
        scenario
    }

    /// Whether it is open, or a thinner still waits for news of its children.
    fn is_recent(&self, it: &Transaction) -> bool {
        it.stop.is_none_or(|stop| (self.now_ns - stop.time_ns) * self.tick_ns < 900_000_000)
    }

    fn point(&self, thread: u32) -> Point {
        Point { line: self.lines.len(), thread, time_ns: self.now_ns }
    }

    fn start(&mut self, rng: &mut Rng, run: u64, thread: u32, wildness: u32, mix: Mix) {
        let mut named = Named::Nobody;
        if rng.u32(..100) < 2 * wildness {
            let can_be_named = |&at: &usize| {
                let it: &Transaction = &self.transactions[at];
                it.linked && self.is_recent(it)
                    || it.run == run && it.stop.is_none() && !it.discarded
            };
            let recent = self.transactions.len().saturating_sub(15)..self.transactions.len();
            named = match (
                rng.u32(..10),
                rng.choice(recent.filter(can_be_named).collect::<Vec<_>>()),
            ) {
                (0, _) => Named::Missing,
                (1, _) | (_, None) => Named::NoParent,
                (_, Some(parent)) => Named::Parent(parent),
            };
        }
        let backdated = named != Named::Nobody && mix.rewrites_the_past && rng.u32(..4) == 0;
        let time_ns = self.now_ns - if backdated { rng.u64(..200) } else { 0 };
        let (number, class) = (self.transactions.len() as u64 + 1, rng.u32(1..=3));
        let linked = rng.u32(..100) < wildness;
        let mut line = format!("start 7 {thread} {} {number} {class}", time_ns * self.tick_ns);
        match named {
            Named::Nobody => Ok(()),
            Named::NoParent => write!(line, " parent=none"),
            Named::Missing => write!(line, " parent=99999"),
            Named::Parent(at) => match &self.transactions[at] {
                parent if parent.run == run => write!(line, " parent={}", parent.number),
                parent => write!(line, " parent={:016x}:{}", parent.run, parent.number),
            },
        }
        .unwrap();
        line += if linked { " link=1" } else { "" };
        line += if backdated { " backdated=yes" } else { "" };
        let start = Point { time_ns, ..self.point(thread) };
        self.open.push(self.transactions.len());
        self.transactions.push(Transaction {
            run,
            number,
            class,
            start,
            stop: None,
            named,
            linked,
            backdated,
            discarded: false,
            failed: false,
            user: None,
            bytes: None,
            wait: 0,
        });
        self.push_with_attributes(rng, self.transactions.len() - 1, line);
    }

    fn update(&mut self, rng: &mut Rng) {
        let Some(&at) = rng.choice(&self.open) else { return };
        let it = &self.transactions[at];
        let line =
            format!("update 7 {} {} {}", it.start.thread, self.now_ns * self.tick_ns, it.number);
        self.push_with_attributes(rng, at, line);
    }

    fn end(&mut self, rng: &mut Rng, run: u64, thread: u32, wildness: u32, mix: Mix) {
        let is_here = |&at: &usize| {
            (self.transactions[at].run, self.transactions[at].start.thread) == (run, thread)
        };
        let position = match rng.u32(..100) < wildness {
            true => rng.choice(0..self.open.len()),
            false => self.open.iter().rposition(is_here),
        };
        let Some(position) = position else { return };
        let (at, stop) = (self.open.remove(position), self.point(thread));
        let may_discard = match self.transactions[at].named {
            Named::Parent(parent) => {
                mix.rewrites_the_past && self.is_recent(&self.transactions[parent])
            }
            _ => true,
        };
        let it = &mut self.transactions[at];
        let head = format!("7 {thread} {} {}", stop.time_ns * self.tick_ns, it.number);
        match rng.u32(..400) {
            forgotten if forgotten < wildness && mix.forgets => {}
            discarded if discarded < 2 * wildness && may_discard => {
                it.discarded = true;
                self.lines.push((it.run, format!("discard {head}")));
            }
            status => {
                (it.stop, it.failed) = (Some(stop), status > 392);
                let line = format!("stop {head} {}", if it.failed { 2 } else { 0 });
                self.push_with_attributes(rng, at, line);
            }
        }
    }

    fn push_with_attributes(&mut self, rng: &mut Rng, at: usize, mut line: String) {
        let it = &mut self.transactions[at];
        if rng.u32(..8) == 0 {
            write!(line, " user=\"{}\"", it.user.insert(format!("u{}", rng.u32(..3)))).unwrap();
        }
        if rng.u32(..4) == 0 {
            write!(line, " bytes={}", it.bytes.insert(rng.i64(-5..5000))).unwrap();
        }
        if rng.u32(..40) == 0 {
            it.wait = rng.u64(..800);
            write!(line, " wait_ns={}", it.wait * self.tick_ns).unwrap();
        }
        self.lines.push((it.run, line));
    }

    pub fn log(&self) -> Vec<u8> {
        self.log_of(..)
    }

    /// Some of the lines, with a header and definitions wherever the run changes.
    pub fn log_of(
        &self,
        lines: impl SliceIndex<[(u64, String)], Output = [(u64, String)]>,
    ) -> Vec<u8> {
        let (mut log, mut latest) = (String::new(), None);
        for (run, line) in &self.lines[lines] {
            if latest.replace(run) != Some(run) {
                writeln!(log, "process 7 7 0 1 {run:016x} 1798195111000000000 \"host\" \"test\"")
                    .unwrap();
                log += "init 7 7 0 1 \"app\" \"\"\n";
                (1..=3).for_each(|class| {
                    writeln!(log, "getid 7 7 0 {class} 1 \"c{class}\" \"\"").unwrap()
                });
            }
            writeln!(log, "{line}").unwrap();
        }
        log.into_bytes()
    }
}
