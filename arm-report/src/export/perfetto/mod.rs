//! A Perfetto trace: a slice for each transaction.
//!
//! Perfetto sorts events by time, keeps the file's order among equal times, and lets each end close
//! the innermost slice of its track. So a slice's two events are written together, parents first.

pub mod messages;
mod tracks;

use std::io::{self, Write};
use std::iter::repeat;

use arm_log::limits::DEPTH;
use arm_read::catalog::Catalog;
use arm_read::stream::{Item, TransactionId, View};
use prost::Message;

use super::span::{self, Time, Value};
use crate::analysis::explained::Explained;
use crate::render::text::printable;
use crate::render::units::bytes;
use messages::{DebugAnnotation, SLICE_BEGIN, SLICE_END, Trace, TracePacket, TrackEvent};
use tracks::{Owner, Tracks};

/// A tree waits, up to this size, since a parent's event lists the arrows to its children.
const WAITING_BYTES: usize = 4 << 20;

/// A browser tab has about 2 GB, and Perfetto needs up to four times the file's size.
const VIEWABLE_BYTES: u64 = 500_000_000;

#[derive(Clone, Copy, Debug)]
struct Slice {
    id: TransactionId,
    time: Time,
    track: u64,
    /// How many slices of that track it lies in.
    depth: usize,
    /// The stop of the last slice inside it, or else its own start.
    free_from: u64,
    /// The number of the packet that begins it.
    packet: usize,
}

impl Slice {
    fn has_room_for(&self, time: Time) -> bool {
        // What starts at its very stop would be read after its end.
        let is_inside = |(own, stop)| time.start < own && stop <= own;
        self.depth < DEPTH
            && self.free_from <= time.start
            && self.time.stop.zip(time.stop).is_some_and(is_inside)
    }
}

/// Writes as it goes.
#[derive(Debug)]
pub struct PerfettoExport<W> {
    out: W,
    tracks: Tracks,
    /// The latest item and its ancestors, each with how many `slices` are it or above it.
    ancestors: Vec<(TransactionId, usize)>,
    /// Those of them that the filters selected.
    slices: Vec<Slice>,
    waiting: Trace,
    waiting_bytes: usize,
    written_packets: usize,
    written_bytes: u64,
}

impl<W: Write> PerfettoExport<W> {
    /// An empty trace.
    pub fn new(out: W) -> Self {
        Self {
            out,
            tracks: Tracks::default(),
            ancestors: Vec::new(),
            slices: Vec::new(),
            waiting: Trace::default(),
            waiting_bytes: 0,
            written_packets: 0,
            written_bytes: 0,
        }
    }

    /// Adds a slice for each state, once all transactions have theirs.
    pub fn add_states(&mut self, explained: &Explained, catalog: &Catalog) -> io::Result<()> {
        let states =
            explained.spans().flat_map(|(span, it)| it.concat().into_iter().zip(repeat(span)));
        let mut states: Vec<_> = states.collect();
        states.sort_by_key(|(state, span)| (state.unix_ns, span.id));
        for (state, span) in states {
            let [start, stop] = state.unix_ns.map(|ns| ns.max(0) as u64);
            let (run, class) = (span.id.run, catalog.path(span.path).class);
            let owner = Owner { run, origin: span.origin, class, is_state: true };
            let track_uuid = self.track(owner, Time { start, stop: Some(stop) }, catalog);
            let (doing, place) = (&state.doing, state.doing.place_and_source());
            let texts = [("where", &place), ("who", &doing.who), ("stack", &doing.stack)];
            let texts = texts.into_iter().filter(|it| !it.1.is_empty());
            let numbers = [("id", span.id.number.into()), ("spent_ns", state.spent_ns.into())];
            let values =
                texts.map(|(key, text)| (key, Value::Text(printable(text)))).chain(numbers);
            let event = |r#type| TrackEvent { r#type, track_uuid, ..Default::default() };
            let (name, categories) = (doing.kind.name().into(), vec!["state".into()]);
            let debug_annotations = values.map(annotation).collect();
            self.add(
                start,
                TrackEvent { name, categories, debug_annotations, ..event(SLICE_BEGIN) },
            );
            self.add(stop, event(SLICE_END));
            self.write_waiting()?;
        }
        Ok(())
    }

    /// Writes the rest, and gives what there is to warn of.
    pub fn finish(mut self) -> io::Result<Option<String>> {
        self.write_waiting()?;
        Ok(size_warning(self.written_bytes))
    }

    fn write_waiting(&mut self) -> io::Result<()> {
        let encoded = self.waiting.encode_to_vec();
        self.written_packets += self.waiting.packet.len();
        self.written_bytes += encoded.len() as u64;
        self.waiting.packet.clear();
        self.waiting_bytes = 0;
        self.out.write_all(&encoded)
    }

    /// Leaves only the ancestors of `item`. One that comes apart from its tree has none.
    fn climb_to_parent(&mut self, item: &Item<'_>) {
        while self.ancestors.pop_if(|it| Some(it.0) != item.parent).is_some() {}
        self.slices.truncate(self.ancestors.last().map_or(0, |it| it.1));
    }

    /// The track and the depth of a slice for `item`.
    fn place(&mut self, item: &Item<'_>, time: Time, catalog: &Catalog) -> (u64, usize) {
        if let Some(outer) = self.slices.last_mut()
            && outer.id.run == item.id.run
            && outer.has_room_for(time)
        {
            outer.free_from = time.stop.unwrap_or(u64::MAX);
            return (outer.track, outer.depth + 1);
        }
        let Item { id, origin, class, .. } = *item;
        (self.track(Owner { run: id.run, origin, class, is_state: false }, time, catalog), 0)
    }

    fn track(&mut self, owner: Owner, time: Time, catalog: &Catalog) -> u64 {
        self.tracks.take(owner, time, catalog, |track| {
            let track_descriptor = Some(Box::new(track));
            self.waiting.packet.push(TracePacket { track_descriptor, ..packet() });
        })
    }

    /// Begins an arrow at the slice above, where that still waits and is not the later one.
    fn arrow_to(&mut self, slice: &Slice) -> Option<u64> {
        let outer = self.slices.last().filter(|it| it.time.start <= slice.time.start)?;
        let packet = &mut self.waiting.packet[outer.packet.checked_sub(self.written_packets)?];
        let flow = slice.packet as u64;
        packet.track_event.as_mut()?.flow_ids.push(flow);
        Some(flow)
    }

    fn add(&mut self, time: u64, event: TrackEvent) {
        let packet = TracePacket { timestamp: Some(time), track_event: Some(event), ..packet() };
        self.waiting_bytes += packet.encoded_len();
        self.waiting.packet.push(packet);
    }
}

impl<W: Write> View for PerfettoExport<W> {
    fn wants_labels(&self) -> bool {
        true
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        let Some(time) = Time::of(item) else { return Ok(()) };
        self.climb_to_parent(item);
        if self.slices.is_empty() || self.waiting_bytes > WAITING_BYTES {
            self.write_waiting()?;
        }
        let (track, depth) = self.place(item, time, catalog);
        let packet = self.written_packets + self.waiting.packet.len();
        let slice = Slice { id: item.id, time, track, depth, free_from: time.start, packet };
        let mut begin = begin_event(item, track, catalog);
        if depth == 0 {
            begin.terminating_flow_ids.extend(self.arrow_to(&slice));
        }
        self.add(time.start, begin);
        if let Some(stop) = time.stop {
            let end = TrackEvent { r#type: SLICE_END, track_uuid: track, ..Default::default() };
            self.add(stop, end);
        }
        self.slices.push(slice);
        self.ancestors.push((item.id, self.slices.len()));
        Ok(())
    }

    fn unselected(&mut self, item: &Item<'_>, _: &Catalog) -> anyhow::Result<()> {
        if Time::of(item).is_some() {
            self.climb_to_parent(item);
            self.ancestors.push((item.id, self.slices.len()));
        }
        Ok(())
    }
}

fn packet() -> TracePacket {
    TracePacket { trusted_packet_sequence_id: 1, ..Default::default() }
}

fn annotation((name, value): (&str, Value<'_>)) -> DebugAnnotation {
    let (int_value, string_value) = value.into_fields();
    DebugAnnotation { name: name.to_owned(), int_value, string_value }
}

fn begin_event(item: &Item<'_>, track_uuid: u64, catalog: &Catalog) -> TrackEvent {
    let run = |id: TransactionId| Value::Text(id.run.to_string().into());
    let parent = item.parent.map(|it| [("parent_run", run(it)), ("parent_id", it.number.into())]);
    let ids = [("run", run(item.id))].into_iter().chain(parent.into_iter().flatten());
    let class = catalog.class(item.class);
    TrackEvent {
        r#type: SLICE_BEGIN,
        track_uuid,
        name: printable(&class.name).into_owned(),
        categories: vec![printable(&class.application).into_owned()],
        debug_annotations: ids.chain(span::attributes(item, catalog)).map(annotation).collect(),
        ..Default::default()
    }
}

fn size_warning(written_bytes: u64) -> Option<String> {
    (written_bytes > VIEWABLE_BYTES).then(|| {
        format!(
            "A browser is unlikely to open a trace of {}. Use the filters, or Perfetto's \
             `trace_processor --httpd`.",
            bytes(written_bytes as f64)
        )
    })
}

#[cfg(test)]
mod tests {
    use super::size_warning;

    #[test]
    fn only_a_trace_too_large_for_a_browser_gets_a_warning() {
        assert_eq!(size_warning(100_000_000), None);
        assert!(size_warning(600_000_000).unwrap().contains("a trace of 600 MB"));
    }
}
