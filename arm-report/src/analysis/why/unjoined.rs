//! What is usual below an RPC, where thinning has left only the slow ones joined to their requests.
//!
//! The usual RPC's time then holds the server's, which is known from the server's own totals.

use std::collections::BTreeMap;

use arm_read::catalog::{Catalog, PathId};

use crate::analysis::capture::Span;
use crate::analysis::profile::{Means, Part, Profile};

/// Divides the own time of `usual` RPCs between network and server, until as large a share of them
/// is divided as of the `slow` ones. `requests` has the totals of the requests and all below them.
pub(super) fn divide(
    usual: &mut Means,
    slow: &Means,
    requests: &BTreeMap<PathId, Span>,
    catalog: &Catalog,
) {
    for ((rpc, _), network) in slow.iter().filter(|place| place.0.1 == Part::Network) {
        let [own_place, network_place] = [Part::Own, Part::Network].map(|it| (rpc.clone(), it));
        let joined_calls = usual.get(&network_place).map_or(0.0, |it| it.calls);
        let Some(own) = usual.get_mut(&own_place) else { continue };
        let calls = own.calls * network.calls / slow[&own_place].calls - joined_calls;
        if calls <= 0.0 || own.calls <= joined_calls {
            continue;
        }
        let divided_ns = own.ns * (calls / (own.calls - joined_calls)).min(1.0);
        own.ns -= divided_ns;

        let is_below = |name: &str| slow.contains_key(&(format!("{rpc};{name}"), Part::Own));
        let request = mean_request(requests, is_below, catalog);
        // The server's other clients, and its other compounds, may take longer than these RPCs do.
        let server_ns = calls * request.values().map(|it| it.ns).sum::<f64>();
        let scale = (divided_ns / server_ns).min(1.0);
        for ((path, part), mean) in request {
            let spent = usual.entry((format!("{rpc};{path}"), part)).or_default();
            spent.ns += calls * mean.ns * scale;
            spent.calls += calls * mean.calls;
        }
        let network = usual.entry(network_place).or_default();
        network.ns += (divided_ns - server_ns).max(0.0);
        network.calls += calls;
    }
}

/// Of the requests whose name `is_wanted`. Empty if they have no totals.
fn mean_request(
    requests: &BTreeMap<PathId, Span>,
    is_wanted: impl Fn(&str) -> bool,
    catalog: &Catalog,
) -> Means {
    let root_name = |path| catalog.class(catalog.root(path)).name.as_str();
    let Some(name) = requests.keys().map(|&path| root_name(path)).find(|name| is_wanted(name))
    else {
        return Means::new();
    };
    let mut totals = requests.clone();
    totals.retain(|&path, _| root_name(path) == name);
    let roots = totals.values().filter(|sum| catalog.path(sum.path).parent.is_none());
    match roots.map(Span::count).fold(0, u64::saturating_add) {
        0 => Means::new(),
        count => Profile::of_totals(&totals, count, catalog).means(name, catalog),
    }
}
