//! How the recording threads wake the writer, and wait for it.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use crate::os::thread::{KeepErrno, wait, wake};

/// How long the host waits for a writer that makes no progress.
const PATIENCE: Duration = Duration::from_secs(2);

/// The writer wants to hear of the next record.
const LISTENING: u32 = 1;
/// The writer should make a pass now.
const HURRY: u32 = 2;

/// What a thread can ask of the writer. Each is a counter's unit within [`Requests`].
#[derive(Clone, Copy)]
#[repr(u64)]
pub(crate) enum Request {
    /// Write what is in the rings.
    Drain = 1,
    /// Also write what thinning holds.
    Flush = 1 | 1 << 32,
}

/// Counts the requests made so far, and in its upper half the flushes among them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Requests(u64);

impl Requests {
    pub(crate) fn has_flush_since(self, earlier: Self) -> bool {
        self.0 >> 32 != earlier.0 >> 32
    }

    pub(crate) fn and_all_later(self) -> Self {
        Self(self.0.wrapping_add(1 << 30))
    }
}

#[derive(Default)]
pub(crate) struct Doorbell {
    bell: AtomicU32,
    requests: AtomicU64,
    /// Moves with each request, for a writer that is waiting to try a failed log again.
    pokes: AtomicU32,
    /// The requests up to these have been met, or have failed because the log cannot be written.
    served: AtomicU32,
    refused: AtomicU32,
    /// Moves whenever the writer gets something done.
    progress: AtomicU32,
    /// Moves with every change that a waiting thread may care about.
    news: AtomicU32,
    waiters: AtomicU32,
    /// One more than the progress at which a thread last ran out of patience, or out of time.
    stalled_at: AtomicU32,
    slow_at: AtomicU32,
}

/// The recording threads' side.
impl Doorbell {
    /// Wakes the writer if it sleeps for want of records.
    pub(crate) fn notify(&self) {
        if self.is_listening() && self.bell.fetch_and(!LISTENING, SeqCst) & LISTENING != 0 {
            wake(&self.bell);
        }
    }

    /// Has the writer make a pass without waiting for its timer.
    pub(crate) fn hurry(&self) {
        if self.bell.load(SeqCst) & HURRY == 0 && self.bell.fetch_or(HURRY, SeqCst) & HURRY == 0 {
            wake(&self.bell);
        }
    }

    /// Returns whether all earlier records were written, within `limit` if there is one.
    pub(crate) fn request(&self, request: Request, limit: Option<Duration>) -> bool {
        let ticket = (self.requests.fetch_add(request as u64, SeqCst) as u32).wrapping_add(1);
        self.pokes.fetch_add(1, SeqCst);
        wake(&self.pokes);
        let reached = |count: &AtomicU32| count.load(SeqCst).wrapping_sub(ticket) as i32 >= 0;
        self.wait_until(limit, || reached(&self.served) || reached(&self.refused));
        reached(&self.served)
    }

    /// Waits until `done`, for as long as the writer makes progress and at most for `limit`.
    pub(crate) fn wait_until(
        &self,
        limit: Option<Duration>,
        mut done: impl FnMut() -> bool,
    ) -> bool {
        let _errno = KeepErrno::new();
        let began = Instant::now();
        let (mut progress, mut progress_at) = (self.progress.load(SeqCst), began);
        self.waiters.fetch_add(1, SeqCst);
        let done = loop {
            let news = self.news.load(SeqCst);
            if done() {
                break true;
            }
            let latest = self.progress.load(SeqCst);
            if latest != progress {
                (progress, progress_at) = (latest, Instant::now());
            }
            let deadline = limit.map_or(progress_at + PATIENCE, |limit| began + limit);
            let Some(left) = deadline.checked_duration_since(Instant::now()) else {
                let given_up = if limit.is_some() { &self.slow_at } else { &self.stalled_at };
                given_up.store(progress.wrapping_add(1), Relaxed);
                break false;
            };
            self.hurry();
            wait(&self.news, news, Some(left));
        };
        self.waiters.fetch_sub(1, SeqCst);
        done
    }

    /// Whether a thread gave up on the writer, which has done nothing since.
    pub(crate) fn is_stalled(&self) -> bool {
        self.stalled_at.load(Relaxed) == self.progress.load(Relaxed).wrapping_add(1)
    }

    /// The same, but also if the thread's wait had a limit.
    pub(crate) fn is_slow(&self) -> bool {
        self.is_stalled()
            || self.slow_at.load(Relaxed) == self.progress.load(Relaxed).wrapping_add(1)
    }
}

/// The writer's side.
impl Doorbell {
    pub(crate) fn listen(&self) {
        self.bell.fetch_or(LISTENING, SeqCst);
    }

    pub(crate) fn is_listening(&self) -> bool {
        self.bell.load(SeqCst) & LISTENING != 0
    }

    /// Sleeps for `period`, unless it is hurried. Returns whether it slept for all of it.
    pub(crate) fn nap(&self, period: Duration) -> bool {
        !self.sleep_while(Some(period), |bell| bell & HURRY == 0)
    }

    /// Sleeps until there is a record or a request, or for `limit`. Returns whether there is one.
    pub(crate) fn sleep(&self, limit: Option<Duration>) -> bool {
        self.sleep_while(limit, |bell| bell == LISTENING)
    }

    /// Sleeps for `limit`, unless there is a request after `seen`. A mere hurry does not wake it.
    pub(crate) fn wait_for_request(&self, seen: Requests, limit: Duration) {
        let began = Instant::now();
        loop {
            let pokes = self.pokes.load(SeqCst);
            let left = limit.saturating_sub(began.elapsed());
            if self.requests() != seen || left.is_zero() {
                return;
            }
            wait(&self.pokes, pokes, Some(left));
        }
    }

    /// Returns whether the bell ended the sleep.
    fn sleep_while(&self, limit: Option<Duration>, quiet: impl Fn(u32) -> bool) -> bool {
        let began = Instant::now();
        loop {
            let bell = self.bell.load(SeqCst);
            let left = limit.map(|limit| limit.saturating_sub(began.elapsed()));
            if !quiet(bell) || left == Some(Duration::ZERO) {
                return !quiet(bell);
            }
            wait(&self.bell, bell, left);
        }
    }

    /// The requests that a pass which begins now will meet.
    pub(crate) fn take_requests(&self) -> Requests {
        self.bell.fetch_and(!HURRY, SeqCst);
        self.requests()
    }

    pub(crate) fn requests(&self) -> Requests {
        Requests(self.requests.load(SeqCst))
    }

    pub(crate) fn serve(&self, requests: Requests) {
        self.answer(&self.served, requests);
    }

    pub(crate) fn refuse(&self, requests: Requests) {
        self.answer(&self.refused, requests);
    }

    fn answer(&self, count: &AtomicU32, requests: Requests) {
        if count.swap(requests.0 as u32, SeqCst) != requests.0 as u32 {
            self.announce();
        }
    }

    pub(crate) fn report_progress(&self) {
        self.progress.fetch_add(1, SeqCst);
        self.announce();
    }

    fn announce(&self) {
        self.news.fetch_add(1, SeqCst);
        if self.waiters.load(SeqCst) != 0 {
            wake(&self.news);
        }
    }
}
