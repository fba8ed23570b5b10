//! Format files, in which tracefs says where each field of a record lies.
//!
//! ```text
//! name: svc_process
//! ID: 1431
//! format:
//!     field:u32 xid;  offset:8;  size:4;  signed:0;
//!     field:__data_loc char[] service;  offset:20;  size:4;  signed:1;
//! ```

use anyhow::Context;

/// The place of one value in a record.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub(super) offset: usize,
    pub(super) size: usize,
    pub(super) signed: bool,
    /// It holds the offset and length of the value.
    indirect: bool,
}

impl Field {
    fn own_bytes(self, record: &[u8]) -> Option<&[u8]> {
        record.get(self.offset..)?.get(..self.size)
    }

    pub(crate) fn integer(self, record: &[u8]) -> Option<i64> {
        let bits = match *self.own_bytes(record)? {
            [byte] => u64::from(byte),
            [a, b] => u16::from_ne_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
            ref bytes => u64::from_ne_bytes(bytes.try_into().ok()?),
        };
        let unused = if self.signed { 64 - 8 * self.size } else { 0 };
        Some((bits << unused).cast_signed() >> unused)
    }

    pub(crate) fn u32(self, record: &[u8]) -> Option<u32> {
        self.integer(record).map(|value| value as u32)
    }

    pub(crate) fn bytes(self, record: &[u8]) -> Option<&[u8]> {
        if !self.indirect {
            return self.own_bytes(record);
        }
        let place = self.u32(record)? as usize;
        record.get(place & 0xffff..)?.get(..place >> 16)
    }

    /// The bytes before the first NUL.
    pub(crate) fn c_string(self, record: &[u8]) -> Option<&[u8]> {
        self.bytes(record)?.split(|&byte| byte == 0).next()
    }

    pub(crate) fn text(self, record: &[u8]) -> Option<&str> {
        str::from_utf8(self.c_string(record)?).ok()
    }
}

/// The text of an event's `format`, or of `header_page`.
#[derive(Clone, Copy)]
pub(crate) struct Format<'a>(pub(crate) &'a str);

impl<'a> Format<'a> {
    /// What follows `name:` or `ID:`.
    pub(crate) fn heading(self, key: &str) -> anyhow::Result<&'a str> {
        let value = self.0.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
        value.map(str::trim).with_context(|| format!("its format has no {key}"))
    }

    /// The number with which the event's records begin.
    pub(crate) fn id(self) -> anyhow::Result<u16> {
        self.heading("ID")?.parse().context("its format has a bad ID")
    }

    pub(crate) fn field(self, name: &str) -> anyhow::Result<Field> {
        let found = self.0.lines().filter_map(parse_field).find(|field| field.0 == name);
        found.map(|field| field.1).with_context(|| format!("its format has no field {name}"))
    }
}

fn parse_field(line: &str) -> Option<(&str, Field)> {
    let mut parts = line.trim_start().strip_prefix("field:")?.split(';').map(str::trim);
    let declaration = parts.next()?;
    let name = declaration.rsplit([' ', '*']).next()?.split('[').next()?;
    let mut number = |key| parts.next()?.strip_prefix(key)?.parse::<u32>().ok();
    let field = Field {
        offset: number("offset:")? as usize,
        size: number("size:")? as usize,
        signed: number("signed:")? != 0,
        indirect: declaration.starts_with("__data_loc"),
    };
    Some((name, field))
}
