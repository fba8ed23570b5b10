//! Turns events from the rings into the log's records.

use arm_log::packed::{self, Attrs, Body, CUT_KEY, Record, Value, Word};
use arm_log::room::Room;
use arm_log::{Parent, RunId, Status};

use crate::shared::buffer::event::{ATTRIBUTE_WORDS, Event, Header, Kind};

/// Attributes past this are not held for another record's line, which could grow too long.
const HELD_WORDS: usize = (64 << 10) / 8;

pub(crate) struct Translator {
    pid: u32,
    run: RunId,
    /// The number, thread and time of the latest of some `Attach` events in a row. Their attributes
    /// are in `attrs`, and join the next record if that is about the same transaction.
    held: Option<(u64, u32, u64)>,
    attrs: Vec<Word>,
}

impl Translator {
    pub(crate) fn new(pid: u32, run: RunId) -> Self {
        Self { pid, run, held: None, attrs: Vec::new() }
    }

    /// `rest` is the event's words after its number.
    #[inline(always)]
    pub(crate) fn push(
        &mut self,
        event: &Event,
        time_ns: u64,
        rest: impl ExactSizeIterator<Item = u64>,
        mut out: impl FnMut(&Record<'_>),
    ) {
        let may_join = matches!(event.header.kind(), Kind::Attach | Kind::Update | Kind::Stop);
        if !(may_join && self.joins(event)) {
            self.finish(&mut out);
        }
        self.push_joined(event, time_ns, rest, out);
    }

    /// The same, where any attributes that are held belong to `event`.
    #[inline(always)]
    pub(crate) fn push_joined(
        &mut self,
        event: &Event,
        time_ns: u64,
        mut rest: impl ExactSizeIterator<Item = u64>,
        mut out: impl FnMut(&Record<'_>),
    ) {
        let Event { header, number, thread, .. } = *event;
        if self.held.take().is_none() {
            self.attrs.clear();
        }
        let mut field = |flag| header.has(flag).then(|| rest.next()).flatten();
        let (parent, at_ns) =
            (field(Header::PARENT).zip(field(Header::PARENT)), field(Header::BACKDATED));
        match rest.len() {
            // A short key with a number or a short label is worth copying without a loop.
            3 => {
                let words = [(); 3].map(|()| rest.next().unwrap_or(0).to_le_bytes());
                self.attrs.room(3).extend_from_slice(&words);
            }
            more @ 1..=ATTRIBUTE_WORDS => self.attrs.room(more).extend(rest.map(u64::to_le_bytes)),
            _ => {}
        }
        if header.has(Header::CUT) {
            packed::push(CUT_KEY, Value::Quantity(1), &mut self.attrs);
        }
        let (attrs, link) = (Attrs(&self.attrs), header.has(Header::LINK));
        let body = match header.kind() {
            Kind::Start => {
                let parent = match parent {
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
            Kind::Attach => return self.held = Some((number, thread, time_ns)),
            Kind::Discard => Body::Discard { number },
            Kind::End => Body::End { application: header.value() },
            Kind::Define | Kind::Thread | Kind::Jump | Kind::Invalid => return,
        };
        out(&Record { pid: self.pid, thread, time_ns: at_ns.unwrap_or(time_ns), body });
    }

    /// Whether any attributes that are held can share the line of `event`.
    #[inline(always)]
    pub(crate) fn joins(&self, event: &Event) -> bool {
        self.held.is_none_or(|held| held.0 == event.number && self.attrs.len() < HELD_WORDS)
    }

    #[inline]
    pub(crate) fn is_finished(&self) -> bool {
        self.held.is_none()
    }

    /// Gives attributes that are still held a line of their own.
    #[inline]
    pub(crate) fn finish(&mut self, out: &mut impl FnMut(&Record<'_>)) {
        if let Some((number, thread, time_ns)) = self.held.take() {
            let body = Body::Update { number, link: false, attrs: Attrs(&self.attrs) };
            out(&Record { pid: self.pid, thread, time_ns, body });
        }
    }
}
