//! Which of the RPCs and requests with one id belong together. A wrong join is worse than none.

use arm_log::nfs::{Call, Side};
use rustc_hash::FxHashMap;

use super::JOINED_CLOCKS_NS;
use super::end::{End, Lead};
use super::routes::{Routes, Trust};
use crate::catalog::ClassId;

/// A request stops after its reply has gone, so on a known route it may be this much the longer.
const AFTER_REPLY_NS: i128 = 1_000_000;

/// What becomes of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    /// The logs do not have its RPC.
    Alone,
    TooLong,
    Ambiguous,
    /// `rpc` is a position among the ends. `shift_ns` moves the request's wall times into it.
    Joined {
        rpc: usize,
        shift_ns: i64,
    },
}

/// An RPC and a request that could belong together, by their positions.
struct Candidate {
    rpc: usize,
    request: usize,
    lead: Lead,
    trust: Trust,
    /// A near miss cannot win, but may still be the true pair.
    may_win: bool,
}

impl Candidate {
    /// Whether at most one of the two can be right. An RPC that was sent again has several requests.
    fn is_rival_of(&self, other: &Self, ends: &[End]) -> bool {
        let sender = |it: &Self| (ends[it.request].id.run, ends[it.request].address);
        let is_sent_again = sender(self) == sender(other) && self.lead.distance_ns(other.lead) == 0;
        match (self.rpc == other.rpc, self.request == other.request) {
            (true, false) => !is_sent_again,
            (is_same_rpc, is_same_request) => is_same_request && !is_same_rpc,
        }
    }
}

/// An outcome for each of `ends`, which counts only for requests. If they are `hurried`, a rival
/// may yet come, so only known routes are trusted.
pub(super) fn choose(
    ends: &[End],
    calls: &FxHashMap<ClassId, Call>,
    routes: &mut Routes,
    is_hurried: bool,
) -> Vec<Outcome> {
    let mut outcomes = vec![Outcome::Alone; ends.len()];
    let candidates = candidates(ends, calls, routes, &mut outcomes);
    for candidate in candidates.iter().filter(|it| it.may_win) {
        let (rpc, request) = (&ends[candidate.rpc], &ends[candidate.request]);
        let rivals = || candidates.iter().filter(|other| candidate.is_rival_of(other, ends));
        let is_best = match candidate.trust {
            Trust::Confirmed => rivals().all(|rival| rival.trust != Trust::Confirmed),
            Trust::Unknown | Trust::Doubtful => rivals().next().is_none(),
        };
        let outcome = if !is_best {
            Outcome::Ambiguous
        } else if rpc.has_stopped() && request.has_stopped() {
            // Even a doubtful one counts, or a new address or a jump of a clock would end all joins.
            let lead = routes.learn(rpc, request, candidate.lead);
            match (candidate.trust, is_hurried) {
                (Trust::Doubtful, _) | (Trust::Unknown, true) => Outcome::Ambiguous,
                _ => Outcome::Joined { rpc: candidate.rpc, shift_ns: shift_ns(rpc, request, lead) },
            }
        } else {
            continue;
        };
        if !matches!(outcomes[candidate.request], Outcome::Joined { .. }) {
            outcomes[candidate.request] = outcome;
        }
    }
    outcomes
}

/// Also marks the requests that only their length keeps from being one.
fn candidates(
    ends: &[End],
    calls: &FxHashMap<ClassId, Call>,
    routes: &Routes,
    outcomes: &mut [Outcome],
) -> Vec<Candidate> {
    let of_side = |side| ends.iter().enumerate().filter(move |end| end.1.side == side);
    let mut candidates = Vec::new();
    for (request_at, request) in of_side(Side::Server) {
        // Within one run, the source has said what belongs together.
        for (rpc_at, rpc) in of_side(Side::Client).filter(|rpc| rpc.1.id.run != request.id.run) {
            let exact = Lead::of(rpc, request);
            let lead = Lead { least_ns: exact.least_ns.min(exact.most_ns), ..exact };
            if !calls[&request.class].serves(request.operation, &calls[&rpc.class])
                || lead.distance_ns(Lead::by_wall_clocks(rpc, request)) > JOINED_CLOCKS_NS.into()
            {
                continue;
            }
            let trust = routes.trust(rpc, request, lead);
            let is_near = exact.excess_ns(request) <= AFTER_REPLY_NS;
            let may_win = exact.excess_ns(request) <= 0 || (is_near && trust == Trust::Confirmed);
            if !may_win {
                outcomes[request_at] = Outcome::TooLong;
            }
            let candidate = Candidate { rpc: rpc_at, request: request_at, lead, trust, may_win };
            candidates.extend(is_near.then_some(candidate));
        }
    }
    candidates
}

/// Puts the request's wait inside the RPC too, if it can. Then it believes the wall clocks if they
/// may be right, and else takes the way there to be as long as the way back.
fn shift_ns(rpc: &End, request: &End, lead: Lead) -> i64 {
    let latest_ns = Lead::of(rpc, request).most_ns - i128::from(request.wait_ns);
    let lead = lead.narrowed(Lead { most_ns: latest_ns, ..lead });
    let by_wall_clocks = Lead::by_wall_clocks(rpc, request);
    match lead.distance_ns(by_wall_clocks) {
        0 => 0,
        _ => (by_wall_clocks.most_ns - lead.least_ns.midpoint(lead.most_ns)) as i64,
    }
}
