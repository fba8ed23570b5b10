//! What records pass through on their way to the output.

use arm_log::control::{Change, FileNames};
use arm_log::packed::{Body, Record, Word};
use arm_log::thin::{FILE_KEY, Rules, Thinner};

use super::feed::Feed;
use super::output::Output;
use super::plan::Plan;
use crate::os::process;
use crate::shared::file_names;
use crate::shared::registry::Definitions;
use crate::shared::run::Run;

pub(super) struct Stages {
    run: &'static Run,
    /// Supplied names are taken off, in this room, unless they are wanted of everyone.
    nameless: Option<Vec<Word>>,
    /// They are wanted of some, so the thinner needs them. A module could not tell whose they are.
    some_are_named: bool,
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
        let is_nameless = file_names::are_supplied() && settings.file_names == FileNames::Nowhere;
        let nameless = is_nameless.then(Vec::new);
        Self {
            run,
            nameless,
            some_are_named: false,
            feed,
            has_log,
            thinner,
            output: Output::new(run),
        }
    }

    /// Puts `changes` in force, after a flush and a delivery. The log has so many definitions.
    pub(super) fn change(&mut self, changes: &[Change], defined: u32) {
        let Plan { courses, interval_ns, attrs } = Plan::new(self.run.setup, changes);
        self.output.declare(interval_ns, attrs);
        self.nameless = courses.iter().any(|course| !course.unwritten.is_empty()).then(Vec::new);
        self.some_are_named = courses.iter().any(|course| course.unwritten.is_empty());
        let thinner = self.thinner.get_or_insert_with(|| {
            let interval_ns = self.run.setup.settings.interval.as_nanos() as u64;
            let rules =
                Rules { thresholds: Default::default(), interval_ns, kept_only: Vec::new() };
            Thinner::new(rules, self.run.pid)
        });
        thinner.change(courses, Definitions::all().take(defined as usize).map(|it| it.body));
        self.read_wall_clock();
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
        if self.nameless.is_some() && may_name_a_file(record) {
            return self.push_nameless(record, now_ns);
        }
        self.feed.iter_mut().for_each(|feed| feed.push(record));
        self.log(record, now_ns);
    }

    #[cold]
    #[inline(never)]
    fn push_nameless(&mut self, named: &Record<'_>, now_ns: u64) {
        let mut room = self.nameless.take().unwrap_or_default();
        let mut nameless = *named;
        if let Some(attrs) = nameless.body.attrs_mut() {
            *attrs = attrs.without(&[FILE_KEY], &mut room);
        }
        self.feed.iter_mut().for_each(|feed| feed.push(&nameless));
        let record = if self.some_are_named { named } else { &nameless };
        if !matches!(record.body, Body::Update { link: false, attrs, .. } if attrs.0.is_empty()) {
            self.log(record, now_ns);
        }
        self.nameless = Some(room);
    }

    #[inline(always)]
    fn log(&mut self, record: &Record<'_>, now_ns: u64) {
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
            if self.run.setup.thinning.is_none() && thinner.is_needless() {
                self.thinner = None;
            }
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

/// This shows sooner in the words than in the attributes.
#[inline(always)]
fn may_name_a_file(record: &Record<'_>) -> bool {
    let mut body = record.body;
    body.attrs_mut().is_some_and(|attrs| attrs.0.contains(b"file\0\0\0\0"))
}
