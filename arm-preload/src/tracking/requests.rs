//! The open requests of one client connection.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::net::IpAddr;
use std::os::fd::RawFd;

use arm_core::Status;
use arm_core::raw::{self, Attribute, Handle, Parent, Start};
use arrayvec::ArrayVec;

use super::link::Link;
use crate::class::LazyClass;
use crate::memory::fits;
use crate::server::Stamp;

/// Eight times the credits that smbd grants by default. Requests past it are counted as lost.
const OPEN_REQUESTS: usize = 65_536;

/// Keys, with a value where it is known.
pub(crate) type Labels<'a> = &'a [(&'a [u8], Option<&'a [u8]>)];

pub(crate) trait Request {
    /// Ends it with no reply.
    fn end(self, status: Status);
}

/// When and from whom the latest message came.
#[derive(Debug)]
pub(crate) struct Arrival {
    pub(crate) client: String,
    /// When its first byte was read, and how long that had waited.
    pub(crate) at_ns: u64,
    wait_ns: Option<u64>,
}

impl Arrival {
    #[inline]
    pub(super) fn attributes<'a>(&'a self, labels: Labels<'a>) -> ArrayVec<Attribute<'a>, 8> {
        let mut attributes = ArrayVec::new();
        attributes.push(Attribute::Label(b"client", self.client.as_bytes()));
        for &(key, value) in labels {
            value.into_iter().for_each(|value| attributes.push(Attribute::Label(key, value)));
        }
        attributes
    }

    /// Starts a request of `length` bytes.
    #[inline]
    pub(crate) fn start(
        &self,
        class: &LazyClass,
        name: impl FnOnce() -> String,
        length: u64,
        labels: Labels<'_>,
    ) -> Handle {
        let mut attributes = self.attributes(labels);
        attributes.push(Attribute::Quantity(b"bytes_in", length as i64));
        attributes.extend(self.wait_ns.map(|ns| Attribute::Quantity(b"wait_ns", ns as i64)));
        let (parent, at_ns) = (Parent::Root, Some(self.at_ns));
        class.start(name, &Start { parent, linked: false, at_ns, attributes: &attributes })
    }
}

#[derive(Debug)]
pub(crate) struct Requests<K, R, H> {
    pub(crate) open: HashMap<K, R, H>,
    pub(crate) arrival: Arrival,
    pub(crate) link: Link,
}

impl<K: Eq + Hash, R: Request, H: BuildHasher + Default> Requests<K, R, H> {
    pub(crate) fn new(socket: RawFd, client: IpAddr) -> Self {
        let arrival = Arrival { client: client.to_string(), at_ns: 0, wait_ns: None };
        Self { open: HashMap::default(), arrival, link: Link::new(socket) }
    }

    /// The first byte of a message has been read.
    #[inline]
    pub(crate) fn message_begins(&mut self, stamp: Option<Stamp>) {
        self.arrival.wait_ns = stamp.and_then(Stamp::wait_ns);
        self.arrival.at_ns = raw::monotonic_ns();
    }

    /// The time that earlier replies took to reach the client, if the message that has just begun
    /// shows it to be long.
    #[inline]
    pub(crate) fn slow_delivery(&mut self) -> Option<std::ops::Range<u64>> {
        let Arrival { at_ns, wait_ns, .. } = self.arrival;
        self.link.slow_delivery(at_ns.saturating_sub(wait_ns.unwrap_or(0)))
    }

    /// Whether there is room for another request. If not, that one is counted as lost.
    #[inline]
    pub(crate) fn admit(&mut self) -> bool {
        let has_room = self.open.len() < OPEN_REQUESTS && fits(|more| self.open.try_reserve(more));
        if !has_room {
            raw::refuse();
        }
        has_room
    }

    #[cold]
    pub(crate) fn end_all(mut self, status: Status) {
        self.link.end_wait(status);
        self.open.into_values().for_each(|request| request.end(status));
    }
}
