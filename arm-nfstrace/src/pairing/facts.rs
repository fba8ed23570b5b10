//! A transaction's attributes. None holds a file's name or a kernel address.

use std::io::Write;
use std::net::IpAddr;

use arm_log::attrs::{push_label, push_quantity};

use super::classes::{Class, Classes};
use super::errors::Error;
use crate::event::{COMMAND_BYTES, Event};

/// The process that caused a transaction on the client.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Caller {
    command: [u8; COMMAND_BYTES],
    length: u8,
    process: Option<u32>,
}

impl Caller {
    pub(super) fn of(event: &Event<'_>) -> Self {
        let length = event.command.len().min(COMMAND_BYTES);
        let mut command = [0; COMMAND_BYTES];
        command[..length].copy_from_slice(&event.command[..length]);
        Self { command, length: length as u8, process: event.process }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Facts {
    pub(super) caller: Caller,
    pub(super) client: Option<IpAddr>,
    pub(super) wait_ns: Option<u64>,
    pub(super) xid: Option<u32>,
    pub(super) subop: Option<Class>,
    pub(super) bytes: Option<u64>,
    pub(super) backlog_ns: Option<u64>,
    pub(super) retransmits: Option<u64>,
    pub(super) error: Option<Error>,
}

impl Facts {
    /// Appends what is known from the start, which an unfinished transaction therefore has too.
    pub(super) fn push_early(&self, attrs: &mut Vec<u8>) {
        let Caller { command, length, process } = self.caller;
        if length > 0 {
            push_label(b"command", &command[..length.into()], attrs);
        }
        // Writing to a `Vec` cannot fail, and these values need no escaping.
        if let Some(process) = process {
            let _ = write!(attrs, " process=\"{process}\"");
        }
        if let Some(client) = self.client {
            let _ = write!(attrs, " client=\"{client}\"");
        }
        push_count(b"wait_ns", self.wait_ns, attrs);
    }

    /// Appends the rest, but for the xid.
    pub(super) fn push_late(&self, classes: &Classes, attrs: &mut Vec<u8>) {
        push_count(b"bytes", self.bytes, attrs);
        push_count(b"backlog_ns", self.backlog_ns, attrs);
        push_count(b"retransmits", self.retransmits, attrs);
        if let Some(subop) = self.subop {
            push_label(b"subop", classes.last_word(subop), attrs);
        }
        if let Some(error) = self.error {
            let _ = write!(attrs, " error=\"{error}\"");
        }
    }
}

fn push_count(key: &[u8], count: Option<u64>, attrs: &mut Vec<u8>) {
    if let Some(count) = count {
        push_quantity(key, count.try_into().unwrap_or(i64::MAX), attrs);
    }
}
