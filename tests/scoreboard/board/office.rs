//! The files on a server, and the people who work on them.

use std::fs::{self, File, Permissions};
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use super::clients::{Client, Job};
use super::dice::Dice;
use super::plan::{Person, Plan, RUN_MS, STAFF};
use super::scenarios::Fault;

const DOCUMENTS: u64 = 24;

pub fn furnish(share: &Path) {
    let allow =
        |name: &str, mode| fs::set_permissions(share.join(name), Permissions::from_mode(mode));
    let put = |name: &str, bytes: usize, mode| {
        fs::create_dir_all(share.join(name).parent().unwrap()).unwrap();
        fs::write(share.join(name), vec![7; bytes]).and_then(|()| allow(name, mode)).unwrap();
    };
    (0..DOCUMENTS).for_each(|number| put(&format!("docs/{number}"), 2048 << (number % 8), 0o644));
    STAFF.iter().for_each(|person| put(&format!("drafts/{}", person.user), 0, 0o666));
    put("films/talk", 3 << 20, 0o644);
    put("payroll/march", 2048, 0o600);
    allow("", 0o777).unwrap();
    // A server goes there with its client's rights.
    allow("..", 0o755).unwrap();
}

/// Links are much quicker to make than files.
pub fn crowd(folder: &Path, files: u64) {
    let name = |number| folder.join(format!("Überweisung an einen Lieferanten {number}.pdf"));
    fs::create_dir(folder).unwrap();
    File::create(name(0)).unwrap();
    (1..files).for_each(|number| fs::hard_link(name(0), name(number)).unwrap());
}

/// Time since the load began.
#[derive(Clone, Copy)]
pub struct Clock(Instant);

impl Clock {
    pub fn now_ms(self) -> u64 {
        self.0.elapsed().as_millis() as u64
    }

    pub fn sleep_until(self, ms: u64) {
        thread::sleep(Duration::from_millis(ms.saturating_sub(self.now_ms())));
    }
}

/// Keeps the staff at work, and calls `disturb` at the start of each of the plan's spells.
pub fn work(
    plan: &Plan,
    clients: [impl Client; STAFF.len()],
    mut disturb: impl FnMut(Clock, &Range<u64>),
) {
    let clock = Clock(Instant::now());
    thread::scope(|scope| {
        for (person, client) in STAFF.into_iter().zip(clients) {
            scope.spawn(move || work_as(person, client, plan, clock));
        }
        for spell in &plan.spells {
            clock.sleep_until(spell.start);
            disturb(clock, spell);
        }
    });
}

fn work_as(person: Person, mut client: impl Client, plan: &Plan, clock: Clock) {
    let mut dice = plan.dice.named(person.user);
    let burst_at_ms = dice.within(300..RUN_MS - 300);
    let bursts = plan.scenario.fault == Fault::Busy && person == plan.victim;
    let mut burst = 0..if bursts { dice.within(50..150) } else { 0 };
    while clock.now_ms() < RUN_MS {
        if clock.now_ms() >= burst_at_ms {
            burst.by_ref().for_each(|_| client.perform(&Job::Fetch("docs/0".into())));
        }
        client.perform(&next_job(plan, person, clock, &mut dice));
        let left_us = RUN_MS.saturating_sub(clock.now_ms()) * 1000;
        thread::sleep(Duration::from_micros(dice.around(plan.gap_us(5000)).min(left_us)));
    }
}

fn next_job(plan: &Plan, person: Person, clock: Clock, dice: &mut Dice) -> Job {
    let (strikes, roll) = (plan.strikes(person, clock.now_ms()), dice.within(0..100));
    let store = Job::Store(format!("drafts/{}", person.user));
    match (plan.scenario.fault, roll) {
        (Fault::Failures, _) if strikes && dice.within(0..100) < plan.size => {
            Job::Fetch("payroll/march".into())
        }
        (Fault::HugeFolder, ..40) if strikes => Job::Fetch(format!("scans/missing{roll}")),
        (Fault::SlowCall("sync" | "write"), 50..) | (_, ..15) => store,
        (_, ..22) => Job::List("docs"),
        (_, ..28) => Job::Fetch("docs/desktop.ini".into()),
        (Fault::Busy | Fault::Idle, ..30) => Job::Fetch("films/talk".into()),
        _ => Job::Fetch(format!("docs/{}", dice.within(0..DOCUMENTS))),
    }
}
