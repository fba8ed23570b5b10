//! The rotated log of an smbd with 2,000 office clients, the same on every run, whose true totals
//! are known. It has the lines that the preload writes: back-dated, labelled, a process for each
//! connection, and a `change_notify` that stays open.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::sample_log::Totals;

const CONNECTIONS: usize = 2000;
const FILE_BYTES: usize = 100 << 20;

/// The wall clock minus the log's.
const LEAD_NS: u64 = 1_798_000_000_000_000_000;

/// A class's id is its position plus 1.
const CLASSES: [&str; 12] = [
    "smb2.negotiate",
    "smb2.session_setup",
    "smb2.tree_connect",
    "smb2.change_notify",
    "smb2.create",
    "smb2.query_info",
    "smb2.read",
    "disk_read",
    "smb2.close",
    "smb2.write",
    "disk_write",
    "smb2.query_directory",
];

pub struct OfficeLog {
    /// The oldest first.
    pub files: Vec<PathBuf>,
    pub totals: Totals,
    /// The Unix times of its beginning and its end.
    pub span_ns: [u64; 2],
}

#[derive(Default)]
struct Connection {
    pid: u32,
    run: u64,
    labels: String,
    numbers: u64,
    time_ns: u64,
    /// How many files there were when it last wrote its definitions.
    defined_in: usize,
    /// The number and the start of its `change_notify`.
    notify: (u64, u64),
}

struct Office {
    random: Rng,
    text: Vec<u8>,
    files: usize,
    totals: [(u64, u64); CLASSES.len()],
    latest_pid: u32,
}

/// Writes at least `transactions` as `smbd.log`, `smbd.log.1` and so on.
pub fn write(folder: &Path, transactions: u64) -> OfficeLog {
    let (random, totals) = (Rng::with_seed(1), Default::default());
    let mut office = Office { random, text: Vec::new(), files: 0, totals, latest_pid: 1000 };
    let mut connections: Vec<Connection> = (0..CONNECTIONS).map(|_| Default::default()).collect();
    let (begin_ns, mut is_over) = (8_123_000_000_000, false);
    let mut now_ns = begin_ns;
    while !is_over {
        office.files += 1;
        let mut file = BufWriter::new(File::create(folder.join(office.files.to_string())).unwrap());
        let mut bytes = 0;
        while bytes < FILE_BYTES && !is_over {
            // Each client is heard of every 5 seconds, and stays for half an hour, on average.
            now_ns += office.random.u64(..5_000_000);
            let user = office.random.usize(..CONNECTIONS);
            office.burst(&mut connections[user], user, now_ns);
            is_over = office.totals.iter().map(|it| it.0).sum::<u64>() >= transactions;
            if is_over {
                for connection in connections.iter_mut().filter(|it| it.pid != 0) {
                    office.begin_write(connection, now_ns);
                    office.log_off(connection);
                }
            }
            bytes += office.text.len();
            file.write_all(&office.text).unwrap();
            office.text.clear();
        }
    }
    let rotate = |number: usize| {
        let name = format!("smbd.log.{}", office.files - number);
        let path = folder.join(name.strip_suffix(".0").unwrap_or(&name));
        fs::rename(folder.join(number.to_string()), &path).unwrap();
        path
    };
    OfficeLog {
        files: (1..=office.files).map(rotate).collect(),
        totals: CLASSES.map(String::from).into_iter().zip(office.totals).collect(),
        span_ns: [begin_ns + LEAD_NS, now_ns + LEAD_NS],
    }
}

fn id_of(class: &str) -> usize {
    1 + CLASSES.iter().position(|&name| name == class).unwrap()
}

impl Office {
    fn burst(&mut self, client: &mut Connection, user: usize, now_ns: u64) {
        if client.pid == 0 {
            self.log_on(client, user, now_ns);
        } else {
            self.begin_write(client, now_ns);
        }
        for _ in 0..self.random.u32(1..4) {
            self.request(client, "smb2.create", None);
            self.request(client, "smb2.query_info", None);
            match self.random.u32(..10) {
                ..7 => self.request(client, "smb2.read", Some("disk_read")),
                7..9 => self.request(client, "smb2.write", Some("disk_write")),
                _ => self.request(client, "smb2.query_directory", None),
            }
            self.request(client, "smb2.close", None);
        }
        if self.random.u32(..360) == 0 {
            self.log_off(client);
        }
    }

    fn log_on(&mut self, client: &mut Connection, user: usize, now_ns: u64) {
        self.latest_pid += 3;
        let (high, low, share) = (user / 250, user % 250 + 1, user % 8);
        let labels =
            format!(r#"client="10.1.{high}.{low}" user="user{user:04}" share="share{share}""#);
        let (pid, run) = (self.latest_pid, self.random.u64(..));
        *client = Connection { pid, run, labels, ..Connection::default() };
        self.begin_write(client, now_ns);
        CLASSES[..3].iter().for_each(|class| self.request(client, class, None));
        client.notify = (self.start(client, "smb2.change_notify"), client.time_ns);
    }

    fn log_off(&mut self, client: &mut Connection) {
        let Connection { pid, time_ns, notify: (number, start_ns), .. } = std::mem::take(client);
        writeln!(self.text, "stop {pid} {pid} {time_ns} {number} 1 bytes_out=73").unwrap();
        writeln!(self.text, "exit {pid} {pid} {time_ns}").unwrap();
        self.count("smb2.change_notify", time_ns - start_ns);
    }

    fn begin_write(&mut self, client: &mut Connection, now_ns: u64) {
        client.time_ns = client.time_ns.max(now_ns);
        let Connection { pid, run, time_ns, .. } = *client;
        let (head, unix_ns) = (format!("{pid} {pid} {time_ns}"), time_ns + LEAD_NS);
        writeln!(self.text, r#"process {head} 1 {run:016x} {unix_ns} "fs1" "smbd""#).unwrap();
        if std::mem::replace(&mut client.defined_in, self.files) != self.files {
            writeln!(self.text, r#"init {head} 1 "smbd" """#).unwrap();
            for (id, name) in (1..).zip(CLASSES) {
                writeln!(self.text, r#"getid {head} {id} 1 "{name}" """#).unwrap();
            }
        }
    }

    fn start(&mut self, client: &mut Connection, class: &str) -> u64 {
        client.numbers += 1;
        let Connection { pid, time_ns, numbers: number, labels, .. } = &*client;
        let subop = if class == "smb2.query_info" { r#" subop="file.all""# } else { "" };
        let (class, wait_ns) = (id_of(class), self.random.u32(15_000..45_000));
        let fields =
            format_args!("{pid} {pid} {time_ns} {number} {class} parent=none backdated=yes");
        writeln!(self.text, "start {fields} {labels}{subop} wait_ns={wait_ns} bytes_in=113")
            .unwrap();
        *number
    }

    fn request(&mut self, client: &mut Connection, class: &str, child: Option<&str>) {
        let (number, pid, start_ns) = (self.start(client, class), client.pid, client.time_ns);
        let mut outcome = match self.random.u32(..80) {
            0 => r#"2 error="NT_STATUS_OBJECT_NAME_NOT_FOUND" bytes_out=73"#,
            _ => "0 bytes_out=152",
        };
        if let Some(child) = child {
            client.numbers += 1;
            let (own, id, thread) = (client.numbers, id_of(child), pid + 1);
            let (begin_ns, duration_ns) = (start_ns + 100, self.duration_ns() / 8);
            client.time_ns = begin_ns + duration_ns;
            let (start, end_ns) =
                (format_args!("{begin_ns} {own} {id} parent={number}"), client.time_ns);
            writeln!(self.text, "start {pid} {thread} {start} wait_ns={}", own % 100).unwrap();
            writeln!(self.text, "stop {pid} {thread} {end_ns} {own} 0 bytes=16384").unwrap();
            self.count(child, duration_ns);
            outcome = "0 bytes=16384 bytes_out=16464";
        }
        let stop_ns = client.time_ns + self.duration_ns();
        writeln!(self.text, "stop {pid} {pid} {stop_ns} {number} {outcome}").unwrap();
        self.count(class, stop_ns - start_ns);
        client.time_ns = stop_ns + 50_000;
    }

    /// Around 200 µs, and one time in 200 around 25 ms.
    fn duration_ns(&mut self) -> u64 {
        let mean_ns = if self.random.u32(..200) == 0 { 25e6 } else { 1e5 };
        (1e5 - mean_ns * (1.0 - self.random.f64()).ln()) as u64
    }

    fn count(&mut self, class: &str, duration_ns: u64) {
        let totals = &mut self.totals[id_of(class) - 1];
        *totals = (totals.0 + 1, totals.1 + duration_ns);
    }
}
