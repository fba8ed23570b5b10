//! Records a running kernel through tracefs.

mod blind_spots;
mod depth;
mod losses;
mod plan;
mod setup;
mod taps;
mod threads;
mod tracefs;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use rustix::time::{ClockId, clock_gettime};

pub(crate) use plan::{Plan, Wishes};
pub(crate) use tracefs::Tracefs;

use self::blind_spots::BlindSpots;
use self::depth::{Change, Depth};
use self::losses::Losses;
use self::plan::Scope;
use self::setup::{Buffer, Setup};
use self::threads::Threads;
use self::tracefs::{Claim, read_control, write_control};
use crate::clues::Clues;
use crate::event::{Event, What};
use crate::pages::{Decoded, Decoder, Item, Meaning, Merge, PageLayout};
use crate::pairing::Pairing;
use crate::probes::Side;

/// An event gets its time a moment before it can be read. Events younger than this are left for
/// the next round, so that no CPU's are overtaken.
const SETTLING_NS: u64 = 50_000_000;

/// How `/proc/self/ns/pid` names the namespace whose ids the kernel traces.
const FIRST_PID_NAMESPACE: &str = "pid:[4026531836]";

/// The time on the trace's clock.
pub(crate) fn now_ns() -> u64 {
    let now = clock_gettime(ClockId::Monotonic);
    now.tv_sec.cast_unsigned() * 1_000_000_000 + now.tv_nsec.cast_unsigned()
}

/// A recording. Dropping it removes all that it made in the kernel.
pub(crate) struct Capture {
    // Fields drop in this order, and the claim can be released only when all files are closed.
    merge: Merge<File>,
    depth: Option<Depth>,
    claim: Claim,
    cpus: Vec<u32>,
    decoder: Decoder,
    clues: Clues,
    losses: Losses,
    blind_spots: BlindSpots,
    threads: Threads,
    processes: Option<PathBuf>,
    scope: Scope,
    /// Everything up to this time has been paired.
    reached_ns: u64,
}

impl Capture {
    /// Sets up the probes and starts tracing. `note` is told what was cleared or skipped.
    pub(crate) fn start(
        tracefs: &Tracefs,
        wishes: &Wishes,
        plan: Plan,
        note: &dyn Fn(String),
    ) -> anyhow::Result<Self> {
        let namespace = fs::read_link("/proc/self/ns/pid").ok();
        ensure!(
            namespace.is_none_or(|name| name == Path::new(FIRST_PID_NAMESPACE)),
            "process ids here are not the kernel's; run this on the host, or with --pid=host"
        );
        let claim = Claim::new(tracefs, note)?;
        let setup = Setup::new(tracefs, &claim, &plan, wishes.buffer_kib, note)?;
        let depth = wishes.deepen_ns.map(|length_ns| Depth::new(setup.switches.clone(), length_ns));
        if depth.is_none() {
            depth::switch(&setup.switches, true)?;
        }
        let header = claim.instance().join("events/header_page");
        let layout = PageLayout::parse(&read_control(&header)?)
            .with_context(|| format!("cannot use {}", header.display()))?;
        let stats = setup.buffers.iter().map(|buffer| buffer.folder.join("stats")).collect();
        let losses = Losses::new(stats, setup.has_kprobes.then(|| claim.profile()))?;
        let files = setup.buffers.iter().map(Buffer::open).collect::<Result<Vec<_>, _>>()?;
        let misses_refusals = plan.sides.contains(&Side::Server) && !setup.clues.reads_replies();
        let mut capture = Self {
            merge: Merge::new(layout, files),
            depth,
            claim,
            cpus: setup.buffers.iter().map(|buffer| buffer.cpu).collect(),
            decoder: setup.decoder,
            clues: setup.clues,
            losses,
            blind_spots: BlindSpots::new("/sys/module".into(), &plan.absent, misses_refusals),
            threads: Threads::default(),
            processes: setup.processes,
            scope: plan.scope,
            reached_ns: now_ns(),
        };
        // With nothing traced yet, this only gives the merge its starting time.
        capture.merge.drain(capture.reached_ns, |_, _, _| Ok(()))?;
        write_control(&capture.claim.instance().join("tracing_on"), "1")?;
        if let Some(instance) =
            capture.processes.as_ref().filter(|_| capture.scope != Scope::Command)
        {
            write_control(&instance.join("tracing_on"), "1")?;
        }
        capture.clues.follow(capture.reached_ns)?;
        // Only now, so that no change falls between the scan and the events.
        capture.threads = Threads::scan();
        Ok(capture)
    }

    /// Starts the command whose system calls are wanted.
    pub(crate) fn spawn(&self, command: &mut Command) -> anyhow::Result<Child> {
        // The kernel follows a listed thread's children. A thread that does nothing else is
        // listed, so that the command is traced from its first call and we are not.
        let listed = self.processes.as_ref().filter(|_| self.scope == Scope::Command);
        let launch = || {
            if let Some(instance) = listed {
                let id = rustix::thread::gettid().as_raw_nonzero().to_string();
                write_control(&instance.join("set_event_pid"), &id)?;
                write_control(&instance.join("tracing_on"), "1")?;
            }
            let child = command.spawn();
            child.with_context(|| format!("cannot run {}", command.get_program().display()))
        };
        thread::scope(|scope| scope.spawn(launch).join())
            .map_err(|_| anyhow!("cannot start the command"))?
    }

    /// Pairs what the kernel has traced since the last call.
    pub(crate) fn pump(
        &mut self,
        pairing: &mut Pairing<impl Write>,
        note: &dyn Fn(String),
    ) -> anyhow::Result<()> {
        for what in self.blind_spots.look_if_due(self.reached_ns) {
            pairing.blind(self.reached_ns, what);
            note(format!("cannot see {what}"));
        }
        self.pair_until(now_ns().saturating_sub(SETTLING_NS), pairing)?;
        let Some(depth) = &mut self.depth else { return Ok(()) };
        match depth.step(self.reached_ns, pairing.take_slow())? {
            Some(Change::Opened) => note("something was slow: the deeper layers are on".into()),
            Some(Change::Closed) => {
                pairing.forget_calls();
                note("the deeper layers are off again".into());
            }
            None => {}
        }
        Ok(())
    }

    /// Stops tracing, and pairs the rest.
    pub(crate) fn stop(&mut self, pairing: &mut Pairing<impl Write>) -> anyhow::Result<()> {
        // The instances cannot stop together, so both are cut at a time when both were tracing.
        let end_ns = now_ns();
        for instance in self.processes.iter().chain([&self.claim.instance()]) {
            write_control(&instance.join("tracing_on"), "0")?;
        }
        thread::sleep(Duration::from_nanos(SETTLING_NS));
        self.blind_spots.look().into_iter().for_each(|what| pairing.blind(self.reached_ns, what));
        self.pair_until(end_ns, pairing)
    }

    /// Removes our instances and probes.
    pub(crate) fn remove(self) -> anyhow::Result<()> {
        let Self { merge, depth, mut claim, .. } = self;
        drop((merge, depth));
        claim.release()
    }

    fn pair_until(
        &mut self,
        horizon_ns: u64,
        pairing: &mut Pairing<impl Write>,
    ) -> anyhow::Result<()> {
        // These happened since the last look, which came after the last event that was paired.
        let unmarked = self.losses.unmarked()?;
        if unmarked > 0 {
            self.clues.forget();
            pairing.push(&Event::lost(self.reached_ns, Some(unmarked), now_ns()))?;
        }
        self.clues.follow(self.reached_ns)?;
        self.merge.drain(horizon_ns, |buffer, time_ns, item| -> io::Result<()> {
            let cpu = self.cpus[buffer];
            let record = match item {
                Item::Record(record) => record,
                Item::Gap { events, until_ns } => {
                    self.threads.forget();
                    self.clues.forget();
                    let events = self.losses.overwritten(buffer).or(events);
                    return pairing.push(&Event::lost(time_ns, events, until_ns));
                }
            };
            let mut clue = self.clues.read(record, time_ns);
            match self.decoder.decode(record) {
                Some(Decoded { thread, meaning: Meaning::Thread(id, change), .. }) => {
                    self.threads.apply(thread, id, change);
                }
                Some(Decoded { thread, in_interrupt, meaning: Meaning::Nfs(what) }) => {
                    let is_probe = matches!(what, What::Enter { .. } | What::Exit { .. });
                    if is_probe && self.depth.as_ref().is_some_and(|it| !it.admits(time_ns)) {
                        return Ok(());
                    }
                    let known = self.threads.get(thread);
                    let (process, command) = (known.process, &known.name[..]);
                    pairing.push(&Event {
                        time_ns,
                        cpu,
                        thread,
                        process,
                        command,
                        in_interrupt,
                        what,
                    })?;
                    clue = clue.or_else(|| Some((thread, self.clues.about(&what)?)));
                }
                None if self.decoder.knows(record) => {
                    pairing.push(&Event::lost(time_ns, Some(1), time_ns))?;
                }
                // It is a tap's, or comes from an option that the instance has inherited.
                None => {}
            }
            if let Some((thread, clue)) = clue {
                pairing.push_clue(thread, time_ns, clue);
            }
            Ok(())
        })?;
        self.reached_ns = self.reached_ns.max(horizon_ns);
        Ok(pairing.tick(self.reached_ns)?)
    }
}
