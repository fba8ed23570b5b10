//! The marks that can stand for somebody: a user, a client, a share, a host or a class.

use arm_read::catalog::Catalog;
use rustc_hash::FxHashMap;

use crate::analysis::capture::Span;
use crate::analysis::knowledge::{DETAILS, PEERS};
use crate::analysis::mark::Mark;

/// A mark is common to those who have this fraction of the weight.
const COMMON: f64 = 0.9;

pub(super) fn of(top: &Span, catalog: &Catalog) -> impl Iterator<Item = Mark> {
    let is_party = |mark: &Mark| !DETAILS.contains(&mark.key(catalog)) && !mark.is_folded(catalog);
    Mark::all_of(top, catalog).into_iter().filter(is_party)
}

/// Those that nearly all of these have, users and clients first.
pub(super) fn common<'a>(
    tops: impl Iterator<Item = (&'a Span, f64)>,
    catalog: &Catalog,
) -> Vec<Mark> {
    let (mut weights, mut all) = (FxHashMap::<_, f64>::default(), 0.0);
    for (top, weight) in tops {
        all += weight;
        of(top, catalog).for_each(|it| *weights.entry(it).or_default() += weight);
    }
    let common = weights.into_iter().filter(|it| it.1 >= COMMON * all);
    let mut common = Vec::from_iter(common.map(|it| it.0));
    common.sort_by_key(|mark| (rank(mark, catalog), mark.clone()));
    common
}

/// Its place among the keys that name a peer, or a later one.
pub(super) fn rank(mark: &Mark, catalog: &Catalog) -> usize {
    PEERS.iter().position(|peer| peer.0 == mark.key(catalog)).unwrap_or(PEERS.len())
}

pub(super) fn is_peer(mark: &Mark, catalog: &Catalog) -> bool {
    rank(mark, catalog) < PEERS.len() || matches!(mark, Mark::Host(_))
}
