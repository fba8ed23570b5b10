//! `lease_break`: a request's wait for other clients to give up their oplocks or leases.

use arm_core::Status;
use arm_core::raw::{self, Attribute, Handle, Parent};

use super::holders::Holder;
use crate::class::NamedClass;
use crate::metadata;
use crate::tracking::{Waiter, child_ended};

#[derive(Debug)]
struct Break {
    handle: Handle,
    began_ns: u64,
    holder: Option<Holder>,
}

/// One request's waits, one for each holder.
#[derive(Debug, Default)]
pub(super) struct Breaks(Vec<Break>);

impl Breaks {
    /// smbd has put `request` aside, after asking these processes.
    #[cold]
    pub(super) fn begin(&mut self, request: Handle, asked: &[u32]) {
        static CLASS: NamedClass = NamedClass::new("lease_break");
        let began_ns = raw::monotonic_ns();
        for holder in asked.iter().map(|&pid| Holder::find(pid)) {
            let labels: [(&[u8], _); 2] = [
                (b"holder_user", holder.and_then(Holder::user)),
                (b"holder_client", holder.and_then(Holder::client)),
            ];
            let known =
                labels.iter().filter_map(|(key, it)| Some(Attribute::Label(key, it.as_ref()?)));
            let handle = CLASS.start(Parent::Open(request), Some(began_ns), &Vec::from_iter(known));
            self.0.push(Break { handle, began_ns, holder });
        }
    }

    pub(super) fn are_answered(&self) -> bool {
        let is_answered = |it: &Break| it.holder.is_some_and(|by| by.answered_ns() > it.began_ns);
        !self.0.is_empty() && self.0.iter().all(is_answered)
    }

    #[inline]
    pub(super) fn end(&mut self, waiter: Waiter, status: Status) {
        if !self.0.is_empty() {
            self.end_now(waiter, status);
        }
    }

    /// The wait was over when smbd took up the request again, with its first file call.
    #[cold]
    fn end_now(&mut self, Waiter { request, arrived_ns }: Waiter, status: Status) {
        let resumed_ns = metadata::first_call_ns().unwrap_or_else(raw::monotonic_ns);
        let has_rivals = self.0.len() > 1;
        for Break { handle, began_ns, holder } in self.0.drain(..) {
            // Of several holders, those that answered are not charged with the slowest one's time.
            let answered_ns = (holder.filter(|_| has_rivals).map(Holder::answered_ns))
                .filter(|&ns| ns > arrived_ns);
            let end_ns = answered_ns.unwrap_or(resumed_ns).min(resumed_ns).max(began_ns);
            raw::stop_with(handle, status, Some(end_ns), &[]);
        }
        child_ended(request, resumed_ns);
    }
}
