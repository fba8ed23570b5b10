//! Which trace a span is in, and under which parent.

use arm_log::trace::{self, Membership};
use arm_read::catalog::Catalog;
use arm_read::stream::{Item, TransactionId};

pub(super) struct Ids {
    pub(super) trace: u128,
    pub(super) span: u64,
    pub(super) parent: Option<u64>,
}

impl Ids {
    pub(super) fn of(item: &Item<'_>, catalog: &Catalog) -> Self {
        let span_id = |id: TransactionId| trace::span_id(id.run, id.number);
        let (span, parent) = (span_id(item.id), item.parent.map(span_id));
        let mut labels = item.labels.as_slice().iter();
        let label = labels.find(|label| catalog.key(label.0).name.as_bytes() == trace::KEY);
        match label.and_then(|label| Membership::parse(label.1.as_bytes())) {
            // It entered the trace itself, so its parent in the tree is not in there.
            Some(Membership { trace, span: entered, caller }) if entered == span => {
                Self { trace, span, parent: (caller != 0).then_some(caller) }
            }
            Some(Membership { trace, .. }) => Self { trace, span, parent },
            None => Self { trace: trace::trace_id(item.root.run, item.root.number), span, parent },
        }
    }
}
