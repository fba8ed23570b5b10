//! Runs one recording contender, and checks what it really recorded.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use arm_tests::{Launch, Scratch, repository};
use memchr::memmem::Finder;

/// In one round of bursts.
pub const PAIRS: u64 = 250_000;
pub const STEADY_SECONDS: u64 = 10;

// What `Entrant::bursts` gives, for each pair.
pub const MEDIAN_NS: usize = 0;
pub const MEAN_NS: usize = 1;
pub const P999_NS: usize = 2;
pub const CPU_NS: usize = 3;
pub const BYTES: usize = 4;

/// Where a contender's transactions are counted.
#[derive(Clone, Copy, PartialEq)]
pub enum Evidence {
    /// It must write nothing.
    Nothing,
    /// By `arm-report`, in `arm.log`.
    Report,
    /// The same, under their label, if each also has its quantity.
    Labelled,
    /// A file, and the text that it has once for each.
    Text(&'static str, &'static str),
    /// By the program itself, where its tracer delivers them.
    Memory,
    /// By `babeltrace2`. The program runs through `lttng.sh`.
    Lttng,
}

pub const STOP_LINES: Evidence = Evidence::Text("arm.log", "\nstop ");

#[derive(Clone, Copy)]
pub struct Entrant<'a> {
    pub name: &'static str,
    pub program: &'a Path,
    pub variant: Option<&'static str>,
    pub setting: Option<(&'static str, &'static str)>,
    pub threads: u32,
    pub evidence: Evidence,
}

/// Pairs a second in a steady run.
pub struct Rates {
    pub offered: f64,
    pub recorded: f64,
}

impl Entrant<'_> {
    /// One round in which nothing was lost. Dropping is cheaper, so other rounds do not count.
    pub fn bursts(&self) -> [f64; 5] {
        for _ in 0..30 {
            let (scratch, figures) = self.run(&format!("bursts {} {PAIRS}", self.threads));
            let mut costs = [1, 2, 3, 4, 0].map(|at| figures[at] as f64 / 1000.0);
            costs[BYTES] = bytes_in(&scratch.path("")) as f64 / PAIRS as f64;
            let recorded = match self.evidence {
                Evidence::Nothing => {
                    assert_eq!(costs[BYTES], 0.0, "{} wrote something", self.name);
                    return costs;
                }
                Evidence::Report => scratch.summary().sum("count"),
                Evidence::Labelled => {
                    let summary = scratch.table(&["summary", "--by", "client", "arm.log"]);
                    summary.sum("count").min(summary.sum("bytes") / 4096)
                }
                Evidence::Text(file, text) => occurrences(&scratch.path(file), text),
                Evidence::Memory => figures[0],
                Evidence::Lttng => {
                    let [.., consumer_ns, _discarded] = figures[..] else { unreachable!() };
                    assert!(consumer_ns > 0, "no CPU time was found for lttng-consumerd");
                    costs[CPU_NS] += consumer_ns as f64 / PAIRS as f64;
                    events_in_trace(&scratch) / 2
                }
            };
            if recorded == PAIRS {
                return costs;
            }
            println!("  {} recorded {recorded} of {PAIRS}, so its turn is repeated", self.name);
        }
        panic!("{} does not record everything", self.name);
    }

    /// Offers `rate` pairs a second, or as many as it can make.
    pub fn steady(&self, rate: Option<f64>) -> Rates {
        let plan = format!("steady {STEADY_SECONDS} {:.0}", rate.unwrap_or(0.0));
        let (scratch, figures) = self.run(&plan);
        let recorded = match (self.evidence, &figures[..]) {
            (Evidence::Text(file, text), _) => occurrences(&scratch.path(file), text),
            // Decoding this many events would take far longer than recording them.
            (Evidence::Lttng, &[_, pairs, _, _, discarded_events]) => {
                const FIELD_BYTES: u64 = 2 * (8 + 4);
                let recorded = pairs - discarded_events.div_ceil(2);
                assert!(bytes_in(&scratch.path("trace")) > recorded * FIELD_BYTES, "a short trace");
                recorded
            }
            _ => panic!("cannot count a steady run of {}: {figures:?}", self.name),
        };
        assert!((1..=figures[1]).contains(&recorded), "{} recorded {recorded}", self.name);
        let per_second = |pairs: u64| pairs as f64 * 1e9 / figures[2] as f64;
        Rates { offered: per_second(figures[1]), recorded: per_second(recorded) }
    }

    /// `contenders/drive.h` has the plans, and the figures that they give.
    fn run(&self, plan: &str) -> (Scratch, Vec<u64>) {
        let scratch = Scratch::default();
        let mut command = scratch.command(self.program);
        if self.evidence == Evidence::Lttng {
            command = scratch.command(repository().join("benches/contenders/lttng.sh"));
            command.arg(self.program);
        }
        let figures = command.arg(plan).args(self.variant).envs(self.setting).succeed().numbers();
        (scratch, figures)
    }
}

fn bytes_in(path: &Path) -> u64 {
    if path.is_dir() {
        fs::read_dir(path).unwrap().map(|entry| bytes_in(&entry.unwrap().path())).sum()
    } else {
        fs::metadata(path).unwrap().len()
    }
}

/// A steady run leaves gigabytes, which this reads in a few seconds.
fn occurrences(path: &Path, text: &str) -> u64 {
    let (mut file, finder) = (File::open(path).unwrap(), Finder::new(text));
    let (mut window, mut count) = (Vec::new(), 0);
    while file.by_ref().take(1 << 18).read_to_end(&mut window).unwrap() > 0 {
        count += finder.find_iter(&window).count() as u64;
        window.drain(..window.len().saturating_sub(text.len() - 1));
    }
    count
}

fn events_in_trace(scratch: &Scratch) -> u64 {
    let counter = ["trace", "--component=sink.utils.counter", "--params=step=+0"];
    let counts = scratch.command("babeltrace2").args(counter).succeed().stdout;
    let events = counts.lines().find_map(|line| line.trim().strip_suffix(" Event messages"));
    events.and_then(|count| count.parse().ok()).expect(&counts)
}
