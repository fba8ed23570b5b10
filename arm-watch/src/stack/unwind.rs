//! Walks an x86-64 stack by its modules' `.eh_frame`. Elsewhere a stack is its first frame.

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, LittleEndian, RegisterRule, UnwindContext,
    UnwindSection, X86_64,
};

use super::module::Module;
use super::{Frame, Modules};
use crate::host::Target;

const FRAMES: usize = 48;

#[derive(Clone, Copy)]
pub(crate) struct Registers {
    pub(crate) code: u64,
    pub(crate) stack: u64,
    /// `/proc` does not give a blocked thread's.
    pub(crate) frame: Option<u64>,
}

/// How to find the caller from one address.
struct Rule {
    function_address: u64,
    /// The caller's stack pointer is this far above the frame pointer, or else the stack pointer.
    uses_frame: bool,
    offset: i64,
    /// From there to the caller's frame pointer, where that was saved.
    saved_frame: Option<i64>,
    /// From there to the lowest register that was saved.
    lowest_saved: i64,
    is_last: bool,
}

fn rule(module: &Module, address: u64) -> Option<Rule> {
    let bases = BaseAddresses::default()
        .set_eh_frame(module.eh_frame.0)
        .set_eh_frame_hdr(module.eh_frame_hdr.0);
    let section = EhFrame::new(&module.eh_frame.1, LittleEndian);
    let header = EhFrameHdr::new(&module.eh_frame_hdr.1, LittleEndian).parse(&bases, 8).ok();
    let entry = match header.as_ref().and_then(|header| header.table()) {
        Some(table) => table.fde_for_address(&section, &bases, address, EhFrame::cie_from_offset),
        None => section.fde_for_address(&bases, address, EhFrame::cie_from_offset),
    };
    let (entry, mut context) = (entry.ok()?, UnwindContext::new());
    let row = entry.unwind_info_for_address(&section, &bases, &mut context, address).ok()?;
    let &CfaRule::RegisterAndOffset { register, offset } = row.cfa() else { return None };
    let saved = || {
        row.registers().filter_map(|(register, rule)| match *rule {
            RegisterRule::Offset(offset) => Some((*register, offset)),
            _ => None,
        })
    };
    [X86_64::RSP, X86_64::RBP].contains(&register).then(|| Rule {
        function_address: entry.initial_address(),
        uses_frame: register == X86_64::RBP,
        offset,
        saved_frame: saved().find(|it| it.0 == X86_64::RBP).map(|it| it.1),
        lowest_saved: saved().map(|it| it.1).min().unwrap_or(0),
        is_last: !saved().any(|it| it.0 == X86_64::RA),
    })
}

/// The frames of a thread, innermost first, from a `copy` of its stack that begins at its pointer.
pub(crate) fn walk(
    target: &mut Target,
    modules: &mut Modules,
    first: Registers,
    copy: &[u8],
) -> Vec<Frame> {
    let word_at = |address: u64| {
        let bytes = copy.get(usize::try_from(address.checked_sub(first.stack)?).ok()?..)?;
        bytes.first_chunk().copied().map(u64::from_ne_bytes)
    };
    let (mut frames, mut next) = (Vec::new(), Some(first));
    while let Some(at) = next.filter(|_| frames.len() < FRAMES) {
        let code = at.code.wrapping_sub(u64::from(!frames.is_empty()));
        let Some(mut frame) = target.frame(code, modules) else { break };
        let rule =
            cfg!(target_arch = "x86_64").then(|| rule(&frame.module, frame.address)).flatten();
        frame.function_address = rule.as_ref().map(|rule| rule.function_address);
        next = rule.filter(|rule| !rule.is_last).and_then(|rule| {
            let function = code.wrapping_sub(frame.address.wrapping_sub(rule.function_address));
            let base = match rule.uses_frame {
                true => at
                    .frame
                    .or_else(|| frame_pointer(target, function, &rule, at.stack, word_at))?,
                false => at.stack,
            };
            let stack = base.checked_add_signed(rule.offset).filter(|&stack| stack > at.stack)?;
            let frame =
                rule.saved_frame.and_then(|it| word_at(stack.wrapping_add_signed(it))).or(at.frame);
            Some(Registers { code: word_at(stack.checked_sub(8)?)?, stack, frame })
        });
        frames.push(frame);
    }
    frames
}

/// Works it out from how much the function's first instructions put on the stack. It counts only
/// if the address above it follows a call.
fn frame_pointer(
    target: &Target,
    function: u64,
    rule: &Rule,
    stack: u64,
    word_at: impl Fn(u64) -> Option<u64>,
) -> Option<u64> {
    let prologue = target.bytes(function, 64);
    let subtracted = prologue.windows(7).find_map(|code| match *code {
        [0x48, 0x83, 0xec, bytes, ..] => Some(u64::from(bytes)),
        [0x48, 0x81, 0xec, a, b, c, d] => Some(u32::from_le_bytes([a, b, c, d]).into()),
        _ => None,
    });
    let pushed = rule.lowest_saved.unsigned_abs().checked_sub(16)?;
    let follows_a_call = |code: u64| {
        let before = target.bytes(code.wrapping_sub(7), 7);
        let is_indirect =
            |length: usize| before[7 - length] == 0xff && before[8 - length] & 0x38 == 0x10;
        target.code.mapping(code).is_some()
            && before.len() == 7
            && (before[2] == 0xe8 || [2, 3, 4, 6, 7].into_iter().any(is_indirect))
    };
    // With no `sub`, a `push` may keep the stack aligned.
    let locals = subtracted.unwrap_or(pushed % 16);
    let frame = stack.checked_add(pushed)?.checked_add(locals)?;
    word_at(frame.checked_add(8)?).is_some_and(follows_a_call).then_some(frame)
}
