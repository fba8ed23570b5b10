//! Hands batches to the sink, and tells the user about warnings and progress.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use arm_log::{Attrs, Body, Parent, Record, RunId, parse_line};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::batch::{Batch, Inventory, Item, Origin};
use super::{Leaf, ReadOutcome, RecordSink, Refusal};

/// Later warnings are only counted.
const SHOWN_WARNINGS: usize = 20;

/// Shorter reads show no progress bar.
const PATIENCE: Duration = Duration::from_millis(500);

/// The leaf that `items` begin with, whose attributes begin `text`.
#[inline(always)]
fn leaf_in<'a>(items: &[Item], text: &'a [u8]) -> Option<Leaf<'a>> {
    let [start, stop] = items.first_chunk()?;
    let &Item::Start { thread, time_ns: start_ns, number, class, text: start_bytes, .. } = start
    else {
        return None;
    };
    let is_plain =
        matches!(start, Item::Start { has_parent: false, link: false, backdated: false, .. });
    match *stop {
        Item::Stop { thread: on, time_ns: stop_ns, number: of, status, text: stop_bytes }
            if is_plain && (on, of) == (thread, number) =>
        {
            let attrs = Attrs::from_text(&text[..start_bytes as usize + stop_bytes as usize]);
            Some(Leaf { thread, number, class, start_ns, stop_ns, status, attrs })
        }
        _ => None,
    }
}

/// By default it prints nothing.
#[derive(Default)]
pub(super) struct Delivery {
    inventory: Inventory,
    origin: Option<Origin>,
    outcome: ReadOutcome,
    unshown_warnings: u64,
    prints: bool,
    bar_due: Option<Instant>,
    bar: Option<ProgressBar>,
}

impl Delivery {
    pub(super) fn printing(with_progress: bool) -> Self {
        let with_progress = with_progress && io::stderr().is_terminal();
        let bar_due = with_progress.then(|| Instant::now() + PATIENCE);
        Self { prints: true, bar_due, ..Self::default() }
    }

    /// Empties `batch` into `sink`.
    pub(super) fn deliver(
        &mut self,
        batch: &mut Batch,
        sink: &mut impl RecordSink,
    ) -> anyhow::Result<()> {
        if let Some(inventory) = batch.inventory.take() {
            self.inventory = inventory;
        }
        let mut origin = self.origin.unwrap_or(Origin { log: 0, line: 0, run: RunId(0), pid: 0 });
        let mut parents = batch.parents.iter().copied();
        let (mut items, mut rest) = (&batch.items[..], &batch.text[..]);
        while let [item, later @ ..] = items {
            let Origin { run, pid, .. } = origin;
            if let Some(leaf) = leaf_in(items, rest)
                && sink.leaf(run, &leaf)?
            {
                (items, rest) = (&later[1..], &rest[leaf.attrs.text().len()..]);
                origin.line += 2;
                continue;
            }
            items = later;
            let mut take = |length: u32| {
                let taken;
                (taken, rest) = rest.split_at(length as usize);
                taken
            };
            let taken = match *item {
                Item::Start {
                    thread,
                    time_ns,
                    number,
                    class,
                    has_parent,
                    link,
                    backdated,
                    text,
                } => {
                    let parent = if has_parent { parents.next() } else { None };
                    let parent = parent.unwrap_or(Parent::Inferred);
                    let attrs = Attrs::from_text(take(text));
                    let body = Body::Start { number, class, parent, link, backdated, attrs };
                    sink.record(run, &Record { pid, thread, time_ns, body })
                }
                Item::Stop { thread, time_ns, number, status, text } => {
                    let attrs = Attrs::from_text(take(text));
                    let body = Body::Stop { number, status, self_ns: None, attrs };
                    sink.record(run, &Record { pid, thread, time_ns, body })
                }
                Item::Update { thread, time_ns, number, link, text } => {
                    let body = Body::Update { number, link, attrs: Attrs::from_text(take(text)) };
                    sink.record(run, &Record { pid, thread, time_ns, body })
                }
                Item::Line { text } => match parse_line(take(text))? {
                    Some(record) => sink.record(run, &record),
                    None => Ok(()),
                },
                Item::From { log, line, run, pid } => {
                    origin = Origin { log, line, run, pid };
                    continue;
                }
                Item::Warning { skipped, text } => {
                    self.warn(skipped, String::from_utf8_lossy(take(text)));
                    continue;
                }
            };
            if let Err(refusal) = taken {
                self.refused(refusal, origin)?;
            }
            origin.line += 1;
        }
        self.origin = Some(origin);
        self.show_progress(batch.progress_bytes);
        batch.clear();
        Ok(())
    }

    #[cold]
    fn refused(&mut self, refusal: Refusal, origin: Origin) -> anyhow::Result<()> {
        match refusal {
            Refusal::BadLine(cause) => {
                let name = &self.inventory.names[origin.log as usize];
                self.warn(true, format!("{name}:{}: {cause}", origin.line));
                Ok(())
            }
            Refusal::Fatal(error) => Err(error),
        }
    }

    fn warn(&mut self, skipped: bool, message: impl Display) {
        self.outcome.skipped_lines += u64::from(skipped);
        if self.outcome.warnings.len() < SHOWN_WARNINGS {
            self.say(message.to_string());
        } else {
            self.unshown_warnings += 1;
        }
    }

    fn say(&mut self, message: String) {
        // A closed stderr is no reason to stop reading.
        let print = || drop(writeln!(io::stderr(), "{message}"));
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None if self.prints => print(),
            None => {}
        }
        self.outcome.warnings.push(message);
    }

    fn show_progress(&mut self, bytes: u64) {
        if self.bar_due.take_if(|due| *due <= Instant::now()).is_some() {
            let (bar, template) = match self.inventory.bytes {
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

    pub(super) fn finish(mut self) -> ReadOutcome {
        self.bar = None;
        if self.unshown_warnings > 0 {
            let (more, skipped) = (self.unshown_warnings, self.outcome.skipped_lines);
            self.say(format!("… and {more} more not shown; {skipped} lines were skipped in all"));
        }
        self.outcome
    }
}
