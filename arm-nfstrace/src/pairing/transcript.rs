//! The head of the ledger's queue: drafts become records.

use std::io::Write;

use arm_log::outside::Log;
use arm_log::packed::{Attrs, Body, Word};
use arm_log::{Parent, Status};

use super::classes::{Class, Classes, MOST_CLASSES};
use super::facts::push_xid;
use super::ledger::{Draft, End, Id, Ledger, Progress, Step};

/// The client's and the server's. A server's classes begin with its name.
const APPLICATIONS: [&[u8]; 2] = [b"nfs", b"nfsd"];

pub(super) struct Transcript<W> {
    pub(super) log: Log<W>,
    pub(super) stops: u64,
    pub(super) lost: u64,
    /// The time for a log that has no events.
    idle_ns: u64,
    /// The log's id for each class and application, or 0 until it is defined.
    class_ids: Vec<u32>,
    application_ids: [u32; 2],
    defined_classes: u32,
    attrs: Vec<Word>,
}

impl<W: Write> Transcript<W> {
    pub(super) fn new(log: Log<W>, idle_ns: u64) -> Self {
        Self {
            log,
            stops: 0,
            lost: 0,
            idle_ns,
            class_ids: vec![0; MOST_CLASSES],
            application_ids: [0; 2],
            defined_classes: 0,
            attrs: Vec::new(),
        }
    }

    pub(super) fn write_next(&mut self, ledger: &mut Ledger) {
        match ledger.next_step() {
            Some((Step::Start(id), _)) => _ = self.start(id, ledger),
            Some((Step::End(id), time_ns)) => {
                if let Some(mut draft) =
                    ledger.remove(id).filter(|it| it.progress == Progress::Written)
                {
                    self.end(id.number, &mut draft, time_ns, &ledger.classes);
                }
            }
            Some((Step::Lost(count), time_ns)) => {
                self.lost = self.lost.saturating_add(count);
                self.log.write_own(time_ns, Body::Lost { count });
            }
            None => {}
        }
    }

    /// `None` if nothing was written.
    fn start(&mut self, id: Id, ledger: &mut Ledger) -> Option<()> {
        let &mut Draft { class, mut parent, thread, start_ns, end, is_rpc, is_parent, .. } =
            ledger.get(Some(id))?;
        if end == Some(End::Withdrawn) && !is_parent {
            return None;
        }
        if is_rpc {
            parent = ledger.waiter(parent, end);
        }
        let draft = ledger.get(Some(id))?;
        draft.parent = parent;
        if draft.awaits_name {
            draft.progress = Progress::Postponed;
            draft.is_backdated = true;
            ledger.get(parent)?.needs_link = true;
            return None;
        }
        draft.progress = Progress::Written;
        let (link, backdated) = (std::mem::take(&mut draft.needs_link), draft.is_backdated);
        self.attrs.clear();
        draft.facts.push_early(&mut self.attrs);
        draft.facts.labels.push_unwritten(&mut self.attrs);
        if let Some(xid) = draft.facts.xid.take() {
            push_xid(xid, &mut self.attrs);
        }
        let body = Body::Start {
            number: id.number,
            class: self.class_id(class, start_ns, &ledger.classes),
            parent: parent.map_or(Parent::None, |parent| Parent::Local(parent.number)),
            link,
            backdated,
            attrs: Attrs(&self.attrs),
        };
        self.log.write(thread, start_ns, body);
        Some(())
    }

    fn end(&mut self, number: u64, draft: &mut Draft, queued_ns: u64, classes: &Classes) {
        let (thread, time_ns) = match draft.end {
            Some(End::Stopped { thread, time_ns }) => (thread, time_ns),
            _ => (draft.thread, queued_ns),
        };
        if draft.needs_link {
            let body = Body::Update { number, link: true, attrs: Attrs::default() };
            self.log.write(thread, time_ns, body);
        }
        if draft.end == Some(End::Withdrawn) {
            return self.log.write(thread, time_ns, Body::Discard { number });
        }
        self.stops += 1;
        self.attrs.clear();
        draft.facts.push_late(classes, &mut self.attrs);
        draft.facts.labels.push_unwritten(&mut self.attrs);
        if let Some(xid) = draft.facts.xid {
            push_xid(xid, &mut self.attrs);
        }
        let status = draft.facts.error.map_or(Status::Good, |error| error.status());
        let attrs = Attrs(&self.attrs);
        self.log.write(thread, time_ns, Body::Stop { number, status, self_ns: None, attrs });
    }

    /// Defines the class, and its application, at their first use.
    fn class_id(&mut self, class: Class, time_ns: u64, classes: &Classes) -> u32 {
        let id = &mut self.class_ids[class.0 as usize];
        if *id == 0 {
            let (name, none) = (classes.name(class), &[][..]);
            let side = usize::from(name.starts_with(APPLICATIONS[1]));
            if self.application_ids[side] == 0 {
                let application = self.application_ids[1 - side] + 1;
                self.application_ids[side] = application;
                let name = APPLICATIONS[side];
                self.log.write_own(time_ns, Body::Init { application, name, user: none });
            }
            self.defined_classes += 1;
            *id = self.defined_classes;
            let application = self.application_ids[side];
            self.log.write_own(
                time_ns,
                Body::GetId { class: *id, application, name, detail: none, lasting: false },
            );
        }
        *id
    }

    pub(super) fn exit(&mut self, latest_event_ns: u64) {
        let time_ns = if latest_event_ns == 0 { self.idle_ns } else { latest_event_ns };
        self.log.write_own(time_ns, Body::Exit);
        self.log.flush(time_ns);
    }
}
