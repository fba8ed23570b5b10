//! `smb.connect`: from `accept` to the first request's first byte.
//!
//! smbd forks in between, so the transaction is started late, in the process that will end it.

use std::net::IpAddr;
use std::os::fd::RawFd;

use arm_core::Status;
use arm_core::raw::{self, Attribute, Handle, Parent};

use crate::class::NamedClass;
use crate::metadata;

#[derive(Debug)]
struct Accepted {
    socket: RawFd,
    client: IpAddr,
    at_ns: u64,
    handle: Option<Handle>,
}

/// The connection that has sent no request yet, if there is one.
#[derive(Debug, Default)]
pub(super) struct Connect(Option<Accepted>);

impl Connect {
    pub(super) fn accepted(&mut self, socket: RawFd, client: IpAddr) {
        self.end(Status::Aborted);
        self.0 = Some(Accepted { socket, client, at_ns: raw::monotonic_ns(), handle: None });
    }

    #[inline]
    pub(super) fn is_of(&self, socket: RawFd) -> bool {
        self.0.as_ref().is_some_and(|accepted| accepted.socket == socket)
    }

    /// This process serves it. It gets the calls so far.
    #[inline]
    pub(super) fn show(&mut self) {
        static CLASS: NamedClass = NamedClass::new("smb.connect");
        if let Some(Accepted { client, at_ns, handle, .. }) = &mut self.0 {
            let handle = *handle.get_or_insert_with(|| {
                let client = client.to_string();
                let attributes = [Attribute::Label(b"client", client.as_bytes())];
                CLASS.start(Parent::Root, Some(*at_ns), &attributes)
            });
            metadata::write(|_| Some(handle));
        }
    }

    /// One that was never shown, as in the parent, leaves no record.
    #[cold]
    pub(super) fn end(&mut self, status: Status) {
        if let Some(handle) = self.0.take().and_then(|accepted| accepted.handle) {
            metadata::write(|_| Some(handle));
            raw::stop(handle, status);
        }
    }
}
