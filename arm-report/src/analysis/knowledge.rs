//! What is known of our own sources' names, and the advice that goes with each cause.

use arm_log::state::StateKind;
use arm_read::filter::is_match;

const MS: f64 = 1e6;

/// The labels that say who asks or where, each with the word that leads up to it.
pub const PEERS: [(&str, &str); 5] =
    [("user", "of"), ("client", "from"), ("share", "on"), ("export", "on"), ("mount", "on")];

/// Those of them that name a file system.
pub const VOLUMES: [&str; 3] = ["share", "export", "mount"];

/// The labels that tell kinds of work within one class.
pub const VARIANTS: [&str; 2] = ["subop", "ioctl"];

/// The labels that describe one request, and never who is behind it.
pub const DETAILS: [&str; 7] = ["subop", "ioctl", "action", "error", "file", "xid", "pid"];

/// The labels that name who holds what a call waits for, each with the key that it stands for.
pub const HOLDERS: [(&str, &str); 2] = [("holder_user", "user"), ("holder_client", "client")];

/// Clients get these errors all day, as when they look for a `desktop.ini`.
pub const ROUTINE_ERRORS: [&str; 10] = [
    "*NOT_FOUND",
    "*NO_SUCH*",
    "*NOENT",
    "*ACCES*",
    "*NOT_SUPP*",
    "*COLLISION",
    "*EXIST",
    "*IS_A_DIRECTORY",
    "*INVALID_DEVICE_REQUEST",
    "aborted",
];

/// Whether `error` is one of the [`ROUTINE_ERRORS`].
pub fn is_routine(error: &str) -> bool {
    ROUTINE_ERRORS.iter().any(|glob| is_match(glob, error))
}

/// What a piece of advice is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// The time in the classes with these names, which may end in `*`.
    Calls(&'static [&'static str]),
    /// What the watcher saw.
    State(StateKind),
    /// Queue wait.
    Queue,
    /// `blocked_ns`.
    Blocked,
    /// Time in no child, which nothing explains.
    OwnTime,
    /// Any other child.
    SlowerCalls,
    /// The same, where it is called more often.
    MoreCalls,
    /// One party's load.
    Flood,
    /// Failed transactions.
    Failures,
}

/// The time that a healthy server may well take. Twice as much is far too slow.
#[derive(Clone, Copy, Debug)]
pub struct Fair {
    base_ns: f64,
    /// For each 4 kB that the request moves.
    per_size_ns: f64,
    most_ns: f64,
}

impl Fair {
    /// For a request of this size.
    pub fn ns(self, size: f64) -> f64 {
        (self.base_ns + self.per_size_ns * size).min(self.most_ns)
    }
}

const fn fair(base_ms: f64, per_size_ms: f64) -> Option<Fair> {
    Some(Fair { base_ns: base_ms * MS, per_size_ns: per_size_ms * MS, most_ns: f64::MAX })
}

/// One row of the table.
#[derive(Debug)]
pub struct Advice {
    /// What it is about.
    pub topic: Topic,
    /// Calls of one family are one cause.
    pub family: &'static str,
    /// Set where the call waits for somebody else, while its thread does other work.
    pub waits_as: Option<StateKind>,
    /// `None` where that cannot be known.
    pub fair: Option<Fair>,
    /// The label that best names those who suffer.
    pub about: &'static str,
    /// What the slow ones were doing. A part in brackets is left out if its value is unknown.
    pub doing: &'static str,
    /// What to do.
    pub text: &'static str,
}

const PLAIN: Advice = Advice {
    topic: Topic::OwnTime,
    family: "",
    waits_as: None,
    fair: None,
    about: "user",
    doing: "",
    text: "",
};

const fn storage(
    names: &'static [&'static str],
    fair: Option<Fair>,
    doing: &'static str,
) -> Advice {
    let text = "Check the file system there: its devices, a mount that leads over the network, and \
                any virus scanner or module in its path.";
    Advice {
        topic: Topic::Calls(names),
        family: "storage",
        fair,
        about: "share",
        doing,
        text,
        ..PLAIN
    }
}

const fn state(kind: StateKind, text: &'static str) -> Advice {
    Advice { topic: Topic::State(kind), text, ..PLAIN }
}

static TABLE: [Advice; 25] = [
    storage(
        &["disk_open", "disk_stat", "disk_xattr"],
        fair(5.0, 1.0),
        "waiting for the file system's metadata[, in {call}][ of {where}]",
    ),
    storage(
        &["disk_close", "disk_rename", "disk_unlink", "disk_change"],
        fair(10.0, 0.0),
        "waiting for the file system to make a change[, in {call}][ of {where}]",
    ),
    storage(
        &["disk_read", "disk_write"],
        fair(10.0, 0.1),
        "waiting for the storage[, in {call}][ of {where}]",
    ),
    storage(
        &["disk_sync"],
        fair(12.5, 0.1),
        "waiting for the storage to flush[, in {call}][ of {where}]",
    ),
    Advice {
        topic: Topic::Calls(&["disk_list"]),
        family: "folders",
        fair: Some(Fair { base_ns: 5.0 * MS, per_size_ns: 2.0 * MS, most_ns: 250.0 * MS }),
        doing: "reading through a folder[ of {entries} entries][, {where}]",
        text: "Split that folder into smaller ones. Samba reads all of it for each name that is new \
               or missing, unless the share has `case sensitive = yes`.",
        ..PLAIN
    },
    Advice {
        topic: Topic::Calls(&["lease_break"]),
        family: "holders",
        waits_as: Some(StateKind::Lock),
        fair: fair(10.0, 0.0),
        doing: "waiting for another client[ ({who})] to give up its hold on a file[, {where}]",
        text: "Look at the holder's machine, which is slow to answer or gone. End its session to \
               free the file, or set `veto oplock files` for files that many people share.",
        ..PLAIN
    },
    Advice {
        topic: Topic::Calls(&["send_wait"]),
        family: "links",
        waits_as: Some(StateKind::Network),
        fair: fair(5.0, 0.1),
        about: "client",
        doing: "on the way to the client[ {where}], after the server had done its work",
        text: "Check that client's link, such as its Wi-Fi, VPN or switch port, and whether it is \
               too busy to read.",
    },
    Advice {
        topic: Topic::Calls(&["name_lookup"]),
        family: "names",
        fair: fair(5.0, 0.0),
        about: "client",
        doing: "looking up the names of hosts, users or groups",
        text: "Check DNS, LDAP and winbind from the server. Samba looks up each client's name if \
               `hostname lookups` is on.",
        ..PLAIN
    },
    Advice {
        topic: Topic::Calls(&["smb2.lock", "smb1.locking*"]),
        family: "ranges",
        waits_as: Some(StateKind::Lock),
        fair: fair(250.0, 0.0),
        doing: "waiting for a lock on a part of a file[, {where}]",
        text: "`smbstatus --byterange` shows who holds it.",
        ..PLAIN
    },
    Advice {
        topic: Topic::Calls(&["smb.*", "smb1.*", "smb2.*", "nfsd.*", "nfs.v*"]),
        fair: fair(250.0, 0.2),
        ..PLAIN
    },
    state(StateKind::Cpu, "Profile that function, or give it less to do for each transaction."),
    state(
        StateKind::Runnable,
        "Move, limit or renice what competes for the processors, or give the server more of them.",
    ),
    state(StateKind::Lock, "Make the holder keep the lock for less time, or split the lock."),
    state(StateKind::Disk, "Check that device and who loads it, or take the call off this path."),
    state(StateKind::Fault, "Check the machine's free memory and swap, and what that code maps."),
    state(StateKind::Network, "Look at that peer, and at the way to it."),
    state(StateKind::Sleep, "Find out what that call waits for, such as a retry or a full pool."),
    state(StateKind::Stopped, "Find who stops or freezes the process, such as a debugger."),
    Advice {
        topic: Topic::Queue,
        fair: fair(25.0, 0.2),
        doing: "waiting in a queue[ for {call}], before the work began",
        text: "The server is short of processors or workers. Run `arm-watch` while it is slow to \
               see which, and add its log to this command.",
        ..PLAIN
    },
    Advice {
        topic: Topic::Blocked,
        doing: "blocked[ in {call}]",
        text: "Bracket what they wait for, or run `arm-watch` while it is slow and add its log to \
               this command.",
        ..PLAIN
    },
    Advice {
        topic: Topic::OwnTime,
        doing: "in work that the log does not show",
        text: "Run `arm-watch` while it is slow, and add its log to this command. It names the \
               function, the lock or the competitor.",
        ..PLAIN
    },
    Advice {
        topic: Topic::SlowerCalls,
        fair: fair(100.0, 0.1),
        doing: "in slow calls[ of {call}][, for {where}]",
        text: "Look at what that call does or waits for. `arm-watch` names the function or the lock.",
        ..PLAIN
    },
    Advice {
        topic: Topic::MoreCalls,
        doing: "calling[ {call}] more often than usual",
        text: "Find what makes it repeat that call, such as retries or a miss in a cache, or do the \
               calls in one.",
        ..PLAIN
    },
    Advice {
        topic: Topic::Flood,
        text: "Slow that job down, do it in smaller steps, or run it at a quieter time.",
        ..PLAIN
    },
    Advice {
        topic: Topic::Failures,
        text: "Look up that error, and what changed when it began, in the server's own log.",
        ..PLAIN
    },
];

impl Advice {
    /// The row for `topic`, which names no calls.
    pub fn on(topic: Topic) -> &'static Self {
        TABLE.iter().find(|row| row.topic == topic).expect("each topic has a row")
    }

    /// The row for the class called `name`.
    pub fn on_call(name: &str) -> Option<&'static Self> {
        let is_it = |it: &&str| it.strip_suffix('*').map_or(name == *it, |it| name.starts_with(it));
        TABLE.iter().find(|row| matches!(row.topic, Topic::Calls(names) if names.iter().any(is_it)))
    }

    /// How that class waits for somebody else, if it does.
    pub fn on_wait(name: &str) -> Option<StateKind> {
        Self::on_call(name)?.waits_as
    }
}
