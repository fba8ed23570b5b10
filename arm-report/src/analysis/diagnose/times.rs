//! Sets of stretches of the wall clock.

/// Stretches that do not overlap, in order, each with the length of all before it.
#[derive(Clone, Debug, Default)]
pub(super) struct Times(Vec<([i64; 2], f64)>);

pub(super) fn length_ns([from, until]: [i64; 2]) -> f64 {
    until.saturating_sub(from).max(0) as f64
}

impl FromIterator<[i64; 2]> for Times {
    fn from_iter<I: IntoIterator<Item = [i64; 2]>>(stretches: I) -> Self {
        let (mut sorted, mut times) = (Vec::from_iter(stretches), Self::default());
        sorted.sort_unstable();
        for [from, until] in sorted {
            match times.0.last_mut() {
                Some((last, _)) if from <= last[1] => last[1] = last[1].max(until),
                _ => times.0.push(([from, until], times.length_ns())),
            }
        }
        times
    }
}

impl Times {
    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    pub(super) fn length_ns(&self) -> f64 {
        self.0.last().map_or(0.0, |&(last, before_ns)| before_ns + length_ns(last))
    }

    pub(super) fn widened(&self, by_ns: i64) -> Self {
        self.0
            .iter()
            .map(|(it, _)| [it[0].saturating_sub(by_ns), it[1].saturating_add(by_ns)])
            .collect()
    }

    /// From the first moment to the last.
    pub(super) fn hull(&self) -> [i64; 2] {
        self.0.first().zip(self.0.last()).map_or([0, 0], |(first, last)| [first.0[0], last.0[1]])
    }

    fn length_before_ns(&self, moment: i64) -> f64 {
        let begun = &self.0[..self.0.partition_point(|it| it.0[0] < moment)];
        begun.last().map_or(0.0, |&([from, until], ns)| ns + length_ns([from, until.min(moment)]))
    }

    /// The length of the time that is in both.
    pub(super) fn shared_ns(&self, other: &Self) -> f64 {
        other.0.iter().map(|it| self.share_of(it.0) * length_ns(it.0)).sum()
    }

    /// The fraction of `stretch` that lies in them.
    pub(super) fn share_of(&self, [from, until]: [i64; 2]) -> f64 {
        let until = until.max(from.saturating_add(1));
        (self.length_before_ns(until) - self.length_before_ns(from))
            / length_ns([from, until]).max(1.0)
    }
}

/// The run of `scores`, each at its moment and in order, with the highest sum, less `cost` for each
/// nanosecond between them. Gives the first and the last moment.
pub(super) fn best_run(scores: impl Iterator<Item = (i64, f64)>, cost: f64) -> Option<[i64; 2]> {
    let (mut best, mut run) = (None::<(f64, _)>, (0.0, [0; 2]));
    for (moment, score) in scores {
        let carried = run.0 - cost * length_ns([run.1[1], moment]);
        run = if carried > 0.0 {
            (carried + score, [run.1[0], moment])
        } else {
            (score, [moment; 2])
        };
        if run.0 > best.map_or(0.0, |best| best.0) {
            best = Some(run);
        }
    }
    best.map(|best| best.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stretches_that_overlap_count_once() {
        let times = Times::from_iter([[30, 40], [0, 10], [5, 20]]);
        assert_eq!((times.count(), times.length_ns(), times.hull()), (2, 30.0, [0, 40]));
        assert_eq!([[10, 50], [20, 30], [35, 35]].map(|it| times.share_of(it)), [0.5, 0.0, 1.0]);
    }

    #[test]
    fn a_run_bridges_only_the_gaps_that_it_can_pay_for() {
        let scores = [(0, 5.0), (100, 20.0), (105, -3.0), (110, 20.0), (200, 5.0)];
        assert_eq!(best_run(scores.into_iter(), 1.0), Some([100, 110]));
        assert_eq!(best_run([(1, -1.0)].into_iter(), 0.0), None);
    }
}
