//! One connection, from the check of its address to its close. Nothing here blocks.

use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::net::{IpAddr, Shutdown, TcpStream};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};

use super::{Limits, Reply, Service};

const READ_BYTES: usize = 8192;

/// How long a client has to close its own side after the reply.
const LINGER: Duration = Duration::from_secs(1);

enum Stage {
    /// Its name is being looked up.
    Checking,
    Reading {
        received: Vec<u8>,
        heard_at: Instant,
    },
    Waiting {
        request: Vec<u8>,
        asked_at: Instant,
    },
    Writing {
        reply: Reply,
        sent: usize,
    },
    /// Closing with unread bytes, such as a late line end, would reset the connection, and the
    /// client could lose the reply.
    Lingering,
}

enum Step {
    Stay,
    /// To this stage, which may last this long.
    Go(Stage, Duration),
    Close,
}

pub(super) struct Client {
    pub(super) address: IpAddr,
    socket: TcpStream,
    stage: Stage,
    deadline: Instant,
    is_closed: bool,
}

impl Client {
    pub(super) fn new(socket: TcpStream, address: IpAddr, limits: &Limits) -> Option<Self> {
        socket.set_nonblocking(true).ok()?;
        let deadline = Instant::now() + limits.wait;
        Some(Self { address, socket, stage: Stage::Checking, deadline, is_closed: false })
    }

    pub(super) fn is_refused(&self) -> bool {
        self.is_closed && matches!(self.stage, Stage::Checking)
    }

    pub(super) fn is_owed_a_reply(&self) -> bool {
        matches!(self.stage, Stage::Waiting { .. } | Stage::Writing { .. })
    }

    /// What it waits for on its socket.
    pub(super) fn interest(&self) -> Option<PollFd<'_>> {
        match self.stage {
            Stage::Checking | Stage::Waiting { .. } => None,
            Stage::Writing { .. } => Some(PollFd::new(&self.socket, PollFlags::OUT)),
            _ => Some(PollFd::new(&self.socket, PollFlags::IN)),
        }
    }

    /// Goes as far as it can now. False once it is to be closed.
    pub(super) fn advance(&mut self, service: &mut Service) -> bool {
        while !self.is_closed {
            let now = Instant::now();
            match self.step(service, now) {
                Ok(Step::Stay) if now < self.deadline => return true,
                Ok(Step::Go(stage, limit)) => (self.stage, self.deadline) = (stage, now + limit),
                _ => self.is_closed = true,
            }
        }
        false
    }

    fn step(&mut self, service: &mut Service, now: Instant) -> io::Result<Step> {
        let (is_late, limits) = (now >= self.deadline, service.limits);
        let mut buffer = [0; READ_BYTES];
        Ok(match &mut self.stage {
            Stage::Checking => match service.gate.admits(self.address) {
                Some(true) => {
                    Step::Go(Stage::Reading { received: vec![], heard_at: now }, limits.transfer)
                }
                Some(false) => Step::Close,
                None => Step::Stay,
            },
            Stage::Reading { received, heard_at } => {
                let length = unless_blocked(self.socket.read(&mut buffer))?;
                if let Some(length) = length {
                    received.extend(&buffer[..length]);
                    *heard_at = now;
                }
                let has_ended = length == Some(0);
                let is_too_long = received.len() > service.protocol.request_bytes();
                if is_too_long || has_ended && received.is_empty() {
                    return Ok(Step::Close);
                }
                let silence = service.protocol.final_silence(received);
                if !has_ended && silence.is_none_or(|it| now - *heard_at < it) {
                    return Ok(Step::Stay);
                }
                let request = std::mem::take(received);
                Step::Go(Stage::Waiting { request, asked_at: now }, limits.wait)
            }
            Stage::Waiting { request, asked_at } => match service.board.figures(*asked_at) {
                None if !is_late => Step::Stay,
                figures => {
                    let reply = service.protocol.reply(request, figures.as_deref());
                    Step::Go(Stage::Writing { reply, sent: 0 }, limits.transfer)
                }
            },
            Stage::Writing { reply, sent } => {
                let mut parts = [&reply.head, &*reply.body].map(|it| IoSlice::new(it.as_bytes()));
                let mut unsent = &mut parts[..];
                IoSlice::advance_slices(&mut unsent, *sent);
                *sent += unless_blocked(self.socket.write_vectored(unsent))?.unwrap_or(0);
                if *sent < reply.head.len() + reply.body.len() {
                    return Ok(Step::Stay);
                }
                self.socket.shutdown(Shutdown::Write)?;
                Step::Go(Stage::Lingering, LINGER)
            }
            Stage::Lingering => match unless_blocked(self.socket.read(&mut buffer))? {
                Some(0) => Step::Close,
                _ => Step::Stay,
            },
        })
    }
}

fn unless_blocked(outcome: io::Result<usize>) -> io::Result<Option<usize>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        other => other.map(Some),
    }
}
