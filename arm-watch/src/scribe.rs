//! Names the stacks and writes the log, on a thread of its own, since both can take a while.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

use anyhow::{Context, anyhow};
use arm_core::raw::{append_to_log, monotonic_ns, unix_ns};
use arm_log::RunId;
use arm_log::outside::{ClockPair, Log, Source};
use arm_log::packed::{self, Attrs, Body, Value, Word};
use arm_log::state::{StateKind, WATCHER, keys};

use crate::budget::Budget;
use crate::machine::Summary;
use crate::stack::names::Names;
use crate::timeline::Piece;

const QUEUED: usize = 1024;

/// The log grows by this much in a second, and by that much in a burst.
const BYTES: [f64; 2] = [32e3, 4e6];

/// An account has at most so many lines, and none with less than a hundredth of its time.
const LINES: usize = 16;
const STACK_BYTES: usize = 1500;

/// What one transaction did for some time.
pub(crate) struct Account {
    pub(crate) run: RunId,
    pub(crate) number: u64,
    pub(crate) is_task: bool,
    pub(crate) pieces: Vec<Piece>,
}

enum Message {
    Account(Account),
    /// With the number of transactions left out since the last one.
    Watch(Option<Summary>, u64),
}

pub(crate) struct Scribe {
    queue: SyncSender<Message>,
    thread: JoinHandle<anyhow::Result<(u64, u64)>>,
    has_begun: bool,
    left_out: u64,
}

impl Scribe {
    pub(crate) fn start(path: &Path, slow_ns: u64) -> anyhow::Result<Self> {
        let path = if path == "-" { "/dev/stdout".into() } else { std::path::absolute(path)? };
        let failure = format!("cannot write {}", path.display());
        let file = append_to_log(&path).with_context(|| failure.clone())?;
        let (queue, messages) = mpsc::sync_channel(QUEUED);
        let write =
            move || Pen::new(Output { path, file }, slow_ns).write_all(messages).context(failure);
        let thread = thread::Builder::new().name("scribe".into()).spawn(write)?;
        Ok(Self { queue, thread, has_begun: false, left_out: 0 })
    }

    /// Until a process has been found, nothing is written.
    pub(crate) fn begin(&mut self) {
        if !std::mem::replace(&mut self.has_begun, true) {
            let _ = self.queue.try_send(Message::Watch(None, 0));
        }
    }

    pub(crate) fn tell(&mut self, account: Account) {
        self.left_out += u64::from(self.queue.try_send(Message::Account(account)).is_err());
    }

    pub(crate) fn leave_out(&mut self) {
        self.left_out += 1;
    }

    pub(crate) fn describe(&mut self, machine: Option<Summary>) {
        if (machine.is_some() || self.left_out > 0)
            && self.queue.try_send(Message::Watch(machine, self.left_out)).is_ok()
        {
            self.left_out = 0;
        }
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.thread.is_finished()
    }

    /// Gives how many accounts were written, and how many were left out.
    pub(crate) fn finish(self) -> anyhow::Result<(u64, u64)> {
        if self.has_begun {
            // If it has failed, the error follows.
            let _ = self.queue.send(Message::Watch(None, self.left_out));
        }
        drop(self.queue);
        self.thread.join().map_err(|_| anyhow!("the log's thread has failed"))?
    }
}

/// The log's file, which is opened again once it has been rotated away.
struct Output {
    path: PathBuf,
    file: File,
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let open = self.file.metadata()?;
        let is_open = |found: fs::Metadata| (found.dev(), found.ino()) == (open.dev(), open.ino());
        if open.is_file() && !fs::metadata(&self.path).is_ok_and(is_open) {
            self.file = append_to_log(&self.path)?;
        }
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A piece, in words.
struct Line {
    kind: StateKind,
    /// `where`, `source`, `who` and `stack`.
    texts: [String; 4],
    time_ns: [u64; 2],
    spent_ns: u64,
}

struct Pen {
    log: Log<Output>,
    names: Names,
    budget: Budget,
    slow_ns: u64,
    began_ns: u64,
    written: u64,
    /// All that were left out, and those of them that the log does not count yet.
    left_out: u64,
    uncounted: u64,
}

fn clocks() -> ClockPair {
    ClockPair { trace_ns: monotonic_ns(), unix_ns: unix_ns() }
}

fn attributes<'a>(
    quantities: impl IntoIterator<Item = (&'a str, Option<u64>)>,
    labels: impl IntoIterator<Item = (&'a str, &'a String)>,
) -> Vec<Word> {
    let quantities =
        quantities.into_iter().filter_map(|(key, it)| Some((key, Value::Quantity(it? as i64))));
    let labels = labels
        .into_iter()
        .filter(|it| !it.1.is_empty())
        .map(|it| (it.0, Value::Label(it.1.as_bytes())));
    let mut words = Vec::new();
    quantities
        .chain(labels)
        .for_each(|(key, value)| packed::push(key.as_bytes(), value, &mut words));
    words
}

impl Pen {
    fn new(output: Output, slow_ns: u64) -> Self {
        let (run, host) =
            (RunId(fastrand::u64(..)), rustix::system::uname().nodename().to_bytes().into());
        let log =
            Log::new(output, Source { run, host, program: WATCHER, clocks: clocks(), rules: None });
        let (names, budget, began_ns) =
            (Names::default(), Budget::new(BYTES[0], BYTES[1]), monotonic_ns());
        Self { log, names, budget, slow_ns, began_ns, written: 0, left_out: 0, uncounted: 0 }
    }

    fn write_all(mut self, messages: Receiver<Message>) -> io::Result<(u64, u64)> {
        let mut has_written = false;
        for message in messages {
            has_written = true;
            self.log.set_clocks(clocks());
            match message {
                Message::Account(account) if self.budget.has_room() => self.account(account),
                Message::Account(_) => self.uncounted += 1,
                Message::Watch(machine, left_out) => self.watch(machine, left_out),
            }
            self.log.flush(monotonic_ns());
            self.log.check()?;
        }
        if has_written {
            self.log.write_own(monotonic_ns(), Body::Exit);
            self.log.flush(monotonic_ns());
        }
        self.log.check().map(|()| (self.written, self.left_out))
    }

    fn watch(&mut self, machine: Option<Summary>, left_out: u64) {
        let now_ns = monotonic_ns();
        let it =
            machine.unwrap_or(Summary { from_ns: now_ns, until_ns: now_ns, ..Summary::default() });
        let left_out = left_out + std::mem::take(&mut self.uncounted);
        self.left_out += left_out;
        let own = [
            (keys::SLOW_NS, Some(self.slow_ns)),
            (keys::WATCHED_NS, it.until_ns.checked_sub(self.began_ns)),
            (keys::LEFT_OUT, (left_out > 0).then_some(left_out)),
        ];
        let stalls = keys::STALLS_NS.into_iter().zip(it.stalled_ns);
        let lists =
            keys::LISTS.into_iter().zip([&it.throttled, &it.devices, &it.top_cpu, &it.top_disk]);
        let words = attributes(own.into_iter().chain(stalls), lists);
        self.log.write_own(it.until_ns, Body::Watch { from_ns: it.from_ns, attrs: Attrs(&words) });
    }

    fn account(&mut self, Account { run, number, is_task, pieces }: Account) {
        self.written += 1;
        let lines = pieces.iter().map(|piece| self.line(piece)).collect();
        for Line { kind, texts, time_ns: [from_ns, until_ns], spent_ns } in fewest(lines) {
            let labels = keys::STATE_TEXTS.into_iter().zip(&texts);
            let words = attributes([(keys::TASK, is_task.then_some(1))], labels);
            self.budget.spend(160 + 8 * words.len() as u64);
            self.log.write_own(
                until_ns,
                Body::State { run, number, from_ns, spent_ns, kind, attrs: Attrs(&words) },
            );
        }
    }

    fn line(&mut self, piece: &Piece) -> Line {
        let (cause, functions) = (&piece.cause, self.names.functions(&piece.cause.stack));
        // A stack that ends within the C library would only repeat the call: "fsync in fsync".
        let innermost = functions.first().filter(|_| cause.what.is_empty());
        let caller = functions.iter().find(|it| !it.is_runtime).or(innermost);
        // Where a thread happens to be when it is stopped says nothing.
        let (place, source) = match caller.filter(|_| cause.kind != StateKind::Stopped) {
            None => (cause.what.clone(), String::new()),
            Some(caller) if cause.what.is_empty() => (caller.name.clone(), caller.source.clone()),
            Some(caller) => (format!("{} in {}", cause.what, caller.name), caller.source.clone()),
        };
        let mut room = STACK_BYTES;
        let names = functions.iter().map(|it| it.name.replace(';', ":"));
        let mut stack: Vec<_> = names
            .map_while(|name| room.checked_sub(name.len() + 1).map(|left| (room = left, name).1))
            .collect();
        stack.reverse();
        let texts = [
            place,
            source,
            piece.who.clone().unwrap_or_else(|| cause.who.clone()),
            stack.join(";"),
        ];
        Line {
            kind: cause.kind,
            texts,
            time_ns: [piece.from_ns, piece.until_ns],
            spent_ns: piece.spent_ns,
        }
    }
}

/// Joins the lines that say the same and lie near each other. While there are still too many,
/// they lose their stacks and lines, and then their places.
fn fewest(mut lines: Vec<Line>) -> Vec<Line> {
    let all_ns: u64 = lines.iter().map(|line| line.spent_ns).sum();
    for dropped in [&[][..], &[1, 3], &[0]] {
        lines.sort_by_key(|line| Reverse(line.spent_ns));
        let is_minor = |at: usize, line: &Line| at >= LINES / 2 || line.spent_ns < all_ns / 100;
        for (_, line) in lines.iter_mut().enumerate().filter(|(at, line)| is_minor(*at, line)) {
            dropped.iter().for_each(|&text| line.texts[text].clear());
        }
        lines.sort_by(|a, b| (a.kind, &a.texts, a.time_ns).cmp(&(b.kind, &b.texts, b.time_ns)));
        lines.dedup_by(|later, earlier| {
            let is_near =
                !dropped.is_empty() || later.time_ns[0] <= earlier.time_ns[1] + all_ns / 4;
            let joins = is_near && (later.kind, &later.texts) == (earlier.kind, &earlier.texts);
            if joins {
                earlier.time_ns[1] = earlier.time_ns[1].max(later.time_ns[1]);
                earlier.spent_ns += later.spent_ns;
            }
            joins
        });
    }
    lines.retain(|line| line.spent_ns >= all_ns / 100);
    lines.sort_by_key(|line| Reverse(line.spent_ns));
    lines.truncate(LINES);
    lines.sort_by_key(|line| line.time_ns[1]);
    lines
}
