//! From a transaction's looks to the time that it spent in each way.
//!
//! The looks say where a thread was, and the scheduler's counters for how long it ran and waited
//! to. Those are exact while it is blocked, so the time is settled from one blocked look to the next.
//!
//! ```text
//! looks    lock  lock  run  run  run  sleep
//! pieces   |--lock--|---cpu, runnable--|--sleep
//! ```

use std::sync::Arc;

use arm_log::state::StateKind;

use crate::look::{Cause, Counters, Look, Seen};

/// A look, as one transaction has it.
#[derive(Clone)]
pub(crate) struct Moment {
    pub(crate) look: Look,
    /// The counters and samples of two moments go together only if this is the same.
    pub(crate) turn: Option<u64>,
    /// What it saw is taken to hold for at most this long, before it and after it.
    pub(crate) reach_ns: u64,
}

impl Moment {
    fn is_running(&self) -> bool {
        matches!(self.look.seen, Seen::Running)
    }

    fn since(&self, earlier: &Self) -> Option<Counters> {
        (self.turn? == earlier.turn?).then_some(())?;
        self.look.counters?.since(earlier.look.counters?)
    }
}

/// From `from_ns` to `until_ns`, the transaction spent `spent_ns` on `cause`.
#[derive(Clone)]
pub(crate) struct Piece {
    pub(crate) from_ns: u64,
    pub(crate) until_ns: u64,
    pub(crate) spent_ns: u64,
    pub(crate) cause: Arc<Cause>,
    /// Where that is known only afterwards.
    pub(crate) who: Option<String>,
}

impl Piece {
    pub(crate) fn new(cause: Arc<Cause>, [from_ns, until_ns]: [u64; 2], spent_ns: u64) -> Self {
        Self { from_ns, until_ns, spent_ns, cause, who: None }
    }
}

/// `tick_ns` is how far the counter of a running thread's time may lag.
pub(crate) fn pieces(moments: &[Moment], tick_ns: u64) -> Vec<Piece> {
    let (mut pieces, mut begin) = (Vec::new(), 0);
    for end in 1..moments.len() {
        let goes_on = moments[end].is_running()
            && moments[end].since(&moments[end - 1]).is_some()
            && moments.get(end + 1).is_some_and(|next| next.since(&moments[end]).is_some());
        if !goes_on {
            settle(&moments[begin..=end], tick_ns, &mut pieces);
            begin = end;
        }
    }
    pieces
}

/// Takes moments of which all but the first and the last are running.
fn settle(moments: &[Moment], tick_ns: u64, pieces: &mut Vec<Piece>) {
    let ([first, second, ..], [.., last_but_one, last]) = (moments, moments) else { return };
    let [from_ns, until_ns] = [first, last].map(|it| it.look.at_ns);
    let [cpu_ns, runnable_ns] = busy_ns(moments, tick_ns);
    let blocked_ns = (until_ns - from_ns).saturating_sub(cpu_ns + runnable_ns);
    let stayed = last.since(first).is_some_and(|counters| counters.slices == 0);
    let share_ns = |end: &Moment, other: &Moment, inner: &Moment| {
        let share_ns = if other.is_running() { blocked_ns } else { blocked_ns / 2 };
        let most_ns = if stayed { u64::MAX } else { end.reach_ns };
        if end.is_running() {
            0
        } else {
            share_ns.min(most_ns).min(end.look.at_ns.abs_diff(inner.look.at_ns))
        }
    };
    let busy =
        [from_ns + share_ns(first, last, second), until_ns - share_ns(last, first, last_but_one)];
    let mut add = |cause: &Arc<Cause>, time: [u64; 2], spent_ns: u64| {
        let is_same = |piece: &&mut Piece| Arc::ptr_eq(&piece.cause, cause);
        match pieces.last_mut().filter(is_same) {
            _ if spent_ns == 0 => {}
            Some(piece) => (piece.until_ns, piece.spent_ns) = (time[1], piece.spent_ns + spent_ns),
            None => pieces.push(Piece::new(Arc::clone(cause), time, spent_ns)),
        }
    };
    if let Seen::Waiting(cause) = &first.look.seen {
        add(cause, [from_ns, busy[0]], busy[0] - from_ns);
    }
    let is_own = last.turn.is_some() && last.turn == first.turn;
    let mut samples: Vec<_> =
        moments[1..].iter().filter(|_| is_own).flat_map(|it| &it.look.samples).collect();
    let unsampled = Arc::new(Cause::new(StateKind::Cpu, ""));
    samples.extend(samples.is_empty().then_some(&unsampled));
    samples.iter().for_each(|sample| add(sample, busy, cpu_ns / samples.len() as u64));
    add(&Arc::new(Cause::new(StateKind::Runnable, "")), busy, runnable_ns);
    if let Seen::Waiting(cause) = &last.look.seen {
        add(cause, [busy[1], until_ns], until_ns - busy[1]);
    }
}

/// The time in which it ran, and that in which it waited to.
fn busy_ns(moments: &[Moment], tick_ns: u64) -> [u64; 2] {
    let (first, last) = (&moments[0], &moments[moments.len() - 1]);
    let gap_ns = |pair: &[Moment]| pair[1].look.at_ns - pair[0].look.at_ns;
    let Some(counted) = last.since(first) else {
        let half_ns = |end: &Moment| {
            if end.is_running() { (gap_ns(moments) / 2).min(end.reach_ns) } else { 0 }
        };
        return [half_ns(first) + half_ns(last), 0];
    };
    // Without a new turn on a processor, it cannot have been blocked between two running looks.
    let is_sure = |pair: &&[Moment]| {
        pair.iter().all(Moment::is_running)
            && pair[1].since(&pair[0]).is_some_and(|it| it.slices == 0)
    };
    let sure_ns: u64 = moments.windows(2).filter(is_sure).map(gap_ns).sum();
    let [too_much_ns, too_little_ns] =
        [first, last].map(|end| if end.is_running() { tick_ns } else { 0 });
    let busy_ns =
        (counted.run_ns + counted.delay_ns).max(sure_ns).min(last.look.at_ns - first.look.at_ns);
    let ran_ns = [counted.run_ns.saturating_sub(too_much_ns), counted.run_ns + too_little_ns];
    let cpu_ns = busy_ns.saturating_sub(counted.delay_ns).clamp(ran_ns[0], ran_ns[1]).min(busy_ns);
    [cpu_ns, busy_ns - cpu_ns]
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    const MS: u64 = 1_000_000;

    /// Each moment is its time, what was seen, and the time run, the time waited and the turns.
    fn spent_ms(moments: &[(u64, &str, [u64; 3])]) -> String {
        let (lock, sleep) =
            [StateKind::Lock, StateKind::Sleep].map(|it| Arc::new(Cause::new(it, ""))).into();
        let moment = |&(ms, seen, [run_ms, delay_ms, slices]): &(u64, &str, [u64; 3])| {
            let seen = match seen {
                "lock" => Seen::Waiting(Arc::clone(&lock)),
                "sleep" => Seen::Waiting(Arc::clone(&sleep)),
                _ => Seen::Running,
            };
            let counters = Some(Counters { run_ns: run_ms * MS, delay_ns: delay_ms * MS, slices });
            let look = Look { at_ns: ms * MS, seen, counters, ..Look::default() };
            Moment { look, turn: Some(0), reach_ns: 10 * MS }
        };
        let mut sums = BTreeMap::<_, u64>::new();
        for piece in pieces(&moments.iter().map(moment).collect::<Vec<_>>(), 4 * MS) {
            *sums.entry(piece.cause.kind.name()).or_default() += piece.spent_ns / MS;
        }
        format!("{sums:?}").replace('"', "")
    }

    #[test]
    fn between_blocked_looks_the_counters_say_how_long_it_ran_and_waited_to() {
        let moments = [
            (0, "lock", [0, 0, 1]),
            (10, "lock", [0, 0, 1]),
            (20, "run", [4, 3, 2]),
            (30, "sleep", [9, 3, 2]),
        ];
        assert_eq!(spent_ms(&moments), "{cpu: 9, lock: 14, runnable: 3, sleep: 4}");
    }

    #[test]
    fn a_wait_for_a_processor_counts_before_it_has_ended_and_not_from_before_the_first_look() {
        assert_eq!(
            spent_ms(&[(0, "run", [5, 0, 1]), (30, "run", [5, 0, 1])]),
            "{cpu: 4, runnable: 26}"
        );
        assert_eq!(
            spent_ms(&[(0, "run", [0, 0, 1]), (30, "run", [28, 50, 2])]),
            "{cpu: 24, runnable: 6}"
        );
    }

    #[test]
    fn a_long_gap_is_explained_only_if_the_thread_has_not_run_in_it() {
        assert_eq!(spent_ms(&[(0, "lock", [0, 0, 1]), (900, "lock", [0, 0, 1])]), "{lock: 900}");
        assert_eq!(
            spent_ms(&[(0, "lock", [0, 0, 1]), (900, "sleep", [0, 0, 9])]),
            "{lock: 10, sleep: 10}"
        );
    }
}
