//! The flags that filter every view, and what there is to say about their effect.

pub(crate) mod names;

use anyhow::ensure;
use arm_cli::Moment;
use arm_read::catalog::Catalog;
use arm_read::filter::{Condition, Filter, Selected};
use arm_read::pairing::{Health, Paired};
use arm_read::stream::{View, Window};

use crate::render::notes;
use crate::render::text::printable;
use crate::render::units::{intervals, wall_time};

/// Which transactions a view shows.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Selection {
    /// Only what started at or after this: 2026-12-25T09:00:00Z, "2026-12-25 09:00+01:00", 09:00, 2h
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub since: Option<Moment>,
    /// Only what started before this
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub until: Option<Moment>,
    /// Only where a label (or host, pid, thread, run, status, application, transaction, folder,
    /// size) has this value. Also KEY!=VALUE, KEY~GLOB, 'duration>10ms', 'bytes<4KiB' (repeatable)
    #[arg(long = "where", value_name = "KEY=VALUE")]
    pub conditions: Vec<Condition>,
    /// Only the classes with this name; * and ? are wildcards (repeatable)
    #[arg(long = "transaction", value_name = "GLOB")]
    pub globs: Vec<String>,
    /// See [`Filter::sets_lasting_apart`].
    #[arg(skip)]
    pub sets_lasting_apart: bool,
}

impl Selection {
    /// What the flags select.
    pub fn filter(&self) -> Filter {
        let [since_ns, until_ns] = [self.since, self.until].map(|end| end.map(|end| end.0));
        let (conditions, globs) = (self.conditions.clone(), self.globs.clone());
        let (window, sets_lasting_apart) = (Window { since_ns, until_ns }, self.sets_lasting_apart);
        Filter { window, conditions, globs, sets_lasting_apart }
    }

    /// The keys whose values `--where` matches.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.conditions.iter().filter(|it| !it.is_comparison()).map(Condition::key)
    }

    /// A view that passes the selected items on to `view`.
    pub fn apply<V: View>(&self, view: V) -> anyhow::Result<Selected<V>> {
        if let (Some(since), Some(until)) = (self.since, self.until) {
            let (from, to) = (wall_time(since.0), wall_time(until.0));
            ensure!(since < until, "--since ({from}) must be before --until ({to})");
        }
        Ok(self.filter().apply(view))
    }
}

/// `from 2026-12-25 09:00:00.000 UTC`, and so on. `None` with no time filter.
fn window_text(window: Window) -> Option<String> {
    let ends = [("from", window.since_ns), ("until", window.until_ns)];
    let ends = ends.map(|(word, end)| end.map(|end_ns| format!("{word} {}", wall_time(end_ns))));
    ends.into_iter().flatten().reduce(|from, until| format!("{from} {until}"))
}

/// After the pass: refuses unknown names, narrows the span to the window, and adds remarks.
pub fn conclude<V>(paired: Paired<Selected<V>>) -> anyhow::Result<Paired<V>> {
    let Paired { view, catalog, mut health } = paired;
    Ok(Paired { view: conclude_one(view, &catalog, &mut health)?, catalog, health })
}

/// The same for one of several views of a pass.
pub fn conclude_one<V>(
    selected: Selected<V>,
    catalog: &Catalog,
    health: &mut Health,
) -> anyhow::Result<V> {
    let Filter { window, conditions, globs, .. } = selected.filter();
    conditions.iter().try_for_each(|condition| names::check_condition(condition, catalog))?;
    globs.iter().try_for_each(|glob| names::check_glob(glob, catalog))?;
    let times = window_text(*window);
    health.nothing_selected = selected.is_starved();
    if health.nothing_selected {
        let mut remark = "No transaction matches the filters".to_owned();
        if let (Some(times), Some((first, last))) = (&times, health.span_unix_ns) {
            let (first, last) = (wall_time(first), wall_time(last));
            remark += &format!(" {times}. The logs run from {first} to {last}");
        }
        health.remarks.push(printable(&remark).into_owned() + ".");
    } else {
        health.remarks.extend(times.map(|times| format!("Only what started {times}.")));
    }
    if let Some(length) = selected.cut_totals().map(intervals) {
        health.remarks.push(format!(
            "The log is thinned (ARM_SLOW): its totals are selected {length} at a time."
        ));
    }
    let matched = conditions.iter().filter(|it| !it.is_comparison());
    health.remarks.extend(notes::on_keys(health, catalog, matched.map(Condition::dimension)));
    health.remarks.extend(notes::on_undecided(selected.undecided()));
    let lasting = selected.lasting().iter().map(|(&class, &n)| (&*catalog.class(class).name, n));
    health.remarks.extend(notes::on_set_apart(lasting));
    health.nothing_selected |= !selected.has_any() && !selected.lasting().is_empty();
    health.span_unix_ns = health.span_unix_ns.and_then(|(first, last)| {
        let first = window.since_ns.map_or(first, |since_ns| first.max(since_ns));
        let last = window.until_ns.map_or(last, |until_ns| last.min(until_ns));
        (first <= last).then_some((first, last))
    });
    Ok(selected.view)
}
