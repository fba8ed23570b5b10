//! The protocol of NFS-Ganesha's former stat exporter: its `request` and `reply`, the `counts`
//! behind them, and its block in a Ganesha configuration (`config`).

pub mod config;
mod counts;
pub mod reply;
pub mod request;

use std::time::Duration;

use super::Figures;
use super::listener::Protocol;
pub use counts::{Count, Requests, Version};
use reply::Order;
use request::Request;

/// The port, unless another is given.
pub const PORT: u16 = 10401;

/// The server's side.
pub struct Exporter {
    /// Of the times in a detailed reply.
    pub order: Order,
}

impl Protocol for Exporter {
    fn final_silence(&self, received: &[u8]) -> Option<Duration> {
        request::final_silence(received)
    }

    fn reply(&self, request: &[u8], figures: Option<&Figures>) -> Vec<u8> {
        let line = match (Request::parse(request), figures) {
            (Ok(request), Some(figures)) => reply::write(request, &figures.requests, self.order),
            (Ok(_), None) => reply::error("the logs are still being read; ask again later"),
            (Err(cause), _) => reply::error(cause),
        };
        line.into_bytes()
    }
}
