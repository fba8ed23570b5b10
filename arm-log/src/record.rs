//! One line of a log. A record borrows its strings, so making one allocates nothing.

use std::fmt;

use crate::state::StateKind;
use crate::totals::TotalsText;
use crate::{Attrs, Text};

/// The format version that this crate writes, and the latest that it reads.
pub const VERSION: u32 = 1;

/// One life of one process: random, and new after every fork.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunId(pub u64);

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// How a transaction ended. ARM and the log format define these four and no others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    /// It did its work.
    Good = 0,
    /// It was cut short.
    Aborted = 1,
    /// It ran to its end with a bad result.
    Failed = 2,
    /// The program does not know.
    Unknown = 3,
}

impl Status {
    /// The status with this number in the log and in the ARM API.
    #[doc(hidden)]
    #[inline]
    pub fn from_code(code: u64) -> Option<Self> {
        match code {
            0 => Some(Self::Good),
            1 => Some(Self::Aborted),
            2 => Some(Self::Failed),
            3 => Some(Self::Unknown),
            _ => None,
        }
    }

    /// The word that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Aborted => "aborted",
            Self::Failed => "failed",
            Self::Unknown => "unknown",
        }
    }
}

/// What a `start` says about its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parent {
    /// Nothing: an enclosing transaction on the same thread may adopt it.
    Inferred,
    /// `parent=none`.
    None,
    /// `parent=17`.
    Local(u64),
    /// `parent=RUN:17`.
    Remote(RunId, u64),
}

/// A record as it stands in the log.
pub type Record<'a> = Line<Body<'a>>;

/// Its kind and fields.
pub type Body<'a> = Fields<Text<'a>, Attrs<'a>, TotalsText<'a>>;

/// `KIND PID THREAD TIME fields… [key=value…]`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<B> {
    /// The process id, which the latest `process` line ties to a run.
    pub pid: u32,
    /// The kernel's thread id.
    pub thread: u32,
    /// `CLOCK_MONOTONIC`.
    pub time_ns: u64,
    /// The kind and its fields.
    pub body: B,
}

/// The kinds of record, with some form of strings, attributes and totals.
/// `docs/log-format.md` explains each field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Fields<S, A, T> {
    Process {
        run: RunId,
        /// The wall clock at the record's `time_ns`.
        unix_ns: u64,
        host: S,
        program: S,
        /// With `thinned=1`, the time that its totals cover, aligned to the wall clock.
        interval_ns: Option<u64>,
        /// The [rules for its labels](crate::label_rules).
        attrs: A,
    },
    Init {
        application: u32,
        name: S,
        user: S,
    },
    GetId {
        class: u32,
        application: u32,
        name: S,
        detail: S,
        /// `lasting=1`: its transactions stay open by design.
        lasting: bool,
    },
    /// There is something that the run cannot see.
    Blind {
        what: S,
    },
    Start {
        number: u64,
        class: u32,
        parent: Parent,
        /// `link=1`: it may be named as a parent after it stops, or from another process.
        link: bool,
        /// `backdated=yes`: it began before this call, so it adopts nothing by inference.
        backdated: bool,
        attrs: A,
    },
    Update {
        number: u64,
        /// `link=1`, for a link that was given out after the start.
        link: bool,
        attrs: A,
    },
    Stop {
        number: u64,
        status: Status,
        /// `self=123ns`: the self time, given where children were thinned away.
        self_ns: Option<u64>,
        attrs: A,
    },
    Discard {
        number: u64,
    },
    Lost {
        count: u64,
    },
    /// So many more transactions were left out by `arm-report set --pause`.
    Paused {
        count: u64,
    },
    Totals(T),
    End {
        application: u32,
    },
    Exit,
    /// From `from_ns` to the record's time, transaction `number` of `run` spent `spent_ns` so.
    State {
        run: RunId,
        number: u64,
        from_ns: u64,
        spent_ns: u64,
        kind: StateKind,
        attrs: A,
    },
    /// What the watcher saw of the machine, from `from_ns` to the record's time.
    Watch {
        from_ns: u64,
        attrs: A,
    },
}

impl<S, A, T> Line<Fields<S, A, T>> {
    /// The same record, with other forms of its strings, attributes and totals.
    #[inline(always)]
    pub fn map<S2, A2, T2>(
        self,
        text: impl Fn(S) -> S2,
        attributes: impl Fn(A) -> A2,
        totals: impl Fn(T) -> T2,
    ) -> Line<Fields<S2, A2, T2>> {
        let body = match self.body {
            Fields::Process { run, unix_ns, host, program, interval_ns, attrs } => {
                let (host, program, attrs) = (text(host), text(program), attributes(attrs));
                Fields::Process { run, unix_ns, host, program, interval_ns, attrs }
            }
            Fields::Init { application, name, user } => {
                Fields::Init { application, name: text(name), user: text(user) }
            }
            Fields::GetId { class, application, name, detail, lasting } => Fields::GetId {
                class,
                application,
                name: text(name),
                detail: text(detail),
                lasting,
            },
            Fields::Blind { what } => Fields::Blind { what: text(what) },
            Fields::Start { number, class, parent, link, backdated, attrs } => {
                Fields::Start { number, class, parent, link, backdated, attrs: attributes(attrs) }
            }
            Fields::Update { number, link, attrs } => {
                Fields::Update { number, link, attrs: attributes(attrs) }
            }
            Fields::Stop { number, status, self_ns, attrs } => {
                Fields::Stop { number, status, self_ns, attrs: attributes(attrs) }
            }
            Fields::Discard { number } => Fields::Discard { number },
            Fields::Lost { count } => Fields::Lost { count },
            Fields::Paused { count } => Fields::Paused { count },
            Fields::Totals(fields) => Fields::Totals(totals(fields)),
            Fields::End { application } => Fields::End { application },
            Fields::Exit => Fields::Exit,
            Fields::State { run, number, from_ns, spent_ns, kind, attrs } => {
                Fields::State { run, number, from_ns, spent_ns, kind, attrs: attributes(attrs) }
            }
            Fields::Watch { from_ns, attrs } => Fields::Watch { from_ns, attrs: attributes(attrs) },
        };
        Line { pid: self.pid, thread: self.thread, time_ns: self.time_ns, body }
    }
}

impl<S, A, T> Fields<S, A, T> {
    /// Whether its run repeats it in every file, so that its time may be from long before.
    #[inline(always)]
    pub fn is_definition(&self) -> bool {
        matches!(self, Self::Init { .. } | Self::GetId { .. } | Self::Blind { .. })
    }

    /// The attributes of a record about a transaction.
    pub fn attrs_mut(&mut self) -> Option<&mut A> {
        match self {
            Self::Start { attrs, .. } | Self::Update { attrs, .. } | Self::Stop { attrs, .. } => {
                Some(attrs)
            }
            _ => None,
        }
    }
}
