//! The writer's thread: its passes over the rings, and its sleep between them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use arm_log::control::Change;
use arm_log::packed::{Body, Record};
use arm_log::room::{self, Room};
use libc::c_void;

use super::control::{self, Control};
use super::forward::Forward;
use super::path::{IfMissing, LogPath};
use super::spooling;
use super::stages::Stages;
use super::stretch::Stretch;
use super::translate::Translator;
use crate::os::{process, thread};
use crate::shared::buffer::event::Kind;
use crate::shared::buffer::merge::{Merge, Source};
use crate::shared::clock::{ClockPair, Timeline};
use crate::shared::doorbell::Requests;
use crate::shared::file_names;
use crate::shared::lane::Lane;
use crate::shared::registry::Definitions;
use crate::shared::run::Run;
use crate::shared::trouble::{Trouble, warn_once, was_told};

/// How often the writer looks for other threads once the main thread has ended.
const LAST_THREAD_CHECK: Duration = Duration::from_millis(500);

/// How often an idle writer looks at its log. No event tells of a deletion without a descriptor or
/// an inotify instance in each process, and a user has only 128 of those.
const ROTATION_CHECK: Duration = Duration::from_secs(20);

/// How often a writer with a long `ARM_FLUSH` looks whether the names of files are wanted.
const NAMES_CHECK: Duration = Duration::from_millis(500);

/// Thinned records fill no batch, yet their memory must be freed as the pass goes.
const MOST_UNDELIVERED: u32 = 8192;

/// The writer thread's function.
pub(crate) extern "C" fn main(_: *mut c_void) -> *mut c_void {
    thread::set_name(c"arm-writer");
    if let Some(run) = Run::current() {
        room::set_patient(true);
        // A child that only execs or exits never gets past this.
        sleep(run, None);
        if catch_unwind(AssertUnwindSafe(|| Writer::new(run).work())).is_err() {
            run.store.set_failing(true);
        }
    }
    std::ptr::null_mut()
}

/// Sleeps until there is a record or a request, or for at most `limit`. Meanwhile it lets go of a
/// log that has been rotated away, whose space would otherwise stay taken.
fn sleep(run: &'static Run, limit: Option<Duration>) {
    let path = LogPath::new(run);
    // A spool would keep names that nobody has asked for.
    if file_names::are_supplied() && run.setup.settings.spool.is_none() {
        file_names::want(true);
    }
    loop {
        let check = path.can_be_rotated().then_some(ROTATION_CHECK);
        if run.doorbell.sleep(limit.into_iter().chain(check).min()) {
            return;
        }
        if check.is_some() {
            let _ = path.follow(IfMissing::Leave);
        }
        if limit.is_some() {
            return;
        }
    }
}

struct Writer {
    run: &'static Run,
    timeline: Timeline,
    merge: Merge,
    translator: Translator,
    stages: Stages,
    /// The definitions still to be written, and how many, and how many classes, have been.
    definitions: Definitions,
    defined: u32,
    classes: u32,
    /// The losses that have been written.
    lost: u64,
    served: Requests,
    control: Control,
    /// The changes that the stages follow, and the cutoff of the last pass.
    in_force: Vec<Change>,
    passed: ClockPair,
}

impl Writer {
    fn new(run: &'static Run) -> Self {
        let mut timeline = Timeline::new(run.origin);
        timeline.advance(run.setup.counter.read_pair());
        run.spool.get_or_init(|| spooling::create(run, &timeline));
        if let Some(spool) = run.spool() {
            spool.copy_definitions();
        }
        run.doorbell.report_progress();
        Self {
            run,
            timeline,
            merge: Merge::default(),
            translator: Translator::new(run.pid, run.id),
            stages: Stages::new(run),
            definitions: Definitions::all(),
            defined: 0,
            classes: 0,
            lost: 0,
            served: Requests::default(),
            control: Control::new(run),
            in_force: Vec::new(),
            passed: run.origin,
        }
    }

    /// Makes a pass every half of `ARM_FLUSH` while records come, and sleeps when they stop.
    ///
    /// A recording thread runs no fence, so falling asleep takes two steps. The writer listens and
    /// lowers every limit, which sends each later call to the slow path and its doorbell. Then it
    /// naps: a call that had already passed its limit has by then published its record, or still
    /// shows as busy.
    fn work(mut self) {
        let run = self.run;
        let period = ROTATION_CHECK.min(run.setup.settings.flush / 2);
        self.control.look();
        loop {
            let napped = self.nap(period.min(self.longest_sleep().unwrap_or(period)));
            let settled = napped
                && run.doorbell.is_listening()
                && !run.used_lanes().iter().any(Lane::is_busy);
            let requests = run.doorbell.take_requests();
            let orphaned = run.main_thread_ended.load(SeqCst) && process::is_last_thread();
            let exiting = run.exiting.load(SeqCst) || orphaned && !run.exiting.swap(true, SeqCst);
            let active = self.pass();
            if requests != self.served || exiting {
                self.serve(requests, exiting);
            }
            if exiting {
                return;
            } else if settled && !active {
                run.store.trim();
                sleep(run, self.longest_sleep());
                self.read_clocks();
                self.control.look();
            } else if !active && !run.doorbell.is_listening() {
                run.doorbell.listen();
                run.used_lanes().iter().for_each(|lane| lane.ring.lower_limit());
            }
        }
    }

    /// Returns whether it slept for all of `length`.
    fn nap(&mut self, mut length: Duration) -> bool {
        while length > NAMES_CHECK && file_names::are_supplied() {
            if !self.run.doorbell.nap(NAMES_CHECK) {
                return false;
            }
            length -= NAMES_CHECK;
            self.control.look();
        }
        self.run.doorbell.nap(length)
    }

    fn longest_sleep(&self) -> Option<Duration> {
        let check = self.run.main_thread_ended.load(SeqCst).then_some(LAST_THREAD_CHECK);
        let left = |deadline_ns: u64| deadline_ns.saturating_sub(process::monotonic_ns());
        let due = self.stages.next_deadline_ns().map(left).map(Duration::from_nanos);
        check.into_iter().chain(due).min().map(|sleep| sleep.max(Duration::from_millis(1)))
    }

    fn serve(&mut self, mut requests: Requests, exiting: bool) {
        if self.merge.holds_back() {
            self.pass();
        }
        if exiting || requests.has_flush_since(self.served) {
            self.stages.flush();
        }
        if exiting && self.run.has_recorded() {
            let now_ns = process::monotonic_ns();
            self.stages.push_rare(&self.run.record(now_ns, Body::Exit), now_ns);
        }
        self.deliver();
        if exiting {
            spooling::remove(self.run);
            // There will be no other pass, so nobody should wait for one.
            requests = requests.and_all_later();
        }
        self.served = requests;
        self.run.doorbell.serve(requests);
    }

    /// Returns the cutoff for a pass.
    fn read_clocks(&mut self) -> ClockPair {
        let now = self.run.setup.counter.read_pair();
        self.timeline.advance(now);
        self.run.spool().inspect(|spool| spool.set_clock(&self.timeline));
        now
    }

    /// Writes what the rings hold. Returns whether there was anything.
    fn pass(&mut self) -> bool {
        let now = self.read_clocks();
        self.run.store.forget_shortage();
        self.stages.read_wall_clock();
        self.control.look();
        let active = self.follow_changes(now) | self.take_until(now.ticks);
        self.passed = now;
        let lost = self.write_losses(now.ns);
        self.stages.advance(now.ns);
        self.deliver();
        active || lost
    }

    /// Makes each change that has begun or ended since the last pass, after the records from before
    /// it. So it holds for its own time, however late the writer is. Says whether there were any.
    fn follow_changes(&mut self, now: ClockPair) -> bool {
        let (offset_ns, passed, mut active) = (process::unix_offset_ns(), self.passed, false);
        let mut next = Some(passed.ns.wrapping_add(offset_ns));
        while let Some(unix_ns) = next {
            if !self.control.in_force_at(unix_ns).into_iter().eq(&self.in_force) {
                let since_ns = unix_ns.wrapping_sub(offset_ns).saturating_sub(passed.ns);
                let share = since_ns as f64 / now.ns.saturating_sub(passed.ns).max(1) as f64;
                let ticks = now.ticks.saturating_sub(passed.ticks) as f64 * share;
                self.merge.forget_held();
                active |= self.take_until(now.ticks.min(passed.ticks + ticks as u64));
                self.merge.forget_held();
                self.stages.flush();
                self.deliver();
                control::wait_for_memory();
                self.in_force = self.control.in_force_at(unix_ns).into_iter().cloned().collect();
                self.stages.change(&self.in_force, self.defined);
            }
            let ends =
                self.control.changes().flat_map(|it| [Some(it.from_unix_ns), it.until_unix_ns]);
            let later = unix_ns.saturating_add(1)..=now.ns.wrapping_add(offset_ns);
            next = ends.flatten().filter(|ns| later.contains(ns)).min();
        }
        active
    }

    /// Gives the stages the records up to the ticks of `cutoff`. Returns whether there were any.
    fn take_until(&mut self, cutoff: u64) -> bool {
        let (lanes, words) = (self.run.used_lanes(), &*self.run.store.words);
        let new_lanes = lanes.len() - self.merge.sources.len();
        self.merge.sources.room(new_lanes).resize_with(lanes.len(), Source::default);
        for (source, lane) in self.merge.sources.iter_mut().zip(lanes) {
            source.reader.snapshot = lane.ring.snapshot();
        }
        let active = self.merge.begin(words, cutoff);
        let mut undelivered = 0;
        while let Some(earliest) = self.merge.peek(words) {
            let event = earliest.event;
            let stretch =
                Stretch { earliest, words, timeline: &self.timeline, classes: self.classes };
            let needed = self.run.inherited.max(match event.header.kind() {
                Kind::Define => event.header.value().min(Definitions::made()),
                Kind::Start if event.header.value() > self.classes => Definitions::made(),
                _ => 0,
            });
            if needed > self.defined {
                let time_ns = stretch.first_ns();
                self.define(needed, event.thread, time_ns);
                continue;
            }
            undelivered += Forward { translator: &mut self.translator, stages: &mut self.stages }
                .stretch(stretch);
            if self.stages.output.is_full() || undelivered >= MOST_UNDELIVERED {
                undelivered = 0;
                self.deliver();
            }
        }
        self.finish_attributes();
        active
    }

    fn finish_attributes(&mut self) {
        self.translator.finish(&mut |update| self.stages.push_rare(update, update.time_ns));
    }

    /// Writes the definitions up to the `needed`th, or all that there are.
    fn define(&mut self, needed: u32, thread: u32, time_ns: u64) {
        self.finish_attributes();
        for definition in self.definitions.by_ref().take((needed - self.defined) as usize) {
            let record = Record { thread, ..self.run.record(time_ns, definition.body) };
            self.defined += 1;
            self.classes += u32::from(matches!(record.body, Body::GetId { .. }));
            self.stages.push_rare(&record, time_ns);
        }
    }

    fn write_losses(&mut self, now_ns: u64) -> bool {
        let total = self.run.lost();
        let count = total - std::mem::replace(&mut self.lost, total);
        if count > 0 {
            let complaint =
                format_args!("some transactions were not recorded; the log counts them");
            if !self.run.store.is_failing() && !was_told(Trouble::Log) {
                warn_once(Trouble::Lost, complaint);
            }
            self.run.spool().inspect(|spool| spool.stage_lost(total, now_ns));
            self.stages.push_rare(&self.run.record(now_ns, Body::Lost { count }), now_ns);
        }
        count > 0
    }

    /// Writes the batch, and only then frees the memory that it came from.
    fn deliver(&mut self) {
        self.finish_attributes();
        self.stages.output.deliver();
        self.run.spool().inspect(|spool| spool.set_lost_written(self.lost));
        for (source, lane) in self.merge.sources.iter_mut().zip(self.run.used_lanes()) {
            source.reader.commit(&lane.ring, &self.run.store.pool);
        }
        self.run.doorbell.report_progress();
    }
}
