//! The quantities, such as `bytes`, that are larger in the slow ones than in the rest.

use std::collections::BTreeMap;

use arm_read::catalog::{Catalog, ClassId, KeyId};

use super::evidence::{Contrast, SHOWN, is_significant};
use super::sample::Sample;
use crate::analysis::capture::{Capture, Span};

/// The slow ones are large from so many times the mean of the rest.
const LARGER: f64 = 3.0;

/// A quantity that goes with being slow. Figures are for one call.
#[derive(Clone, Debug, PartialEq)]
pub struct Size {
    /// The quantity's key.
    pub key: String,
    /// The class that has it, where that is below the one that is studied.
    pub child: Option<String>,
    /// Its median in the slow ones, weighed by their time.
    pub slow: f64,
    /// Its mean in the rest.
    pub rest: f64,
}

/// One quantity in one tree.
#[derive(Clone, Copy, Default)]
struct Reading {
    sum: f64,
    calls: f64,
    /// Whether it comes from totals, which hide how the single values lie.
    is_blurred: bool,
    latency_ns: f64,
}

impl Reading {
    fn mean(&self) -> f64 {
        self.sum / self.calls.max(1.0)
    }

    /// The chance that it is `least` or more. For totals it is the highest that their mean allows.
    fn reaches(&self, least: f64) -> f64 {
        let ratio = (self.mean() / least).clamp(0.0, 1.0);
        if self.is_blurred { ratio } else { ratio.floor() }
    }
}

/// A child's class, and a key.
type Quantity = (Option<ClassId>, KeyId);

fn readings<'a>(
    spans: impl Iterator<Item = &'a Span>,
    own: ClassId,
    catalog: &Catalog,
) -> BTreeMap<Quantity, Reading> {
    let mut readings = BTreeMap::<_, Reading>::new();
    for span in spans {
        let child = Some(catalog.path(span.path).class).filter(|&class| class != own);
        // A time is an effect of being slow.
        for &(key, value) in
            span.quantities.iter().filter(|it| !catalog.key(it.0).name.ends_with("_ns"))
        {
            let reading = readings.entry((child, key)).or_default();
            reading.sum += value as f64;
            reading.calls += span.count() as f64;
        }
    }
    readings
}

/// The class's own quantities come first, and each key is named once.
pub(super) fn sizes(trees: &[Vec<&Capture>; 2], sample: &Sample, catalog: &Catalog) -> Vec<Size> {
    let totals = readings(sample.totals.values(), sample.class, catalog);
    let mut sides = BTreeMap::<Quantity, [Vec<Reading>; 2]>::new();
    for (side, tree) in (0..2).flat_map(|side| trees[side].iter().map(move |tree| (side, tree))) {
        let (is_blurred, latency_ns) = (tree.spans[0].is_fold(), tree.spans[0].latency_ns() as f64);
        let found = match (is_blurred, side) {
            (false, _) => readings(tree.spans.iter(), sample.class, catalog),
            (true, 0) => continue,
            (true, _) => totals.clone(),
        };
        for (quantity, reading) in found {
            sides.entry(quantity).or_default()[side].push(Reading {
                is_blurred,
                latency_ns,
                ..reading
            });
        }
    }
    let slow_ns: f64 = trees[0].iter().map(|tree| tree.spans[0].latency_ns() as f64).sum();
    let (tried, mut sizes) = (sides.len() as f64, Vec::<Size>::new());
    for ((child, key), [mut slow, rest]) in sides {
        slow.sort_by(|a, b| b.mean().total_cmp(&a.mean()));
        let mut half_ns = slow_ns / 2.0;
        let Some(median) = slow.iter().find(|it| {
            half_ns -= it.latency_ns;
            half_ns <= 0.0
        }) else {
            continue;
        };
        let median = median.mean();
        let mean = rest.iter().map(Reading::mean).sum::<f64>() / rest.len().max(1) as f64;
        let large = |side: &[Reading]| {
            (
                side.iter().map(|it| it.reaches(median / 2.0)).sum::<f64>().ceil() as usize,
                side.len(),
            )
        };
        let key = catalog.key(key).name.clone();
        if median > (LARGER * mean).max(0.0)
            && is_significant(
                Contrast { slow: large(&slow), rest: large(&rest) }.surprise(0.0),
                tried,
            )
            && sizes.iter().all(|it| it.key != key)
        {
            let child = child.map(|class| catalog.class(class).name.clone());
            sizes.push(Size { key, child, slow: median, rest: mean });
        }
    }
    sizes.sort_by(|a, b| (&a.child, &a.key).cmp(&(&b.child, &b.key)));
    sizes.truncate(SHOWN);
    sizes
}
