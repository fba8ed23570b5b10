//! Turns events from the rings into the log's records.

use arm_log::packed::{Attrs, Body, Record, Word};
use arm_log::{Parent, RunId, Status};

use crate::shared::buffer::event::{Event, Header, Kind, Words};

/// Attributes past this are not held for another record's line, which could grow too long.
const HELD_WORDS: usize = (64 << 10) / 8;

pub(crate) struct Translator {
    pid: u32,
    run: RunId,
    /// The latest of some `Attach` events in a row, and its time. Their attributes are in `attrs`,
    /// and join the next record if that is about the same transaction.
    held: Option<(Event, u64)>,
    attrs: Vec<Word>,
}

impl Translator {
    pub(crate) fn new(pid: u32, run: RunId) -> Self {
        Self { pid, run, held: None, attrs: Vec::new() }
    }

    #[inline]
    pub(crate) fn push(
        &mut self,
        words: &(impl Words + ?Sized),
        event: &Event,
        time_ns: u64,
        out: &mut impl FnMut(&Record<'_>),
    ) {
        let Event { header, number, thread, .. } = *event;
        let joins = matches!(header.kind(), Kind::Attach | Kind::Update | Kind::Stop)
            && self.held.is_some_and(|(held, _)| held.number == number)
            && self.attrs.len() < HELD_WORDS;
        if !joins {
            self.finish(out);
            self.attrs.clear();
        }
        self.held = None;
        event.copy_attributes(words, &mut self.attrs);
        let (attrs, link) = (Attrs(&self.attrs), header.has(Header::LINK));
        let at_ns = event.at_ns(words);
        let body = match header.kind() {
            Kind::Start => {
                let parent = match event.parent(words) {
                    None => Parent::Inferred,
                    Some((_, 0)) => Parent::None,
                    Some((run, number)) if run == self.run.0 => Parent::Local(number),
                    Some((run, number)) => Parent::Remote(RunId(run), number),
                };
                let (class, backdated) = (header.value(), at_ns.is_some());
                Body::Start { number, class, parent, link, backdated, attrs }
            }
            Kind::Stop => {
                let status = Status::from_code(header.value().into()).unwrap_or(Status::Unknown);
                Body::Stop { number, status, self_ns: None, attrs }
            }
            Kind::Update => Body::Update { number, link, attrs },
            Kind::Attach => return self.held = Some((*event, time_ns)),
            Kind::Discard => Body::Discard { number },
            Kind::End => Body::End { application: header.value() },
            Kind::Define | Kind::Thread | Kind::Jump | Kind::Invalid => return,
        };
        out(&Record { pid: self.pid, thread, time_ns: at_ns.unwrap_or(time_ns), body });
    }

    #[inline]
    pub(crate) fn is_finished(&self) -> bool {
        self.held.is_none()
    }

    /// Gives attributes that are still held a line of their own.
    pub(crate) fn finish(&mut self, out: &mut impl FnMut(&Record<'_>)) {
        if let Some((Event { number, thread, .. }, time_ns)) = self.held.take() {
            let body = Body::Update { number, link: false, attrs: Attrs(&self.attrs) };
            out(&Record { pid: self.pid, thread, time_ns, body });
        }
    }
}
