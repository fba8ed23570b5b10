//! The nesting rule, for all that pairs records: the reports, and thinning in the recorder.
//!
//! Without `parent=`, a transaction's parent is the first to stop of those that enclose it, where
//! all four records come from one thread. That is known only at the parent's stop, so finished
//! transactions wait, in a bundle, on the innermost open transaction that started before them.
//! A stop claims its own bundle and those of all that started after it. Every step takes constant
//! time, however many transactions are open.

mod coverage;

use std::num::NonZeroU32;

use rustc_hash::FxHashMap;

use crate::room::Room;

pub use coverage::{Coverage, SelfTime};

/// Where the caller keeps finished transactions.
pub trait Forest {
    /// Some finished transactions, each with its descendants.
    type Trees: Default;

    /// Puts `later` after `earlier`.
    fn join(&mut self, earlier: &mut Self::Trees, later: Self::Trees);

    /// Takes transactions that nothing can adopt any more.
    fn roots(&mut self, trees: Self::Trees);
}

/// Finished transactions, and the time that they cover.
#[derive(Debug, Default)]
pub struct Bundle<T> {
    /// The transactions.
    pub trees: T,
    /// Their intervals.
    pub coverage: Coverage,
}

impl<T> Bundle<T> {
    #[inline(always)]
    fn join(&mut self, later: Self, forest: &mut impl Forest<Trees = T>) {
        forest.join(&mut self.trees, later.trees);
        self.coverage.merge(later.coverage);
    }
}

/// An open transaction's place on its thread. Valid until [`Nest::leave`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameId(NonZeroU32);

impl FrameId {
    #[inline]
    fn slot(self) -> usize {
        self.0.get() as usize - 1
    }
}

#[derive(Debug, Default)]
struct Frame<T> {
    thread: u32,
    /// Rises with each start.
    order: u64,
    adopts: bool,
    crossed: bool,
    /// The neighbours among the thread's open transactions, by start.
    outer: Option<FrameId>,
    inner: Option<FrameId>,
    waiting: Option<Waiting<T>>,
}

/// A bundle, linked to the thread's other bundles so that a stop need not pass empty frames.
#[derive(Debug)]
struct Waiting<T> {
    bundle: Bundle<T>,
    outer: Option<FrameId>,
    inner: Option<FrameId>,
}

#[derive(Debug, Default)]
struct Thread {
    id: u32,
    latest_ns: u64,
    innermost: Option<FrameId>,
    innermost_waiting: Option<FrameId>,
}

/// The open transactions of one run's threads.
// Its steps are inlined so that bundles stay in registers: copied through the stack, they stall.
#[derive(Debug, Default)]
pub struct Nest<T> {
    frames: Vec<Frame<T>>,
    unused_frames: Vec<FrameId>,
    threads: Vec<Thread>,
    unused_threads: Vec<u32>,
    thread_by_id: FxHashMap<u32, u32>,
    /// The latest entry of that map, which is most often the next one too.
    latest_thread: Option<(u32, u32)>,
    starts: u64,
    spare: Coverage,
}

impl<T: Default> Nest<T> {
    /// Opens a transaction on `thread`. A back-dated one adopts nothing.
    #[inline(always)]
    pub fn start(&mut self, thread: u32, adopts: bool) -> FrameId {
        let thread = self.thread(thread);
        self.starts += 1;
        let frame = self.unused_frames.pop().unwrap_or_else(|| {
            self.frames.room(1).push(Frame::default());
            self.unused_frames.room(self.frames.len());
            FrameId(NonZeroU32::MIN.saturating_add(self.frames.len() as u32 - 1))
        });
        let outer = self.threads[thread as usize].innermost.replace(frame);
        let new = &mut self.frames[frame.slot()];
        (new.thread, new.order, new.adopts, new.crossed) = (thread, self.starts, adopts, false);
        (new.outer, new.inner) = (outer, None);
        if let Some(outer) = outer {
            self.frame(outer).inner = Some(frame);
        }
        frame
    }

    /// Notes a record on `thread` of a transaction that needs no frame.
    #[inline(always)]
    pub fn note_time(&mut self, thread: u32, time_ns: u64) {
        let thread = self.thread(thread);
        let thread = &mut self.threads[thread as usize];
        thread.latest_ns = thread.latest_ns.max(time_ns);
    }

    #[inline(always)]
    fn thread(&mut self, id: u32) -> u32 {
        match self.latest_thread {
            Some((latest, thread)) if latest == id => thread,
            _ => {
                let known = self.thread_by_id.get(&id).copied();
                let thread = known.unwrap_or_else(|| self.add_thread(id));
                self.latest_thread = Some((id, thread));
                thread
            }
        }
    }

    #[cold]
    fn add_thread(&mut self, id: u32) -> u32 {
        // No record says that a thread has ended, so idle ones are swept out.
        if self.thread_by_id.len() > 2 * (self.frames.len() - self.unused_frames.len()) + 1024 {
            let is_idle = |_: &u32, at: &mut u32| self.threads[*at as usize].innermost.is_none();
            let unused = self.unused_threads.room(self.threads.len());
            unused.extend(self.thread_by_id.extract_if(is_idle).map(|entry| entry.1));
        }
        let thread = self.unused_threads.pop().unwrap_or_else(|| {
            self.threads.room(1).push(Thread::default());
            self.threads.len() as u32 - 1
        });
        self.threads[thread as usize] = Thread { id, ..Thread::default() };
        self.thread_by_id.room(1).insert(id, thread);
        thread
    }

    /// Whether `thread` has a transaction open.
    #[inline]
    pub fn is_busy(&mut self, thread: u32) -> bool {
        let thread = self.thread(thread);
        self.threads[thread as usize].innermost.is_some()
    }

    /// Whether `frame` was started on `thread`. A stop on any other thread is a hand-over: it
    /// claims nothing, and is not adopted.
    #[inline]
    pub fn is_on(&self, frame: FrameId, thread: u32) -> bool {
        self.threads[self.frames[frame.slot()].thread as usize].id == thread
    }

    /// Notes a record on the thread of `frame`. True if that thread has had a later one.
    #[inline]
    pub fn time_falls(&mut self, frame: FrameId, time_ns: u64) -> bool {
        let thread = &mut self.threads[self.frames[frame.slot()].thread as usize];
        thread.latest_ns = thread.latest_ns.max(time_ns);
        time_ns < thread.latest_ns
    }

    /// Notes that `frame` has turned out to be back-dated.
    pub fn adopt_nothing(&mut self, frame: FrameId) {
        self.frame(frame).adopts = false;
    }

    /// Whether a transaction that started just before `frame` has stopped inside it.
    #[inline]
    pub fn was_crossed(&self, frame: FrameId) -> bool {
        self.frames[frame.slot()].crossed
    }

    /// The children of `frame`, which stops now on its own thread.
    #[inline(always)]
    pub fn claim(&mut self, frame: FrameId, forest: &mut impl Forest<Trees = T>) -> Bundle<T> {
        let &mut Frame { thread, order, adopts, inner, .. } = self.frame(frame);
        if let Some(inner) = inner {
            self.frame(inner).crossed = true;
        }
        match (adopts, inner) {
            (false, _) => Bundle::default(),
            (true, None) => self.unlink_waiting(frame).map_or_else(Bundle::default, |it| it.bundle),
            (true, Some(_)) => self.claim_from(thread, order, forest),
        }
    }

    /// The bundles of the frame with this `order`, and of all that started after it.
    fn claim_from(
        &mut self,
        thread: u32,
        order: u64,
        forest: &mut impl Forest<Trees = T>,
    ) -> Bundle<T> {
        let mut claimed: Option<Bundle<T>> = None;
        while let Some(holder) = self.threads[thread as usize].innermost_waiting
            && self.frame(holder).order >= order
            && let Some(Waiting { mut bundle, .. }) = self.unlink_waiting(holder)
        {
            if let Some(later) = claimed {
                bundle.join(later, forest);
            }
            claimed = Some(bundle);
        }
        claimed.unwrap_or_default()
    }

    /// Closes `frame`. What waited on it moves outwards, and so does `finished`: the transaction
    /// itself, where it can be adopted.
    #[inline(always)]
    pub fn leave(
        &mut self,
        frame: FrameId,
        finished: Option<Bundle<T>>,
        forest: &mut impl Forest<Trees = T>,
    ) {
        if self.frame(frame).waiting.is_some() {
            self.pass_outwards(frame, forest);
        }
        let Frame { thread, outer, inner, .. } = *self.frame(frame);
        self.unused_frames.push(frame);
        match inner {
            Some(inner) => self.frame(inner).outer = outer,
            None => self.threads[thread as usize].innermost = outer,
        }
        if let Some(outer) = outer {
            self.frame(outer).inner = inner;
        }
        match (finished, outer) {
            (Some(finished), Some(outer)) => self.deposit(outer, finished, forest),
            (Some(finished), None) => forest.roots(finished.trees),
            (None, _) => {}
        }
    }

    fn pass_outwards(&mut self, frame: FrameId, forest: &mut impl Forest<Trees = T>) {
        let Some(waiting) = self.unlink_waiting(frame) else { return };
        match self.frames[frame.slot()].outer {
            Some(outer) if self.frames[outer.slot()].waiting.is_none() => self.link(outer, waiting),
            Some(outer) => self.deposit(outer, waiting.bundle, forest),
            None => forest.roots(waiting.bundle.trees),
        }
    }

    /// Adds transactions that ran directly inside `frame`.
    #[inline(always)]
    pub fn deposit(
        &mut self,
        frame: FrameId,
        bundle: Bundle<T>,
        forest: &mut impl Forest<Trees = T>,
    ) {
        let Frame { thread, order, ref mut waiting, .. } = self.frames[frame.slot()];
        if let Some(waiting) = waiting {
            waiting.bundle.coverage.make_room_from(&mut self.spare);
            return waiting.bundle.join(bundle, forest);
        }
        let (mut outer, mut inner) = (self.threads[thread as usize].innermost_waiting, None);
        while let Some(holder) = outer.filter(|&holder| self.frame(holder).order > order) {
            inner = outer;
            outer = self.frame(holder).waiting.as_ref().and_then(|waiting| waiting.outer);
        }
        self.link(frame, Waiting { bundle, outer, inner });
    }

    /// Takes back what [`Self::claim`] gave, once it is empty. That saves most parents two allocations.
    #[inline]
    pub fn recycle(&mut self, coverage: Coverage) {
        if coverage.is_spare() {
            self.spare = coverage;
        }
    }

    /// All the finished transactions that wait for a parent.
    pub fn waiting(&mut self) -> impl Iterator<Item = &mut T> {
        self.frames.iter_mut().filter_map(|frame| Some(&mut frame.waiting.as_mut()?.bundle.trees))
    }

    /// Frees the intervals of all that waits, which then no longer lowers any self time.
    pub fn forget_coverage(&mut self) {
        for waiting in self.frames.iter_mut().filter_map(|frame| frame.waiting.as_mut()) {
            waiting.bundle.coverage = Coverage::default();
        }
    }

    #[inline(always)]
    fn frame(&mut self, frame: FrameId) -> &mut Frame<T> {
        &mut self.frames[frame.slot()]
    }

    #[inline(always)]
    fn link(&mut self, frame: FrameId, waiting: Waiting<T>) {
        let (outer, inner) = (waiting.outer, waiting.inner);
        self.frame(frame).waiting = Some(waiting);
        self.connect(frame, outer, Some(frame));
        self.connect(frame, Some(frame), inner);
    }

    #[inline(always)]
    fn unlink_waiting(&mut self, frame: FrameId) -> Option<Waiting<T>> {
        let waiting = self.frame(frame).waiting.take()?;
        self.connect(frame, waiting.outer, waiting.inner);
        Some(waiting)
    }

    /// Makes the bundles of `outer` and `inner` neighbours on the thread of `frame`.
    #[inline(always)]
    fn connect(&mut self, frame: FrameId, outer: Option<FrameId>, inner: Option<FrameId>) {
        if let Some(waiting) = outer.and_then(|outer| self.frame(outer).waiting.as_mut()) {
            waiting.inner = inner;
        }
        match inner.and_then(|inner| self.frame(inner).waiting.as_mut()) {
            Some(waiting) => waiting.outer = outer,
            None => {
                let thread = self.frame(frame).thread;
                self.threads[thread as usize].innermost_waiting = outer;
            }
        }
    }
}
