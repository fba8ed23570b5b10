//! Each thread's stack of calls.

use rustc_hash::FxHashMap;

use super::errors::Error;
use super::facts::{Caller, Facts};
use super::labels::Spot;
use super::ledger::{Id, Ledger};
use crate::event::Event;
use crate::probes::{Layer, Probe, Returns, Side, Volume};

/// Asynchronous I/O was submitted: no failure.
const EIOCBQUEUED: i64 = -529;

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Call(&'static Probe),
    Request {
        xid: u32,
        version: u32,
        /// The weight of the operation that is its `subop` so far.
        subop_weight: u8,
        /// Its result begins with an NFS status.
        has_status: bool,
        /// Its dispatch and its procedure, once they have returned. They fail when it does.
        returned: [Option<Id>; 2],
    },
    /// The time since a compound's last operation ended. It is one only if the kernel names it.
    Operation,
}

#[derive(Debug)]
pub(super) struct Frame {
    pub(super) kind: Kind,
    /// `None` if it is not selected, or dormant.
    pub(super) id: Option<Id>,
    /// The start of a selected call that serves any file system, until it does NFS work.
    pub(super) dormant_since_ns: Option<u64>,
}

impl Frame {
    fn layer(&self) -> Layer {
        match self.kind {
            Kind::Call(probe) => probe.layer,
            Kind::Request { .. } => Layer::Request,
            Kind::Operation => Layer::Operation,
        }
    }

    fn is_call_of(&self, probe: &Probe) -> bool {
        matches!(self.kind, Kind::Call(own) if std::ptr::eq(own, probe))
    }
}

/// One thread's frames, the outermost first. No probe is in it twice, which bounds it.
#[derive(Debug, Default)]
pub(super) struct Stack(pub(super) Vec<Frame>);

impl Stack {
    pub(super) fn innermost(&self) -> Option<Id> {
        self.0.iter().rev().find_map(|frame| frame.id)
    }

    /// Drops the frames from `depth` on, which have ended unseen.
    pub(super) fn unwind(&mut self, depth: usize, ledger: &mut Ledger) {
        for frame in self.0.drain(depth..).rev().filter(|frame| frame.id.is_some()) {
            if matches!(frame.kind, Kind::Operation) {
                ledger.withdraw(frame.id);
            } else {
                ledger.missed_ends += 1;
                ledger.lose(frame.id);
            }
        }
    }

    /// Takes the frame at `depth` off, with all inside it, and gives its id.
    pub(super) fn pop(&mut self, depth: usize, ledger: &mut Ledger) -> Option<Id> {
        self.unwind(depth + 1, ledger);
        self.0.pop()?.id
    }

    /// Opens the dormant calls, now that NFS work is done in them.
    fn wake(&mut self, event: &Event<'_>, ledger: &mut Ledger) {
        let mut parent = None;
        for frame in &mut self.0 {
            if let (Kind::Call(probe), Some(start_ns)) = (frame.kind, frame.dormant_since_ns.take())
            {
                let caller = match probe.layer.side() {
                    Side::Client => Caller::of(event),
                    Side::Server => Caller::default(),
                };
                let class = ledger.classes.named(probe.name.as_bytes());
                let facts = Facts { caller, ..Facts::default() };
                frame.id = Some(ledger.open(class, parent, (event.thread, start_ns), facts));
            }
            parent = frame.id.or(parent);
        }
    }

    /// Gives the server's frames an error, unless they have one.
    pub(super) fn fail(&self, error: Error, ledger: &mut Ledger) {
        for frame in self.0.iter().filter(|frame| frame.layer().side() == Side::Server) {
            ledger.amend(frame.id, |facts| facts.error = facts.error.or(Some(error)));
        }
    }

    fn version(&self) -> u32 {
        let version = |frame: &Frame| match frame.kind {
            Kind::Request { version, .. } => Some(version),
            Kind::Operation => Some(4),
            Kind::Call(_) => None,
        };
        self.0.iter().find_map(version).unwrap_or(3)
    }

    /// The bytes or the error in a call's result. Nothing else is kept: it may be an address.
    fn read_result(&self, returns: Returns, value: i64) -> Result<Option<u64>, Error> {
        match (returns, value, value as i32) {
            (Returns::Bytes, 0.., _) => Ok(Some(value as u64)),
            (Returns::Bytes | Returns::Pointer, -4095..0, errno) if value != EIOCBQUEUED => {
                Err(Error::Errno(errno.unsigned_abs()))
            }
            (Returns::Errno, _, errno @ -20_000..0) => Err(Error::Errno(errno.unsigned_abs())),
            (Returns::NfsStatus, _, status) if status != 0 => {
                Err(Error::Nfs { version: self.version(), status: u32::from_be(status as u32) })
            }
            _ => Ok(None),
        }
    }
}

/// The threads that are in a call.
#[derive(Debug, Default)]
pub(super) struct Calls(FxHashMap<u32, Stack>);

impl Calls {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Runs `change` on a thread's stack, which is kept only while it has frames.
    pub(super) fn on_stack<T>(&mut self, thread: u32, change: impl FnOnce(&mut Stack) -> T) -> T {
        let stack = self.0.entry(thread).or_default();
        let result = change(stack);
        if stack.0.is_empty() {
            self.0.remove(&thread);
        }
        result
    }

    pub(super) fn enter(&mut self, event: &Event<'_>, probe: &'static Probe, ledger: &mut Ledger) {
        self.on_stack(event.thread, |stack| {
            // Nothing encloses a system call, and none of these functions calls itself.
            let is_over = |frame: &Frame| probe.layer == Layer::Syscall || frame.is_call_of(probe);
            if let Some(depth) = stack.0.iter().position(is_over) {
                stack.unwind(depth, ledger);
            }
            let is_nfs = |probe: &Probe| probe.volume != Volume::NotOnlyNfs;
            let is_in_nfs =
                |frame: &Frame| matches!(frame.kind, Kind::Call(outer) if is_nfs(outer));
            let dormant_since_ns =
                ledger.selection.keeps(probe.layer, event).then_some(event.time_ns);
            stack.0.push(Frame { kind: Kind::Call(probe), id: None, dormant_since_ns });
            if is_nfs(probe) || stack.0.iter().any(|it| it.layer() < Layer::Rpc && is_in_nfs(it)) {
                stack.wake(event, ledger);
            }
        });
    }

    pub(super) fn exit(
        &mut self,
        event: &Event<'_>,
        probe: &Probe,
        value: Option<i64>,
        ledger: &mut Ledger,
    ) {
        self.on_stack(event.thread, |stack| {
            let Some(depth) = stack.0.iter().rposition(|it| it.is_call_of(probe)) else { return };
            let id = stack.pop(depth, ledger);
            if let Some(Frame { kind: Kind::Request { returned, .. }, .. }) = stack.0.first_mut()
                && matches!(probe.layer, Layer::Dispatch | Layer::Operation)
            {
                returned[usize::from(probe.layer == Layer::Operation)] = id;
            }
            match value.map_or(Ok(None), |value| stack.read_result(probe.returns, value)) {
                Ok(bytes) => ledger.amend(id, |facts| facts.bytes = bytes.or(facts.bytes)),
                Err(error) => {
                    ledger.amend(id, |facts| facts.error = Some(error));
                    // Before v4 a request fails with its outermost VFS call. A reply overrules it.
                    let is_outermost = stack.0.iter().all(|frame| frame.layer() != Layer::Vfs);
                    if probe.layer == Layer::Vfs && is_outermost && stack.version() < 4 {
                        stack.fail(error, ledger);
                    }
                }
            }
            ledger.stop(id, event.thread, event.time_ns);
        });
    }

    /// The call in which `event` begins an RPC.
    pub(super) fn cause(&mut self, event: &Event<'_>, ledger: &mut Ledger) -> Option<Id> {
        let stack = self.0.get_mut(&event.thread).filter(|_| !event.in_interrupt)?;
        stack.wake(event, ledger);
        stack.innermost()
    }

    /// The thread's innermost call.
    pub(super) fn spot(&self, thread: u32) -> Spot {
        let frames = self.0.get(&thread).and_then(|stack| stack.0.split_last());
        let spot = |(last, outer): (&Frame, &[Frame])| Spot {
            own: last.id,
            around: outer.iter().rev().find_map(|frame| frame.id),
        };
        frames.map(spot).unwrap_or_default()
    }

    /// The request that the thread serves. If requests are not selected, its outermost call.
    pub(super) fn request(&self, thread: u32) -> Option<Id> {
        let frames = &self.0.get(&thread)?.0;
        matches!(frames.first()?.kind, Kind::Request { .. }).then_some(())?;
        frames.iter().find_map(|frame| frame.id)
    }

    pub(super) fn lose_all(&mut self, ledger: &mut Ledger) {
        for frame in std::mem::take(&mut self.0).into_values().flat_map(|it| it.0.into_iter().rev())
        {
            ledger.lose(frame.id);
            ledger.count_lost(frame.dormant_since_ns.is_some().into());
        }
    }

    pub(super) fn forget(&mut self, ledger: &mut Ledger) {
        self.0.retain(|_, stack| {
            // Requests and v4 operations come from tracepoints, which stay on.
            let forgotten = stack.0.extract_if(.., |frame| matches!(frame.kind, Kind::Call(_)));
            forgotten.for_each(|frame| ledger.withdraw(frame.id));
            !stack.0.is_empty()
        });
    }
}
