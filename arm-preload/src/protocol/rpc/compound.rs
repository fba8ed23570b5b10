//! The operations in a version 4 compound. They carry no lengths, so a walk ends at the first
//! whose layout is not here.

use super::names::v4::*;
use super::xdr::Cursor;

const STATE_ID_WORDS: u32 = 4;
const CHANGE_WORDS: u32 = 5;
const VERIFIER_WORDS: u32 = 2;

/// What a compound is for: its first operation that does more than find or describe a file, or
/// else the most telling of those. `xdr` is left at the arguments of the first that does more.
pub(super) fn main_operation(xdr: &mut Cursor<'_>) -> Option<u32> {
    // The tag and the minor version.
    xdr.skip_opaque()?;
    xdr.skip_words(1);
    let mut main = None;
    for _ in 0..xdr.word()? {
        let Some(operation) = xdr.word() else { break };
        if main.is_none_or(|main| weight(operation) > weight(main)) {
            main = Some(operation);
        }
        if skip_arguments(operation, xdr).is_none() {
            break;
        }
    }
    main
}

/// Of the arguments of a `SETATTR`.
pub(super) fn sets_size(mut xdr: Cursor<'_>) -> Option<bool> {
    const SIZE: u32 = 1 << 4;
    xdr.skip_words(STATE_ID_WORDS);
    Some(xdr.word()? > 0 && xdr.word()? & SIZE != 0)
}

fn weight(operation: u32) -> u8 {
    match operation {
        SEQUENCE => 0,
        PUTFH | PUTPUBFH | PUTROOTFH | GETFH | SAVEFH | RESTOREFH => 1,
        GETATTR | VERIFY | NVERIFY => 2,
        ACCESS => 3,
        LOOKUP | LOOKUPP => 4,
        _ => 5,
    }
}

/// Knows the operations that may come before the main one.
fn skip_arguments(operation: u32, xdr: &mut Cursor<'_>) -> Option<()> {
    match operation {
        PUTPUBFH | PUTROOTFH | GETFH | SAVEFH | RESTOREFH | LOOKUPP => {}
        SEQUENCE => xdr.skip_words(8),
        ACCESS => xdr.skip_words(1),
        PUTFH | LOOKUP => _ = xdr.skip_opaque()?,
        GETATTR => xdr.skip_bitmap()?,
        VERIFY | NVERIFY => skip_attributes(xdr)?,
        _ => return None,
    }
    Some(())
}

fn skip_attributes(xdr: &mut Cursor<'_>) -> Option<()> {
    xdr.skip_bitmap()?;
    xdr.skip_opaque().map(drop)
}

/// Passes one good result, and gives its payload's size if it has one.
pub(super) fn skip_result(xdr: &mut Cursor<'_>) -> Option<Option<u64>> {
    let (operation, 0) = (xdr.word()?, xdr.word()?) else { return None };
    match operation {
        READ => {
            xdr.skip_words(1);
            return Some(Some(xdr.skip_opaque()?.into()));
        }
        READ_PLUS => return skip_segments(xdr).map(Some),
        WRITE => {
            let written = xdr.word()?;
            xdr.skip_words(1 + VERIFIER_WORDS);
            return Some(Some(written.into()));
        }
        PUTFH | PUTPUBFH | PUTROOTFH | SAVEFH | RESTOREFH | LOOKUP | LOOKUPP | VERIFY | NVERIFY
        | RENEW | DELEGRETURN => {}
        SEQUENCE => xdr.skip_words(9),
        ACCESS => xdr.skip_words(2),
        COMMIT => xdr.skip_words(VERIFIER_WORDS),
        CLOSE | LOCK | LOCKU | OPEN_CONFIRM | OPEN_DOWNGRADE => xdr.skip_words(STATE_ID_WORDS),
        GETFH => _ = xdr.skip_opaque()?,
        GETATTR => skip_attributes(xdr)?,
        SETATTR => xdr.skip_bitmap()?,
        OPEN => {
            xdr.skip_words(STATE_ID_WORDS + CHANGE_WORDS + 1);
            xdr.skip_bitmap()?;
            skip_delegation(xdr)?;
        }
        _ => return None,
    }
    Some(None)
}

/// Gives the size of the data. Holes move no bytes.
fn skip_segments(xdr: &mut Cursor<'_>) -> Option<u64> {
    xdr.skip_words(1);
    let mut bytes = 0;
    for _ in 0..xdr.word()? {
        let is_data = xdr.word()? == 0;
        xdr.skip_words(if is_data { 2 } else { 4 });
        bytes += if is_data { xdr.skip_opaque()?.into() } else { 0 };
    }
    Some(bytes)
}

fn skip_delegation(xdr: &mut Cursor<'_>) -> Option<()> {
    match xdr.word()? {
        0 => {}
        // For reading or for writing: a flag, a write's limit on space, and an access entry.
        kind @ (1 | 2) => {
            xdr.skip_words(STATE_ID_WORDS + 1 + if kind == 2 { 3 } else { 0 } + 3);
            xdr.skip_opaque()?;
        }
        // None, and why. Two of the reasons come with a flag.
        3 => {
            let has_flag = matches!(xdr.word()?, 1 | 2);
            xdr.skip_words(has_flag.into());
        }
        _ => return None,
    }
    Some(())
}
