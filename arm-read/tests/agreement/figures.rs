//! All that a view can learn of a log, in a form that does not depend on the order of items.

use std::path::PathBuf;

use arm_read::catalog::Catalog;
use arm_read::filter::{Filter, Selected};
use arm_read::input::{self, Listener, ReadOutcome};
use arm_read::pairing::{Health, Paired, Pairing};
use arm_read::stream::{Item, Measure, View, Window};

#[derive(Default)]
pub struct Items {
    lines: Vec<String>,
    /// Makes each record take the general rules.
    pub one_by_one: bool,
}

impl View for Items {
    fn wants_labels(&self) -> bool {
        true
    }

    fn wants_stops(&self) -> bool {
        self.one_by_one
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        let Item { id, origin, class_in_run, depth, parent, root, start_unix_ns, .. } = item;
        let mut labels: Vec<_> =
            item.labels.as_slice().iter().map(|it| (&catalog.key(it.0).name, &it.1)).collect();
        labels.sort();
        let quantities: Vec<_> =
            item.quantities.iter().map(|it| (&catalog.key(it.0).name, it.1)).collect();
        let measure = match item.measure {
            Measure::Thinned { tally, span_ns, .. } => {
                let buckets: Vec<_> = tally.histogram.buckets().collect();
                let times = [tally.total_ns, tally.self_ns, tally.min_ns, tally.max_ns];
                format!("{:?}", (tally.count, tally.failed, times, buckets, span_ns))
            }
            measure => format!("{measure:?}"),
        };
        let place = (id, catalog.path_text(item.path), depth, parent, root, origin, class_in_run);
        self.lines.push(format!("{place:?} {start_unix_ns} {measure} {labels:?} {quantities:?}"));
        Ok(())
    }
}

#[derive(Debug)]
pub struct Figures {
    pub items: Vec<String>,
    keys: Vec<String>,
    pub health: Health,
}

impl Figures {
    pub fn of(pairing: Pairing<Selected<Items>>) -> Self {
        let Paired { view, catalog, health } = pairing.finish().unwrap();
        let (mut items, mut keys) = (view.view.lines, Vec::new());
        keys.extend(catalog.keys().map(|(_, key)| format!("{key:?}")));
        items.sort();
        keys.sort();
        Self { items, keys, health }
    }

    #[track_caller]
    pub fn assert_equal(&self, expected: &Self, case: impl std::fmt::Display) {
        let first = self.items.iter().zip(&expected.items).find(|pair| pair.0 != pair.1);
        assert_eq!((first, self.items.len()), (None, expected.items.len()), "{case}");
        assert_eq!(self.keys, expected.keys, "{case}");
        let health = |figures: &Self| Health { crossing_class: None, ..figures.health.clone() };
        assert_eq!(format!("{:?}", health(self)), format!("{:?}", health(expected)), "{case}");
    }
}

pub fn pairing(window: Window, items: Items) -> Pairing<Selected<Items>> {
    Pairing::new(Default::default(), Filter { window, ..Filter::default() }.apply(items))
}

#[derive(Default)]
struct Heard {
    outcome: ReadOutcome,
    bytes: u64,
}

impl Listener for Heard {
    fn skip(&mut self, warning: String) {
        self.outcome.skip(warning);
    }

    fn note(&mut self, note: String) {
        self.outcome.note(note);
    }

    fn progress(&mut self, bytes: u64, _: Option<u64>) {
        self.bytes = bytes;
    }
}

/// Also gives about how many bytes were read from the files.
pub fn read(
    logs: &[PathBuf],
    options: &input::Options,
    mut pairing: Pairing<Selected<Items>>,
) -> (Figures, u64) {
    let mut heard = Heard::default();
    input::read(logs, options, &mut pairing, &mut heard).unwrap();
    // One test tears a line on purpose.
    heard.outcome.warnings.retain(|warning| !warning.contains("cut short: `stop 100 100 3"));
    assert_eq!(heard.outcome.warnings, [""; 0]);
    (Figures::of(pairing), heard.bytes)
}
