//! A transaction's attributes. None holds a kernel address.

use std::fmt::Display;
use std::io::Write;
use std::net::IpAddr;

use arm_log::packed::{self, Value, Word};

use super::classes::{Class, Classes};
use super::errors::Error;
use super::labels::Labels;
use crate::event::{COMMAND_BYTES, Event};

/// A label that differs for each RPC, and so would split the totals into single ones.
pub(super) const XID_KEY: &[u8] = b"xid";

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

#[derive(Clone, Debug, Default)]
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
    pub(super) labels: Labels,
}

impl Facts {
    /// The latency of a transaction that has lasted this long.
    pub(super) fn with_wait(&self, duration_ns: u64) -> u64 {
        duration_ns.saturating_add(self.wait_ns.unwrap_or(0))
    }

    /// Appends what is known from the start, which an unfinished transaction therefore has too.
    pub(super) fn push_early(&self, attrs: &mut Vec<Word>) {
        let Caller { command, length, process } = self.caller;
        if length > 0 {
            push_label(b"command", &command[..length.into()], attrs);
        }
        push_shown(b"process", process, attrs);
        push_shown(b"client", self.client, attrs);
        push_count(b"wait_ns", self.wait_ns, attrs);
    }

    /// Appends the rest, but for the xid.
    pub(super) fn push_late(&self, classes: &Classes, attrs: &mut Vec<Word>) {
        push_count(b"bytes", self.bytes, attrs);
        push_count(b"backlog_ns", self.backlog_ns, attrs);
        push_count(b"retransmits", self.retransmits, attrs);
        if let Some(subop) = self.subop {
            push_label(b"subop", classes.last_word(subop), attrs);
        }
        push_shown(b"error", self.error, attrs);
    }
}

fn push_count(key: &[u8], count: Option<u64>, attrs: &mut Vec<Word>) {
    if let Some(count) = count {
        packed::push(key, Value::Quantity(count.try_into().unwrap_or(i64::MAX)), attrs);
    }
}

pub(super) fn push_xid(xid: u32, attrs: &mut Vec<Word>) {
    let mut text = *b"0x00000000";
    for (place, digit) in text[2..].iter_mut().rev().enumerate() {
        *digit = b"0123456789abcdef"[(xid >> (4 * place) & 15) as usize];
    }
    push_label(XID_KEY, &text, attrs);
}

pub(super) fn push_label(key: &[u8], label: &[u8], attrs: &mut Vec<Word>) {
    packed::push(key, Value::Label(label), attrs);
}

pub(super) fn push_shown(key: &[u8], value: Option<impl Display>, attrs: &mut Vec<Word>) {
    let Some(value) = value else { return };
    let mut text = std::io::Cursor::new([0; 64]);
    // No number, address or error's name is that long.
    let _ = write!(text, "{value}");
    push_label(key, &text.get_ref()[..text.position() as usize], attrs);
}
