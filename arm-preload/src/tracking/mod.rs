//! What following a file server takes, whichever protocol it speaks.

mod connections;
mod link;
mod requests;

pub(crate) use connections::{Connection, Connections};
pub(crate) use link::{Waiter, child_ended};
pub(crate) use requests::{Arrival, Request, Requests};
