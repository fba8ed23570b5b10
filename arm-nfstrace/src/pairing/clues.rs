//! Gives each clue to the transaction that it is about.

use std::io::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Pairing;
use super::labels::{Several, Text};
use super::replies::Reply;
use crate::event::{Event, Task, What};
use crate::probes::Probe;

/// Past so many clues that wait for a thread's next call, they are dropped.
const WAITING_CLUES: usize = 16_384;

/// What a live recording has read from the kernel's structures. It is about the thread that ran.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Clue {
    /// The RPC is sent as this user.
    RpcUser { task: Task, uid: u32 },
    /// The RPC is for this mount point.
    RpcMount { task: Task, mount: Text },
    /// The call that has just begun is on a file that this user opened.
    OpenFile { uid: u32, mount: Option<Text>, file: Option<Text> },
    /// The next call of `probe` is about this name.
    NextEntry { probe: &'static Probe, file: Text },
    /// Whether the next SETATTR sets a size.
    NextSetattr { truncates: bool },

    /// The request came with this uid.
    Sender { uid: u32 },
    /// One of its file handles belongs to this export.
    Export(Text),
    /// It sets a size.
    Truncation,
    /// One of its file handles is this file, if the kernel knows its name.
    Handle(Option<Text>),
    /// It has looked up or made this file.
    Found(Text),
    /// It lists a folder, so the files that it finds are not its subject.
    Listing,
    /// It removes or renames this name in its first handle's folder.
    Leaf(Text),
    /// It is about to be answered.
    Reply(Reply),
}

/// What is known of a request's file so far.
#[derive(Debug, Default)]
struct Subject {
    /// Of its first handle.
    path: Option<Option<Text>>,
    leaf: Option<Text>,
    is_listing: bool,
}

impl Subject {
    fn file(&self) -> Option<Text> {
        match (self.path.as_ref()?.as_deref(), &self.leaf) {
            (_, None) => self.path.clone()?,
            (Some(b"."), Some(leaf)) => Some(leaf.clone()),
            (folder, Some(leaf)) => Some([folder.unwrap_or(b"..."), leaf].join(&b'/').into()),
        }
    }
}

/// By thread: clues that wait for more.
#[derive(Debug, Default)]
pub(super) struct Pending {
    entries: FxHashMap<u32, (&'static Probe, Text)>,
    truncating: FxHashSet<u32>,
    subjects: FxHashMap<u32, Subject>,
}

impl Pending {
    pub(super) fn len(&self) -> usize {
        self.entries.len() + self.truncating.len() + self.subjects.len()
    }

    /// The call may never be seen, as while `--deepen` has its probe off. Its clue then outlasts
    /// the thread.
    fn make_room(&mut self) {
        if self.entries.len() + self.truncating.len() >= WAITING_CLUES {
            self.entries.clear();
            self.truncating.clear();
        }
    }
}

impl<W: Write> Pairing<W> {
    /// Takes a clue, in its place among the events.
    pub fn push_clue(&mut self, thread: u32, time_ns: u64, clue: Clue) {
        if time_ns < self.gap_until_ns {
            return;
        }
        let Self { calls, rpcs, server, pending, ledger, .. } = self;
        let request = calls.request(thread);
        pending.make_room();
        match clue {
            Clue::RpcUser { task, uid } => {
                rpcs.spot(task).label(|it| &mut it.user, &uid, Several::Neither, ledger);
            }
            Clue::RpcMount { task, mount } => {
                rpcs.spot(task).label(|it| &mut it.mount, &mount, Several::Neither, ledger);
            }
            Clue::OpenFile { uid, mount, file } => {
                let spot = calls.spot(thread);
                spot.label(|it| &mut it.user, &uid, Several::Neither, ledger);
                mount.inspect(|it| spot.label(|it| &mut it.mount, it, Several::Neither, ledger));
                file.inspect(|it| spot.label(|it| &mut it.file, it, Several::Last, ledger));
            }
            Clue::NextEntry { probe, file } => _ = pending.entries.insert(thread, (probe, file)),
            Clue::NextSetattr { truncates: true } => _ = pending.truncating.insert(thread),
            Clue::NextSetattr { truncates: false } => _ = pending.truncating.remove(&thread),

            Clue::Sender { uid } => ledger.amend(request, |it| it.labels.user.set(&uid)),
            Clue::Export(path) => ledger.amend(request, |it| it.labels.export.set_once(&path)),
            Clue::Truncation => ledger.amend(request, |it| it.labels.truncation.set(&())),
            Clue::Reply(reply) => server.reply(thread, reply),
            _ if request.is_none() => {}
            Clue::Handle(_) | Clue::Found(_) | Clue::Listing | Clue::Leaf(_) => {
                let subject = pending.subjects.entry(thread).or_default();
                match clue {
                    Clue::Handle(path) if subject.path.is_none() => subject.path = Some(path),
                    Clue::Found(path) if !subject.is_listing && subject.leaf.is_none() => {
                        subject.path = Some(Some(path));
                    }
                    Clue::Leaf(name) if subject.leaf.is_none() => subject.leaf = Some(name),
                    Clue::Listing => return subject.is_listing = true,
                    _ => return,
                }
                if let Some(file) = subject.file() {
                    ledger.amend(request, |it| it.labels.file.set(&file));
                }
            }
        }
    }

    /// Uses or drops the clues that waited for an event which has just been paired.
    pub(super) fn follow_up(&mut self, event: &Event<'_>) {
        let Self { calls, rpcs, pending, ledger, .. } = self;
        if pending.len() == 0 {
            return;
        }
        match event.what {
            What::Enter { probe } => {
                if let Some((meant, file)) = pending.entries.get(&event.thread)
                    && std::ptr::eq(*meant, probe)
                {
                    calls.spot(event.thread).label(|it| &mut it.file, file, Several::Last, ledger);
                    pending.entries.remove(&event.thread);
                }
            }
            What::RpcRequest { task, procedure }
                if procedure.name == "SETATTR" && pending.truncating.remove(&event.thread) =>
            {
                rpcs.spot(task).label(|it| &mut it.truncation, &(), Several::Last, ledger);
            }
            What::Request { .. } | What::Answered { .. } | What::Drop { .. } => {
                pending.subjects.remove(&event.thread);
            }
            _ => {}
        }
    }
}
