//! Runs the C or the Rust program on a script, so that both have the same loads and patterns.
//!
//! A line of the script is a request: `CLASS USER GAP_US BYTES WORK_US READ_US QUERIES STALLS FAILS`.
//! With no gap it came together with the one before, and queues behind it.
//! `FAILS` is 1 for `ENOENT` and 2 for `EIO`.

use std::fmt::Write;
use std::time::Duration;
use std::{env, fs, thread};

use arm_tests::{Launch, Scratch};

use super::dice::Dice;
use super::plan::{BACKUP, Person, Plan, RUN_MS, STAFF};
use super::scenarios::{Fault, Host, Pattern};
use super::{Recording, SERVE};

pub(super) fn run(recording: Recording) {
    let (plan, scratch) = (recording.plan, Scratch::default());
    let script = Script::of(plan);
    fs::write(scratch.path("script"), script.text).unwrap();
    let mut command = match plan.scenario.host {
        Host::C => scratch.host("service"),
        _ => scratch.command(env::current_exe().unwrap()),
    };
    if plan.dice.named("thinned").one_in(2) {
        command.env("ARM_SLOW", "20ms");
    }
    let kind = if let Fault::Stall(kind) = plan.scenario.fault { kind } else { "sleep" };
    let stays_open = plan.scenario.pattern == Pattern::OpenHang;
    let stall_ms = if stays_open { 60_000 } else { plan.size };
    let watcher = recording.watch(&scratch);
    let program = command.env(SERVE, "1").args([kind, &(stall_ms * 1000).to_string()]).launch();
    if stays_open {
        thread::sleep(Duration::from_millis(plan.spells[0].start + plan.size));
    } else {
        program.succeed();
    }
    recording.save(&scratch, watcher);
}

#[derive(Clone, Default)]
struct Request {
    class: &'static str,
    user: &'static str,
    gap_us: u64,
    bytes: u64,
    work_us: u64,
    read_us: u64,
    queries: u64,
    stalls: bool,
    fails: u8,
}

impl Request {
    /// Sizes and times are skewed, and a few look-ups find nothing.
    fn usual(dice: &mut Dice, person: Person, gap_us: u64) -> Self {
        let bytes = 512 << dice.around(3).min(11);
        Self {
            class: if dice.one_in(4) { "store" } else { "fetch" },
            user: person.user,
            gap_us: dice.around(gap_us),
            bytes,
            work_us: 20 + dice.around(60),
            read_us: 50 + dice.around(150) + bytes / 500,
            queries: dice.within(1..4),
            stalls: false,
            fails: dice.one_in(30).into(),
        }
    }
}

#[derive(Default)]
struct Script {
    text: String,
    /// About how long it takes so far.
    length_us: u64,
}

impl Script {
    fn of(plan: &Plan) -> Self {
        let (mut script, mut dice) = (Self::default(), plan.dice.named("script"));
        let (fault, pattern) = (plan.scenario.fault, plan.scenario.pattern);
        let mut burst_at_ms = dice.within(300..RUN_MS - 300);
        while script.length_us < RUN_MS * 1000 {
            let (at_ms, person) = (script.length_us / 1000, STAFF[dice.within(0..4) as usize]);
            let mut request = Request::usual(&mut dice, person, plan.gap_us(600));
            if fault == Fault::Busy && at_ms >= burst_at_ms {
                burst_at_ms = u64::MAX;
                let quick =
                    Request { gap_us: 1, read_us: 0, queries: 0, fails: 0, ..request.clone() };
                (0..dice.within(200..600)).for_each(|_| script.push(&quick));
            }
            let strikes = match (fault, pattern) {
                (Fault::Stall(_), Pattern::Always) => dice.one_in(30),
                _ => plan.strikes(person, at_ms),
            };
            match fault {
                _ if !strikes => {}
                Fault::Stall(_) => {
                    request.stalls = true;
                    script.length_us += plan.size * 1000;
                    if pattern == Pattern::Always {
                        request.class = "report";
                    }
                }
                Fault::SlowChild => request.read_us += plan.size * dice.within(900..1300),
                Fault::MoreCalls => request.queries += plan.size,
                Fault::Failures if dice.within(0..100) < plan.size => request.fails = 2,
                Fault::Flood => {
                    // The others' requests queue behind a batch of backup's.
                    let senders = (0..plan.size).map(|_| BACKUP).chain(STAFF);
                    for (place, sender) in senders.enumerate() {
                        let gap_us = u64::from(place == 0);
                        script.push(&Request { gap_us, ..Request::usual(&mut dice, sender, 0) });
                    }
                }
                _ => {}
            }
            script.push(&request);
        }
        script
    }

    fn push(&mut self, request: &Request) {
        /// What a sleep takes beyond its length.
        const SLACK_US: u64 = 80;
        let &Request { class, user, gap_us, bytes, work_us, read_us, queries, stalls, fails } =
            request;
        self.length_us += gap_us + work_us + read_us + queries * (200 + SLACK_US) + 2 * SLACK_US;
        let stalls = u8::from(stalls);
        let times = format_args!("{gap_us} {bytes} {work_us} {read_us}");
        writeln!(self.text, "{class} {user} {times} {queries} {stalls} {fails}").unwrap();
    }
}
