//! Follows the logs, posts their figures when asked, and tells the operator what they lack.

use std::thread;
use std::time::{Duration, Instant};

use arm_read::input::follow::{Begin, Progress};
use jiff::Timestamp;

use super::board::Board;
use super::metrics::Metrics;
use super::{Figures, tell};
use crate::live::{Live, now_ns};
use crate::render::units::counted;

/// A pipe does not say where its backlog ends. It is taken to end at a silence this long…
const PIPE_SILENCE: Duration = Duration::from_millis(500);

/// …or, if none comes for this long, as soon as reading has caught up.
const PIPE_BACKLOG: Duration = Duration::from_secs(5);

/// Losses are told no more often than this.
const LOSS_INTERVAL: Duration = Duration::from_secs(60);

/// How long the intervals of finished transactions are left to pile up. No figure needs them.
const TIDY_INTERVAL: Duration = Duration::from_millis(250);

/// The logs behind a [`Board`].
pub struct Feed {
    live: Live<Figures>,
    /// Those of `--by`.
    keys: Vec<String>,
    tidied_at: Instant,
    told_notes: Vec<String>,
    told_warnings: u64,
    told_lost: u64,
    told_lost_at: Option<Instant>,
}

impl Feed {
    /// Reads what the logs already hold. `keys` are the labels that they are expected to have.
    pub fn after_backlog(
        live: Live<Figures>,
        begin: Begin,
        keys: &[String],
    ) -> anyhow::Result<Self> {
        let (began, began_at) = (Instant::now(), Timestamp::now());
        let mut feed = Self {
            live,
            keys: keys.to_vec(),
            tidied_at: began,
            told_notes: Vec::new(),
            told_warnings: 0,
            told_lost: 0,
            told_lost_at: None,
        };
        for path in feed.live.follower.missing() {
            tell(format_args!("waiting for {path}, which does not exist"));
        }
        feed.catch_up()?;
        while feed.live.follower.pipe_silence() < PIPE_SILENCE && began.elapsed() < PIPE_BACKLOG {
            thread::sleep(Duration::from_millis(10));
            feed.catch_up()?;
        }
        feed.live.pairing.stop_waiting(now_ns())?;
        if begin == Begin::AtStart && feed.live.pairing.so_far().2.span_unix_ns.is_some() {
            // Without a backlog, the right names would be unknown too.
            feed.live.unknown_names(keys).iter().for_each(tell);
            if let Some(metrics) = &mut feed.live.pairing.so_far().0.view.metrics {
                metrics.serving_since = Some(format!("{began_at:.3}"));
            }
        }
        Ok(feed)
    }

    /// Rests until there is a question or it is time to look again, and then reads all that is new.
    pub fn turn(&mut self, board: &Board) -> anyhow::Result<()> {
        let is_asked = board.wait_for_question(self.live.follower.rest());
        let moment = Instant::now();
        self.catch_up()?;
        if is_asked {
            let pairing = &mut self.live.pairing;
            // Waiting for a parent brings nothing but its labels.
            let figures = pairing.so_far().0;
            let is_split = figures.view.metrics.as_ref().is_some_and(Metrics::is_split_by_labels);
            if !is_split && !figures.selects_by_labels() {
                pairing.stop_waiting(now_ns())?;
            }
            Metrics::refresh(&mut self.live, now_ns())?;
            board.post(self.live.pairing.so_far().0.view.clone(), moment);
        }
        Ok(())
    }

    /// Lines that got a warning and were left out.
    pub fn skipped_lines(&self) -> u64 {
        self.live.follower.warnings().skipped_lines
    }

    fn catch_up(&mut self) -> anyhow::Result<()> {
        while self.poll()? == Progress::Behind {}
        self.tell_warnings();
        self.tell_losses();
        self.tell_kept_only();
        Ok(())
    }

    fn poll(&mut self) -> anyhow::Result<Progress> {
        if self.tidied_at.elapsed() >= TIDY_INTERVAL {
            self.live.pairing.give_up_self_times();
            self.tidied_at = Instant::now();
        }
        self.live.poll(now_ns())
    }

    fn tell_warnings(&mut self) {
        let warnings = self.live.follower.warnings();
        let new = warnings.count - std::mem::replace(&mut self.told_warnings, warnings.count);
        let kept = new.min(warnings.latest.len() as u64);
        if new > kept {
            tell(format_args!("{} left out before these", counted(new - kept, "warning")));
        }
        warnings.latest.iter().skip(warnings.latest.len() - kept as usize).for_each(tell);
    }

    fn tell_kept_only(&mut self) {
        let notes = self.live.kept_only_notes(&self.keys);
        notes.iter().filter(|note| !self.told_notes.contains(note)).for_each(tell);
        self.told_notes = notes;
    }

    fn tell_losses(&mut self) {
        let lost = self.live.pairing.so_far().2.lost;
        let is_due = self.told_lost_at.is_none_or(|at| at.elapsed() >= LOSS_INTERVAL);
        if lost > self.told_lost && is_due {
            (self.told_lost, self.told_lost_at) = (lost, Some(Instant::now()));
            let lost = counted(lost, "transaction");
            tell(format_args!("{lost} lost by the recorder so far, and in no figure"));
        }
    }
}
