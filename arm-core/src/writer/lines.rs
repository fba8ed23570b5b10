//! Writes the `start` and `stop` lines, which are nearly all of a busy log, without working out
//! again the part that the last line had.

use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;

use arm_log::packed::{Body, Record};
use arm_log::write::{has_structure, write_record, write_structure};

use super::attributes::Speller;
use super::decimal::{EIGHT_DIGITS, put_eight, put_number};
use super::line_buffer::LineBuffer;
use super::stretch::{Stretch, is_plain};
use crate::shared::buffer::event::{Header, Kind, PLAIN_WORDS};
use crate::shared::buffer::merge::EarliestSource;

/// Room for `start PID THREAD ` and all of a time but its last eight digits.
const PREFIX_BYTES: usize = 48;

/// Room for a prefix, eight digits, two numbers, and the slack that whole-word stores need.
const LINE_BYTES: usize = 144;

/// Lines are made this much at a time.
const TEXT_BYTES: usize = 4096;

/// The threads whose prefixes are remembered.
const THREADS: usize = 16;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Prefix {
    text: [u8; PREFIX_BYTES],
    length: u8,
}

/// A thread's prefixes for a start and a stop, from a multiple of `EIGHT_DIGITS` to the next.
#[derive(Clone, Copy)]
struct Prefixes {
    thread: u32,
    from_ns: u64,
    by_kind: [Prefix; 2],
}

pub(super) struct Lines {
    pid: u32,
    prefixes: [Prefixes; THREADS],
    text: [u8; TEXT_BYTES + LINE_BYTES],
    speller: Speller,
}

impl Lines {
    pub(super) fn new(pid: u32) -> Self {
        Self {
            pid,
            prefixes: [Prefixes::new(pid, 0, 0); THREADS],
            text: [0; _],
            speller: Speller::default(),
        }
    }

    /// Appends any record, as `write_record` would.
    #[inline(always)]
    pub(super) fn push(&mut self, record: &Record<'_>, out: &mut LineBuffer) {
        let (kind, number, value, attrs) = match record.body {
            Body::Start { number, class, attrs, .. } => (Kind::Start, number, class, attrs),
            Body::Stop { number, status, attrs, .. } => (Kind::Stop, number, status as u32, attrs),
            _ => return out.write(|text| write_record(record, text)),
        };
        let prefixes = prefixes_at(&mut self.prefixes, self.pid, record.thread, record.time_ns);
        let header = Header::new(kind, PLAIN_WORDS, value);
        out.put(
            #[inline(always)]
            |line| Some(prefixes.put_fields(line, header, record.time_ns, number)),
        );
        if has_structure(&record.body) {
            out.write(|text| write_structure(&record.body, text));
        }
        if !attrs.0.is_empty() {
            self.speller.spell(attrs, out);
        }
        out.extend(b"\n");
    }

    /// Takes records from `stretch` until their lines reach `bytes`, and at least one.
    /// The lines are exactly those of `write_record`.
    #[inline(never)]
    pub(super) fn write(&mut self, stretch: Stretch<'_>, bytes: usize) -> &[u8] {
        let first_ns = stretch.first_ns();
        let Stretch {
            earliest: EarliestSource { event, source, last_ticks },
            words,
            timeline,
            classes,
        } = stretch;
        let prefixes = prefixes_at(&mut self.prefixes, self.pid, event.thread, first_ns);
        let (mut length, mut latest_ns, mut count) = (0, first_ns, 0);
        for record in source.reader.ahead(words).as_chunks::<PLAIN_WORDS>().0 {
            let [header, ticks, number] = record.each_ref().map(|word| word.load(Relaxed));
            if !is_plain(Header(header), classes) || ticks > last_ticks {
                break;
            }
            let time_ns = latest_ns.max(timeline.ns(ticks));
            let line = self.text[length..].first_chunk_mut();
            let Some(line) = line.filter(|_| prefixes.hold_at(time_ns)) else { break };
            let end = prefixes.put_fields(line, Header(header), time_ns, number);
            line[end] = b'\n';
            length += end + 1;
            (latest_ns, count) = (time_ns, count + 1);
            if length >= bytes.min(TEXT_BYTES) {
                break;
            }
        }
        source.latest_ns = latest_ns;
        // The first is passed whatever it has become, so that a damaged spool cannot stall us.
        source.reader.pass(count.max(1) * PLAIN_WORDS);
        &self.text[..length]
    }
}

#[inline(always)]
fn prefixes_at(all: &mut [Prefixes; THREADS], pid: u32, thread: u32, time_ns: u64) -> &Prefixes {
    let prefixes = &mut all[thread as usize % THREADS];
    if prefixes.thread != thread || !prefixes.hold_at(time_ns) {
        *prefixes = Prefixes::new(pid, thread, time_ns);
    }
    prefixes
}

impl Prefixes {
    #[cold]
    fn new(pid: u32, thread: u32, time_ns: u64) -> Self {
        let by_kind = ["start", "stop"].map(|kind| Prefix::new(kind, pid, thread, time_ns));
        Self { thread, from_ns: time_ns - time_ns % EIGHT_DIGITS, by_kind }
    }

    #[inline(always)]
    fn hold_at(&self, time_ns: u64) -> bool {
        time_ns.checked_sub(self.from_ns).is_some_and(|ns| ns < EIGHT_DIGITS)
    }

    /// Puts a line's fixed fields, and returns where they end.
    #[inline(always)]
    fn put_fields(
        &self,
        line: &mut [u8; LINE_BYTES],
        header: Header,
        time_ns: u64,
        number: u64,
    ) -> usize {
        let prefix = &self.by_kind[usize::from(header.is_plain(Kind::Stop))];
        line[..PREFIX_BYTES].copy_from_slice(&prefix.text);
        let mut at = usize::from(prefix.length % 64); // Bounded, so that no store needs a check.
        at = match self.from_ns {
            0 => put_number(line, at, time_ns),
            from_ns => put_eight(line, at, time_ns - from_ns),
        };
        line[at] = b' ';
        at = put_number(line, at + 1, number);
        line[at] = b' ';
        put_number(line, at + 1, header.value().into())
    }
}

impl Prefix {
    fn new(kind: &str, pid: u32, thread: u32, time_ns: u64) -> Self {
        let mut text = [0; PREFIX_BYTES];
        let mut rest = &mut text[..];
        let _ = write!(rest, "{kind} {pid} {thread} ");
        if time_ns >= EIGHT_DIGITS {
            let _ = write!(rest, "{}", time_ns / EIGHT_DIGITS);
        }
        let length = (PREFIX_BYTES - rest.len()) as u8;
        Self { text, length }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicU64;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::os::memory::Region;
    use crate::os::place::Root;
    use crate::shared::buffer::event::Draft;
    use crate::shared::buffer::merge::{Merge, Source};
    use crate::shared::buffer::pool::{PAGE_WORDS, Pool, Segment};
    use crate::shared::buffer::ring::Ring;
    use crate::shared::clock::{ClockPair, Timeline};
    use crate::writer::translate::Translator;

    const PAGES: usize = 64;

    /// A start or a stop: whether it is a stop, its ticks, its number and its value.
    type Plain = (bool, u64, u64, u64);

    /// Numbers of every length, and those next to a power of ten.
    fn number() -> impl Strategy<Value = u64> {
        prop_oneof![
            (any::<u64>(), 0..64).prop_map(|(number, shift)| number >> shift),
            (0..20u32, 0..3u64).prop_map(|(power, step)| 10u64.pow(power) - 1 + step),
        ]
    }

    /// A ring for each thread, in segments of up to 16 records.
    fn rings(threads: &[(u64, Vec<Plain>)], words: &[AtomicU64]) -> Merge {
        let (pool, mut merge) = (Pool::new(1).unwrap(), Merge::default());
        for (thread, records) in threads {
            let ring = Ring::default();
            for segment in records.chunks(16) {
                ring.extend(words, pool.take(1, PAGES).unwrap());
                let mut at = ring.room_in_segment(1).unwrap();
                words[at].store(Header::new(Kind::Thread, 1, *thread as u32).0, Relaxed);
                at += 1;
                for &(is_stop, ticks, number, value) in segment {
                    let draft = match is_stop {
                        true => Draft::new(Kind::Stop, value as u32 % 4),
                        false => Draft::new(Kind::Start, value as u32),
                    };
                    draft.encode(ticks, number, &words[at..at + PLAIN_WORDS]);
                    at += PLAIN_WORDS;
                }
                ring.publish(at);
            }
            merge.sources.push(Source::default());
            merge.sources.last_mut().unwrap().reader.snapshot = ring.snapshot();
        }
        merge.begin(words, u64::MAX);
        merge
    }

    /// All the lines of a pass, made `bytes` at a time, where a tick is a nanosecond.
    fn text_of(mut merge: Merge, words: &[AtomicU64], pid: u32, bytes: usize) -> String {
        let mut timeline = Timeline::new(ClockPair::default());
        timeline.advance(ClockPair { ticks: u64::MAX, ns: u64::MAX });
        let (mut lines, mut all) = (Lines::new(pid), Vec::new());
        while let Some(earliest) = merge.peek(words) {
            let stretch = Stretch { earliest, words, timeline: &timeline, classes: u32::MAX };
            let text = lines.write(stretch, bytes);
            assert!(!text.is_empty() && text.len() < bytes + LINE_BYTES);
            all.extend_from_slice(text);
        }
        String::from_utf8(all).unwrap()
    }

    #[test]
    fn a_stretch_reads_nothing_past_its_segment() {
        // As in a full spool, touching the page after the last raises SIGBUS.
        let (words, file) =
            (Region::new(4 * PAGE_WORDS).unwrap(), tempfile::NamedTempFile::new().unwrap());
        let file =
            Root::now().unwrap().visit(file.path(), None, |it| it.open(libc::O_RDWR, 0)).unwrap();
        file.get().unwrap().set_len(3 * 8 * PAGE_WORDS as u64).unwrap();
        words.move_to(&file, 0).unwrap();
        assert!(words.commit(0..3 * PAGE_WORDS));
        let (ring, mut merge, mut records) = (Ring::default(), Merge::default(), 0);
        for page in [2, 1] {
            ring.extend(&words, Segment { page, pages: 1 });
            while let Some(at) = ring.room_in_segment(PLAIN_WORDS) {
                records += 1;
                Draft::new(Kind::Stop, 0).encode(0, records, &words[at..at + PLAIN_WORDS]);
                ring.publish(at + PLAIN_WORDS);
            }
        }
        merge.sources.push(Source::default());
        merge.sources[0].reader.snapshot = ring.snapshot();
        merge.begin(&words[..], u64::MAX);

        let expected: String = (1..=records).map(|n| format!("stop 7 0 0 {n} 0\n")).collect();
        assert_eq!(text_of(merge, &words, 7, TEXT_BYTES), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn stretches_give_the_lines_of_single_records(
            (pid, base_ns, bytes) in (number(), number(), 0..400usize),
            mut threads in prop::collection::vec(
                (
                    prop_oneof![0..40u64, number()],
                    prop::collection::vec((any::<bool>(), number(), number(), number()), 0..60),
                ),
                1..5,
            ),
        ) {
            for (_, records) in &mut threads {
                let mut ticks = base_ns.saturating_sub(20);
                for record in records {
                    ticks = ticks.saturating_add(if record.1 % 9 == 0 { record.1 } else { 1 });
                    record.1 = ticks - ticks.min(record.2 % 3);
                }
            }
            let words: Vec<_> = (0..PAGES * PAGE_WORDS).map(|_| AtomicU64::new(0)).collect();
            let words = &words[..];

            let (mut merge, mut expected) = (rings(&threads, words), Vec::new());
            let (mut lines, mut pushed) = (Lines::new(pid as u32), LineBuffer::default());
            let mut translator = Translator::new(pid as u32, arm_log::RunId(1));
            while let Some((event, source)) = merge.next(words) {
                source.latest_ns = source.latest_ns.max(event.ticks);
                let mut write = |record: &Record| {
                    write_record(record, &mut expected);
                    lines.push(record, &mut pushed);
                };
                translator.push(&event, source.latest_ns, event.rest(words), &mut write);
            }
            prop_assert_eq!(pushed.as_bytes(), &expected);
            let ours = text_of(rings(&threads, words), words, pid as u32, bytes);
            prop_assert_eq!(Ok(ours), String::from_utf8(expected));
        }
    }
}
