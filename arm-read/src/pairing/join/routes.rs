//! What earlier calls have shown of each client and server: the address that the server sees, and
//! how their clocks differ. That tells apart clients whose ids are the same.

use arm_log::RunId;
use rustc_hash::FxHashMap;

use super::end::{End, Lead};

/// So many calls make a route one to rely on.
const CONVINCING_CALLS: u32 = 3;

/// A call may miss its route's lead by this much.
const TOLERANCE_NS: i128 = 5_000_000;

/// The most routes between two runs, and the most such pairs before all are forgotten.
const ROUTES: usize = 8;
const PAIRS_OF_RUNS: usize = 50_000;

/// What the routes say of an RPC and a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trust {
    Confirmed,
    Unknown,
    /// These two runs are known by another address, or another lead.
    Doubtful,
}

#[derive(Debug)]
struct Route {
    address: u64,
    lead: Lead,
    /// The server's clock when that was known.
    as_of_ns: u64,
    calls: u32,
}

impl Route {
    fn lead_at(&self, request: &End) -> Lead {
        self.lead.after(self.as_of_ns.abs_diff(request.start_ns))
    }

    fn agrees(&self, request: &End, lead: Lead) -> bool {
        self.address == request.address && self.lead_at(request).distance_ns(lead) <= TOLERANCE_NS
    }
}

/// By the client's and the server's run, with the latest last.
#[derive(Debug, Default)]
pub(super) struct Routes(FxHashMap<(RunId, RunId), Vec<Route>>);

impl Routes {
    pub(super) fn trust(&self, rpc: &End, request: &End, lead: Lead) -> Trust {
        let routes = self.0.get(&(rpc.id.run, request.id.run)).into_iter().flatten();
        let mut known = routes.filter(|route| route.calls >= CONVINCING_CALLS).peekable();
        match (known.peek().is_some(), known.any(|route| route.agrees(request, lead))) {
            (_, true) => Trust::Confirmed,
            (true, false) => Trust::Doubtful,
            (false, false) => Trust::Unknown,
        }
    }

    /// Takes a call that has no rival, and gives its lead as narrowed by those before it.
    pub(super) fn learn(&mut self, rpc: &End, request: &End, lead: Lead) -> Lead {
        if self.0.len() >= PAIRS_OF_RUNS {
            self.0.clear();
        }
        let routes = self.0.entry((rpc.id.run, request.id.run)).or_default();
        let known = routes.iter().rposition(|route| route.agrees(request, lead));
        let (lead, calls) = match known.map(|at| routes.remove(at)) {
            Some(known) => (lead.narrowed(known.lead_at(request)), known.calls.saturating_add(1)),
            None => (lead, 1),
        };
        if routes.len() >= ROUTES {
            // Stray calls must not push out what is known.
            routes.remove(routes.iter().position(|it| it.calls < CONVINCING_CALLS).unwrap_or(0));
        }
        routes.push(Route { address: request.address, lead, as_of_ns: request.start_ns, calls });
        lead
    }
}
