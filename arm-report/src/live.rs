//! Growing logs, followed, paired and filtered into a view: what `top` and `serve` stand on.

use std::path::PathBuf;
use std::time::SystemTime;

use arm_read::filter::Selected;
use arm_read::input::follow::{Begin, Follower, Progress};
use arm_read::pairing::{Options, Pairing};
use arm_read::stream::View;

use crate::render::notes;
use crate::selection::Selection;
use crate::selection::names::{check_class, check_condition, check_glob, check_label};

const SECOND_NS: u64 = 1_000_000_000;

/// The wall clock.
pub fn now_ns() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_nanos() as i64)
}

/// Keeps the view `V` up to date with some logs.
pub struct Live<V> {
    pub(crate) follower: Follower,
    pub(crate) pairing: Pairing<Selected<V>>,
    pub(crate) selection: Selection,
    pub(crate) has_caught_up: bool,
    roots: Vec<String>,
    swept_ns: i64,
}

impl<V: View> Live<V> {
    /// Begins to follow `logs` when the wall clock says `now_ns`.
    pub fn new(
        logs: &[PathBuf],
        begin: Begin,
        options: Options,
        selection: &Selection,
        view: V,
        now_ns: i64,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            roots: options.roots.clone(),
            pairing: Pairing::new(options, selection.apply(view)?),
            follower: Follower::new(logs, begin, &Default::default())?,
            selection: selection.clone(),
            has_caught_up: false,
            swept_ns: now_ns,
        })
    }

    /// Reads on for a moment.
    pub fn poll(&mut self, now_ns: i64) -> anyhow::Result<Progress> {
        let progress = self.follower.poll(&mut self.pairing)?;
        let is_behind = progress == Progress::Behind;
        let first_catch_up = !is_behind && !std::mem::replace(&mut self.has_caught_up, true);
        // While behind, a parent that seems late is more likely just not read yet.
        let interval_ns = if is_behind { 10 * SECOND_NS } else { SECOND_NS };
        if first_catch_up || now_ns.abs_diff(self.swept_ns) >= interval_ns {
            self.swept_ns = now_ns;
            self.pairing.sweep(now_ns)?;
        }
        Ok(progress)
    }

    /// A sentence for each of `keys`, and each key of `--where`, that only kept trees have, and
    /// for a comparison that totals cannot answer.
    pub fn kept_only_notes(&mut self, keys: &[String]) -> Vec<String> {
        let keys = keys.iter().map(String::as_str).chain(self.selection.keys());
        let (selected, catalog, health) = self.pairing.so_far();
        let keys = Vec::from_iter(keys);
        let mut notes = notes::on_kept_only_keys(catalog, keys.iter().copied());
        notes.extend(notes::on_sizes(health, catalog, &keys));
        notes.extend(notes::on_undecided(selected.undecided()));
        notes
    }

    /// A sentence for each of `keys`, and each name in the flags, that the logs lack so far.
    ///
    /// These are no errors, as the name may yet come.
    pub fn unknown_names(&mut self, keys: &[String]) -> Vec<String> {
        let catalog = self.pairing.so_far().1;
        let conditions = self.selection.conditions.iter().map(|it| check_condition(it, catalog));
        let labels = keys.iter().map(|key| check_label(key, catalog)).chain(conditions);
        let globs = self.selection.globs.iter().map(|glob| check_glob(glob, catalog));
        let unknown =
            labels.chain(globs).chain(self.roots.iter().map(|it| check_class(it, catalog)));
        unknown.filter_map(Result::err).map(|error| format!("So far {error}.")).collect()
    }
}
