//! The protocol of NFS-Ganesha's former stat exporter: its `request` and `reply`, the `counts`
//! behind them, and its block in a Ganesha configuration (`config`).

pub mod config;
mod counts;
pub mod reply;
pub mod request;

use std::time::Duration;

use super::listener::{Protocol, Reply};
use super::{Figures, STILL_READING};
pub use counts::{Requests, Version};
use reply::Order;
use request::Request;

/// The port, unless another is given.
pub(crate) const PORT: u16 = 10401;

/// The server's side.
pub struct Exporter {
    /// Of the times in a detailed reply.
    pub order: Order,
}

impl Protocol for Exporter {
    fn final_silence(&self, received: &[u8]) -> Option<Duration> {
        request::final_silence(received)
    }

    fn reply(&mut self, request: &[u8], figures: Option<&Figures>) -> Reply {
        let line = match (Request::parse(request), figures) {
            (Ok(request), Some(figures)) => reply::write(request, &figures.requests, self.order),
            (Ok(_), None) => reply::error(STILL_READING),
            (Err(cause), _) => reply::error(cause),
        };
        Reply { head: line, ..Reply::default() }
    }
}
