//! What is planted where, and the answer that is right.

use std::ops::Range;

use Fault::*;
use Host::*;
use Pattern::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Host {
    Smbd,
    Ganesha,
    C,
    Rust,
}

/// A fault's size is in milliseconds, unless it says otherwise.
#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// Nothing is wrong.
    Busy,
    Idle,
    /// One of a program's own stalls, by its name in `tests/c/stalls.h`.
    Stall(&'static str),
    SlowChild,
    /// The size is in calls.
    MoreCalls,
    /// One of a server's calls, by its name in `tests/c/faults.c`.
    SlowCall(&'static str),
    /// Searches for missing names. The size is in thousands of files.
    HugeFolder,
    /// A stopped client holds an oplock.
    Holder,
    /// The size is in Mbit/s.
    SlowLink,
    /// The size is in processes.
    Hog,
    /// From the user `backup`. The size is in a server's connections, or a program's requests at once.
    Flood,
    /// The size is the percentage of requests.
    Failures,
}

/// When a fault strikes, and whom.
#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    /// Now and then.
    Tail,
    Period,
    /// From some time on.
    Onset,
    /// One user or client, all the time.
    Peer,
    /// One share, all the time.
    Share,
    /// Every call of its kind.
    Always,
    Hang,
    /// A hang that outlasts the log.
    OpenHang,
}

pub struct Scenario {
    pub name: &'static str,
    pub host: Host,
    pub fault: Fault,
    pub pattern: Pattern,
    pub size: Range<u64>,
    pub is_watched: bool,
    /// `FIELD=GLOB, …` on the first finding, or nothing if there must be none.
    /// `$user`, `$uid`, `$client` and `$share` are the victim's.
    pub expected: &'static str,
}

impl Scenario {
    /// Such runs leave each other the processors. A healthy one must have no rival at all.
    pub fn mostly_sleeps(&self) -> bool {
        !matches!(self.fault, Busy | Idle | HugeFolder | Hog | Flood | Stall("cpu" | "runnable"))
    }
}

const WATCHED: bool = true;
const UNWATCHED: bool = false;

macro_rules! table {
    ($($name:literal $host:ident $fault:expr, $pattern:ident $size:expr, $watched:ident $expected:literal;)*) => {
        &[$(Scenario {
            name: $name,
            host: $host,
            fault: $fault,
            pattern: $pattern,
            size: $size,
            is_watched: $watched,
            expected: $expected,
        }),*]
    };
}

pub static SCENARIOS: &[Scenario] = table! {
    "smbd-stat-share"    Smbd    SlowCall("stat"),  Share    12..30,     WATCHED   "cause=*;disk_stat, victims=share=$share";
    "smbd-open-period"   Smbd    SlowCall("open"),  Period   15..40,     UNWATCHED "cause=*;disk_open";
    "smbd-sync-tail"     Smbd    SlowCall("sync"),  Tail     40..120,    WATCHED   "cause=*;disk_sync";
    "smbd-xattr-user"    Smbd    SlowCall("xattr"), Peer     22..50,     UNWATCHED "cause=*;disk_xattr, victims=user=$user";
    "smbd-lookup-always" Smbd    SlowCall("host"),  Always   150..300,   WATCHED   "cause=*;name_lookup";
    "smbd-huge-folder"   Smbd    HugeFolder,        Peer     100..160,   WATCHED   "cause=*;disk_list, where=*scans*";
    "smbd-holder-hang"   Smbd    Holder,            Hang     700..1200,  UNWATCHED "cause=*;lease_break, who=*backup*";
    "smbd-holder-open"   Smbd    Holder,            OpenHang 1500..2000, WATCHED   "cause=*;lease_break, who=*backup*";
    "smbd-link-client"   Smbd    SlowLink,          Peer     3..9,       WATCHED   "kind=network, where=*$client*";
    "smbd-hog-period"    Smbd    Hog,               Period   2..5,       WATCHED   "kind=runnable, who=*indexer*";
    "smbd-flood"         Smbd    Flood,             Period   5..9,       WATCHED   "who=*user=backup*";
    "smbd-denied"        Smbd    Failures,          Onset    40..80,     WATCHED   "kind=failures, where=*ACCESS_DENIED*";
    "nfs-read-period"    Ganesha SlowCall("read"),  Period   25..70,     WATCHED   "cause=*;disk_read";
    "nfs-sync-tail"      Ganesha SlowCall("sync"),  Tail     40..120,    UNWATCHED "cause=*;disk_sync";
    "nfs-write-user"     Ganesha SlowCall("write"), Peer     30..90,     WATCHED   "cause=*;disk_write, victims=user=$uid";
    "nfs-read-hang"      Ganesha SlowCall("read"),  Hang     700..1200,  WATCHED   "cause=*;disk_read";
    "nfs-link-client"    Ganesha SlowLink,          Peer     3..9,       WATCHED   "kind=network, where=*$client*";
    "nfs-denied"         Ganesha Failures,          Onset    40..80,     UNWATCHED "kind=failures, where=*ACCESS*";
    "c-mutex-tail"       C       Stall("lock"),     Tail     30..90,     WATCHED   "kind=lock, who=*compactor*";
    "c-mutex-open"       C       Stall("lock"),     OpenHang 1200..1800, WATCHED   "kind=lock, who=*compactor*";
    "c-flock-period"     C       Stall("flock"),    Period   30..70,     WATCHED   "kind=lock, who=*helper*";
    "c-hog-tail"         C       Stall("runnable"), Tail     30..90,     WATCHED   "kind=runnable, who=*helper*";
    "c-stopped-hang"     C       Stall("stopped"),  Hang     600..1200,  WATCHED   "kind=stopped";
    "c-sleep-always"     C       Stall("sleep"),    Always   150..300,   WATCHED   "kind=sleep, where=*nap*";
    "c-child-user"       C       SlowChild,         Peer     22..50,     UNWATCHED "cause=*;disk_read, victims=user=$user";
    "c-flood"            C       Flood,             Period   60..150,    WATCHED   "who=*user=backup*";
    "rust-loop-tail"     Rust    Stall("cpu"),      Tail     30..90,     WATCHED   "kind=cpu, where=*checksum*";
    "rust-socket-period" Rust    Stall("network"),  Period   30..70,     WATCHED   "kind=network, where=*127.0.0.1*";
    "rust-mutex-hang"    Rust    Stall("lock"),     Hang     600..1200,  WATCHED   "kind=lock, where=*find_entry*";
    "rust-child-period"  Rust    SlowChild,         Period   22..50,     WATCHED   "cause=*;disk_read";
    "rust-calls-tail"    Rust    MoreCalls,         Tail     100..300,   UNWATCHED "cause=*;db_query, kind=more_calls";
    "rust-failures"      Rust    Failures,          Onset    25..70,     UNWATCHED "kind=failures, where=*EIO*";
    "healthy-smbd-busy"  Smbd    Busy,              Always   0..1,       WATCHED   "";
    "healthy-smbd-idle"  Smbd    Idle,              Always   0..1,       WATCHED   "";
    "healthy-nfs-busy"   Ganesha Busy,              Always   0..1,       WATCHED   "";
    "healthy-nfs-idle"   Ganesha Idle,              Always   0..1,       UNWATCHED "";
    "healthy-c-busy"     C       Busy,              Always   0..1,       WATCHED   "";
    "healthy-c-idle"     C       Idle,              Always   0..1,       UNWATCHED "";
    "healthy-rust-busy"  Rust    Busy,              Always   0..1,       UNWATCHED "";
    "healthy-rust-idle"  Rust    Idle,              Always   0..1,       WATCHED   "";
};
