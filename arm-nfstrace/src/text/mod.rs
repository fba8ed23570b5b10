//! Reads events from the text of tracefs or of `trace-cmd report`.
//!
//! The text is read twice. A loss is marked only where it ends, when other CPUs' events from
//! within it have gone by, so a [`Survey`] first finds where each one begins.

mod fields;
mod line;
mod lines;
mod survey;

use std::io::{self, BufRead};

use crate::event::Event;
use line::Line;
use lines::Lines;
pub use survey::Survey;

/// Gives `take` the events of the text that `survey` was made of, and `warn` the number and the
/// fault of each line that is skipped.
pub fn read(
    text: impl BufRead,
    survey: &Survey,
    mut take: impl FnMut(&Event<'_>) -> io::Result<()>,
    mut warn: impl FnMut(u64, &str),
) -> io::Result<()> {
    let mut lines = Lines::new(text.take(survey.bytes));
    let mut gaps = survey.gaps.iter().peekable();
    let mut time_ns = survey.first_ns.unwrap_or(0);
    while lines.advance()? {
        if let Some(gap) = gaps.next_if(|gap| gap.after_line < lines.number) {
            take(&Event::lost(time_ns, Some(0), gap.until_ns))?;
        }
        match lines.classify() {
            Line::Event(head) => {
                time_ns = head.time_ns;
                match fields::parse(head.rest) {
                    Ok(Some(what)) => take(&head.event(what))?,
                    Ok(None) => {}
                    Err(field) => {
                        warn(lines.number, &format!("the event has no readable {field}"));
                        take(&Event::lost(time_ns, Some(1), 0))?;
                    }
                }
            }
            Line::Loss { events, .. } => take(&Event::lost(time_ns, events, 0))?,
            Line::Stray(fault) => warn(lines.number, fault),
            Line::Tracer(_) | Line::Remark => {}
        }
    }
    Ok(())
}
