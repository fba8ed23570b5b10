//! Time in a queue, which is over before its transaction can be seen.
//!
//! A thread's counters are read when it falls quiet, and again when it has started something. If it
//! spent that time in a few long waits for a processor, its first transactions were waiting too.

use std::sync::Arc;

use arm_log::state::StateKind;

use crate::host::Host;
use crate::look::Cause;
use crate::machine::Machine;
use crate::timeline::Piece;

pub(crate) fn fell_quiet(host: &mut Host, thread: u32) {
    if let Some((thread, _)) = host.thread(thread) {
        thread.quiet_counters = thread.counters();
    }
}

/// For how long it has waited for a processor since, if that can explain a slow transaction.
pub(crate) fn waited_ns(host: &mut Host, thread: u32, slow_ns: u64) -> Option<u64> {
    let thread = host.threads.get(&thread)?;
    let since = thread.quiet_counters.and_then(|before| thread.counters()?.since(before))?;
    // Many short waits, or those of a thread that had other work, may lie anywhere in the silence.
    let is_one_stall =
        since.delay_ns / since.slices.max(1) >= slow_ns / 8 && since.delay_ns > 2 * since.run_ns;
    (is_one_stall && since.delay_ns >= slow_ns / 2).then_some(since.delay_ns)
}

/// Such a wait, which ended with the start at `start_ns`.
pub(crate) fn piece(
    host: &Host,
    thread: u32,
    waited_ns: u64,
    start_ns: u64,
    machine: &mut Machine,
) -> Option<Piece> {
    let (process, thread) = (&host.target.process, host.threads.get(&thread)?.id);
    let quota = machine.quotas.of(process).culprit(&machine.quotas.older, waited_ns);
    let who = quota.or_else(|| machine.rival(process, thread, Some(waited_ns)));
    let cause = Arc::new(Cause::new(StateKind::Runnable, ""));
    Some(Piece {
        who,
        ..Piece::new(cause, [start_ns.saturating_sub(waited_ns), start_ns], waited_ns)
    })
}
