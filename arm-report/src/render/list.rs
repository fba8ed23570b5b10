//! The classic listing: definitions, and a line for each stop, in the order of the log.

use std::io::{self, Write};

use arm_log::{RunId, Status, Text};
use arm_read::catalog::Catalog;
use arm_read::stream::{Event, Item, Measure, View};
use rustc_hash::FxHashMap;

use super::text::printable;

/// Writes the listing as the log is read.
#[derive(Debug)]
pub struct Listing<W> {
    out: W,
    filtered: Option<Filtered>,
}

/// Filters need whole trees, so under them lines come tree by tree, and `end` lines last.
#[derive(Debug, Default)]
struct Filtered {
    titles: FxHashMap<(RunId, u32), String>,
    /// The depth and the line of each transaction whose children are still coming.
    parents: Vec<(usize, String)>,
    ends: Vec<u32>,
}

fn quoted(text: Text<'_>) -> String {
    format!("\"{}\"", printable(&String::from_utf8_lossy(text.escaped())))
}

fn title(name: Text<'_>, detail: Text<'_>) -> String {
    quoted(if detail.escaped().is_empty() { name } else { detail })
}

/// The listing numbers applications from 0.
fn ordinal(application: u32) -> u32 {
    application.saturating_sub(1)
}

fn stop_line(title: &str, class: u32, duration_ns: u64, status: Status) -> String {
    let micros = duration_ns.saturating_add(500) / 1000;
    let ending = match status {
        Status::Failed => " failed",
        Status::Aborted => " aborted",
        Status::Good | Status::Unknown => "",
    };
    format!("{title} ({class}) = {}.{:06} sec{ending}", micros / 1_000_000, micros % 1_000_000)
}

impl<W: Write> Listing<W> {
    /// A listing of every stop or, if `is_filtered`, of the items that it is given.
    pub fn new(out: W, is_filtered: bool) -> Self {
        Self { out, filtered: is_filtered.then(Filtered::default) }
    }

    /// Writes what is left, and gives the output back.
    pub fn finish(mut self) -> io::Result<W> {
        self.write_parents_from(0)?;
        for application in self.filtered.into_iter().flat_map(|filtered| filtered.ends) {
            writeln!(self.out, "end {}", ordinal(application))?;
        }
        Ok(self.out)
    }

    fn write_parents_from(&mut self, depth: usize) -> io::Result<()> {
        while let Some(filtered) = &mut self.filtered
            && let Some((_, line)) = filtered.parents.pop_if(|parent| parent.0 >= depth)
        {
            writeln!(self.out, "{line}")?;
        }
        Ok(())
    }
}

impl<W: Write> View for Listing<W> {
    fn wants_stops(&self) -> bool {
        self.filtered.is_none()
    }

    fn prints_as_it_goes(&self) -> bool {
        true
    }

    fn item(&mut self, item: &Item<'_>, _: &Catalog) -> anyhow::Result<()> {
        self.write_parents_from(item.depth)?;
        if let (Some(filtered), Measure::Finished(it)) = (&mut self.filtered, item.measure)
            && let Some(title) = filtered.titles.get(&(item.id.run, item.class_in_run))
        {
            let line = stop_line(title, item.class_in_run, it.duration_ns, it.status);
            filtered.parents.push((item.depth, line));
        }
        Ok(())
    }

    fn unselected(&mut self, item: &Item<'_>, _: &Catalog) -> anyhow::Result<()> {
        Ok(self.write_parents_from(item.depth)?)
    }

    fn event(&mut self, event: &Event<'_>) -> anyhow::Result<()> {
        let out = &mut self.out;
        match (*event, &mut self.filtered) {
            (Event::Init { application, name, user }, _) => {
                writeln!(out, "init {} = {} {}", ordinal(application), quoted(name), quoted(user))?;
            }
            (Event::GetId { run, class, application, name, detail }, filtered) => {
                let application = ordinal(application);
                writeln!(
                    out,
                    "getid {class} = {application} {} {} 0",
                    quoted(name),
                    quoted(detail)
                )?;
                if let Some(filtered) = filtered {
                    filtered.titles.insert((run, class), title(name, detail));
                }
            }
            (Event::Stop { class, name, detail, duration_ns, status }, _) => {
                writeln!(out, "{}", stop_line(&title(name, detail), class, duration_ns, status))?;
            }
            (
                Event::Thinned { .. }
                | Event::State { .. }
                | Event::Watch { .. }
                | Event::LeftOpen { .. },
                _,
            ) => {}
            (Event::End { application }, None) => writeln!(out, "end {}", ordinal(application))?,
            (Event::End { application }, Some(filtered)) => filtered.ends.push(application),
        }
        Ok(())
    }
}
