//! Tells the user, on standard error, about warnings and progress while logs are read.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use arm_read::input::{Listener, ReadOutcome};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Shorter reads show no progress bar.
const PATIENCE: Duration = Duration::from_millis(500);

pub(super) struct StderrListener {
    outcome: ReadOutcome,
    told: usize,
    bar_due: Option<Instant>,
    bar: Option<ProgressBar>,
}

impl StderrListener {
    pub(super) fn new(with_progress: bool) -> Self {
        let with_progress = with_progress && io::stderr().is_terminal();
        let bar_due = with_progress.then(|| Instant::now() + PATIENCE);
        Self { outcome: ReadOutcome::default(), told: 0, bar_due, bar: None }
    }

    fn tell_news(&mut self) {
        for warning in &self.outcome.warnings[self.told..] {
            match &self.bar {
                Some(bar) => bar.suspend(|| tell(warning)),
                None => tell(warning),
            }
        }
        self.told = self.outcome.warnings.len();
    }

    /// Gives the number of lines that were skipped.
    pub(super) fn finish(mut self) -> u64 {
        self.bar = None;
        let ReadOutcome { skipped_lines: skipped, further_warnings: more, .. } = self.outcome;
        if more > 0 {
            tell(&format!("… and {more} more not shown; {skipped} lines were skipped in all"));
        }
        skipped
    }
}

fn tell(message: &str) {
    // A closed stderr is no reason to stop reading.
    let _ = writeln!(io::stderr(), "{message}");
}

impl Listener for StderrListener {
    fn skip(&mut self, warning: String) {
        self.outcome.skip(warning);
        self.tell_news();
    }

    fn note(&mut self, note: String) {
        self.outcome.note(note);
        self.tell_news();
    }

    fn progress(&mut self, bytes: u64, total_bytes: Option<u64>) {
        if self.bar_due.take_if(|due| *due <= Instant::now()).is_some() {
            let (bar, template) = match total_bytes {
                Some(total) => {
                    (ProgressBar::new(total), "reading {wide_bar} {bytes} of {total_bytes}, {eta}")
                }
                None => (ProgressBar::no_length(), "reading {spinner} {elapsed}"),
            };
            let style = ProgressStyle::with_template(template).expect("the templates are valid");
            let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
            self.bar = Some(bar.with_position(bytes));
        }
        if let Some(bar) = &self.bar {
            bar.set_position(bytes);
        }
    }
}
