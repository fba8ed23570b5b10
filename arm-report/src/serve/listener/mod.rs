//! One port's clients, each with one request and one reply. One thread serves them all, and never
//! waits for any of them.

mod client;

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, TcpListener};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rustc_hash::FxHashSet;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::access::Gate;
use super::board::Board;
use super::{Figures, tell};
use client::Client;

/// Accepted in one turn: so few that none of them is pushed out before it has been heard.
const NEW_CLIENTS: usize = 16;

/// Refusals are told once for each of this many addresses.
const TOLD_ADDRESSES: usize = 100;

/// How often clients' deadlines, and what they wait for from other threads, are looked at.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };

/// What one client is sent.
#[derive(Debug, Default)]
pub struct Reply {
    /// Its own part, which comes first.
    pub head: String,
    /// The part that other clients may be sent too.
    pub body: Arc<String>,
}

/// What is said on a port.
pub trait Protocol: Send {
    /// How long a silence after `received` ends the request. `None` if more must come.
    fn final_silence(&self, received: &[u8]) -> Option<Duration>;

    /// The reply to `request`. There are no `figures` if the logs could not be read in time.
    fn reply(&mut self, request: &[u8], figures: Option<&Figures>) -> Reply;

    /// A client that sends more is closed.
    fn request_bytes(&self) -> usize {
        4096
    }

    /// How many are served at once. All ports together must stay well below the usual limit of
    /// 1,024 open files, which the logs need too.
    fn clients(&self) -> usize {
        400
    }
}

/// How long a client may take, and be kept.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// To send its whole request, and again to take the reply.
    pub transfer: Duration,
    /// For its name to be looked up, and again for the logs to be read.
    pub wait: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { transfer: Duration::from_secs(5), wait: Duration::from_secs(10) }
    }
}

/// All that one port's clients share.
pub struct Service {
    /// What they speak.
    pub protocol: Box<dyn Protocol>,
    /// Who is served.
    pub gate: Gate,
    /// Where the figures come from.
    pub board: Arc<Board>,
    /// When they are closed.
    pub limits: Limits,
}

/// A socket and its clients.
pub struct Listener {
    socket: TcpListener,
    service: Service,
    /// Oldest first.
    clients: VecDeque<Client>,
    refused: FxHashSet<IpAddr>,
}

impl Listener {
    /// Takes over a socket that is listening.
    pub fn new(socket: TcpListener, service: Service) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self { socket, service, clients: VecDeque::new(), refused: FxHashSet::default() })
    }

    /// Serves until the system lets it no longer, and gives the cause.
    pub fn run(mut self) -> io::Error {
        loop {
            if let Err(error) = self.wait() {
                return error;
            }
            self.accept();
            self.clients.retain_mut(|client| {
                let stays = client.advance(&mut self.service);
                if client.is_refused()
                    && self.refused.len() < TOLD_ADDRESSES
                    && self.refused.insert(client.address)
                {
                    let address = client.address;
                    tell(format_args!("refused {address}, which is not known to be allowed"));
                }
                stays
            });
        }
    }

    fn wait(&self) -> io::Result<()> {
        let mut sockets = vec![PollFd::new(&self.socket, PollFlags::IN)];
        sockets.extend(self.clients.iter().filter_map(Client::interest));
        match poll(&mut sockets, (!self.clients.is_empty()).then_some(&TICK)) {
            Ok(_) | Err(Errno::INTR) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    fn accept(&mut self) {
        for _ in 0..NEW_CLIENTS {
            match self.socket.accept() {
                Ok((socket, peer)) => {
                    let address = peer.ip().to_canonical();
                    // One who is refused anyway must not cost another its place.
                    let is_refused = self.service.gate.admits(address) == Some(false);
                    if self.clients.len() >= self.service.protocol.clients() && !is_refused {
                        self.make_room();
                    }
                    self.clients.extend(Client::new(socket, address, &self.service.limits));
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                // Out of descriptors or memory.
                Err(_) => {
                    if !self.make_room() {
                        thread::sleep(Duration::from_millis(10));
                    }
                    return;
                }
            }
        }
    }

    /// Closes the oldest client that is owed no reply, or else the oldest. False if there is none.
    fn make_room(&mut self) -> bool {
        let idle = self.clients.iter().position(|client| !client.is_owed_a_reply());
        self.clients.remove(idle.unwrap_or(0)).is_some()
    }
}
