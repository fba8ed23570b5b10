//! What records pass through on their way to the output.

use arm_log::packed::Record;
use arm_log::thin::Thinner;

use super::feed::Feed;
use super::output::Output;
use crate::os::process;
use crate::shared::run::Run;

pub(super) struct Stages {
    feed: Option<Feed>,
    has_log: bool,
    thinner: Option<Thinner>,
    pub(super) output: Output,
}

impl Stages {
    pub(super) fn new(run: &'static Run) -> Self {
        let settings = &run.setup.settings;
        let rules = run.setup.thinning.clone();
        let thinner = rules.map(|rules| Thinner::new(rules, run.pid));
        let (feed, has_log) = (settings.make_module().map(Feed::new), settings.log.is_some());
        Self { feed, has_log, thinner, output: Output::new(run) }
    }

    /// Comes before each pass, since the wall clock may have been set or the machine suspended.
    pub(super) fn read_wall_clock(&mut self) {
        if let Some(thinner) = &mut self.thinner {
            thinner.set_wall_clock(process::monotonic_ns(), process::unix_ns());
        }
    }

    /// Whether no stage needs to see records, so that plain ones can go straight to the output.
    #[inline]
    pub(super) fn is_direct(&self) -> bool {
        self.thinner.is_none() && self.feed.is_none()
    }

    /// Takes every record of the run, in order and not yet thinned, unless [`Self::is_direct`].
    /// `now_ns` is when it was made, whatever time it has been given.
    #[inline(always)]
    pub(super) fn push(&mut self, record: &Record<'_>, now_ns: u64) {
        if let Some(feed) = &mut self.feed {
            feed.push(record);
        }
        match &mut self.thinner {
            _ if !self.has_log => {}
            Some(thinner) => thinner.push(record, now_ns, &mut |kept| self.output.push_kept(kept)),
            None => self.output.push(record),
        }
    }

    /// The same, where speed does not matter.
    #[inline(never)]
    pub(super) fn push_rare(&mut self, record: &Record<'_>, now_ns: u64) {
        self.push(record, now_ns);
    }

    /// Says that all records up to `now_ns` have been pushed.
    pub(super) fn advance(&mut self, now_ns: u64) {
        self.feed.iter_mut().for_each(Feed::flush);
        if let Some(thinner) = &mut self.thinner {
            thinner.advance(now_ns, &mut |kept| self.output.push_kept(kept));
        }
    }

    /// When [`Self::advance`] next has something to do.
    pub(super) fn next_deadline_ns(&self) -> Option<u64> {
        self.thinner.as_ref()?.next_deadline_ns()
    }

    /// Passes on all that is held.
    pub(super) fn flush(&mut self) {
        if let Some(thinner) = &mut self.thinner {
            thinner.flush(&mut |kept| self.output.push_kept(kept));
        }
    }
}
