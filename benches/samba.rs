//! What `libarm_preload.so` costs a stock smbd that serves small requests.
//!
//! The difference is far smaller than a machine's drift from one second to the next. So the
//! clients stay logged on and take very short turns, and a second stock server shows the noise.
//! Where a process lies in memory is worth half a percent, so they log on anew now and then.
//!
//! About 2.5 µs of the cost of a request come with the metadata calls, held files and links. Most
//! of it is waiting for memory, since smbd's own work empties the caches between two requests.

use std::cell::RefCell;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStderr, Stdio};
use std::time::Instant;

use arm_tests::{Smbd, SmbdSetup};

use crate::contest::{self, Contender};

/// In each turn. The file is opened, queried, read and closed: four requests.
const FETCHES: usize = 20;
pub const ROUNDS: usize = 1001;
const ROUNDS_PER_LOGON: usize = 40;

pub const NAMES: [&str; 4] =
    ["stock", "another, as a control", "with the library, thinned", "with the library, a full log"];

/// One `smbclient` that is logged on, and so one process of the server's.
pub struct Client {
    process: Child,
    said: BufReader<ChildStderr>,
}

impl Client {
    pub fn log_on(server: &Smbd) -> Self {
        let mut command = server.client("smbclient");
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let said = BufReader::new(process.stderr.take().unwrap());
        let mut client = Self { process, said };
        client.fetch();
        client
    }

    pub fn fetch(&mut self) {
        self.process.stdin.as_mut().unwrap().write_all(b"get small /dev/null\n").unwrap();
        let mut line = String::new();
        self.said.read_line(&mut line).unwrap();
        assert!(line.starts_with("getting file"), "{line}");
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Waiting closes its input, at which it logs off.
        self.process.wait().unwrap();
    }
}

pub struct Session {
    client: Option<Client>,
    pub server: Smbd,
    turns: usize,
}

impl Session {
    pub fn new(setup: SmbdSetup) -> RefCell<Self> {
        let server = setup.start();
        fs::write(server.scratch.path("share/small"), [7; 4096]).unwrap();
        RefCell::new(Self { client: None, server, turns: 0 })
    }

    fn fetch(&mut self) -> [f64; 1] {
        if self.turns.is_multiple_of(ROUNDS_PER_LOGON) {
            self.client = None;
        }
        self.turns += 1;
        let client = self.client.get_or_insert_with(|| Client::log_on(&self.server));
        let began = Instant::now();
        (0..FETCHES).for_each(|_| client.fetch());
        [began.elapsed().as_secs_f64() * 1e6 / (4 * FETCHES) as f64]
    }

    pub fn end(mut self) -> Smbd {
        self.client = None;
        self.server.stop();
        self.server
    }
}

pub fn take_turns<const N: usize>(sessions: &[RefCell<Session>; N], names: [&'static str; N]) {
    let runs = sessions.each_ref().map(|session| move || session.borrow_mut().fetch());
    let contenders = Vec::from_iter((0..N).map(|at| Contender { name: names[at], run: &runs[at] }));
    let title = format!("smbclient fetches a 4 kB file {FETCHES} times");
    contest::hold(&title, ["microseconds for each request"], ROUNDS, &contenders);
}

pub fn compare() {
    let setups = [Smbd::stock(), Smbd::stock(), Smbd::shipped(), Smbd::measured()];
    let sessions = setups.map(Session::new);
    take_turns(&sessions, NAMES);
    let fetched = (FETCHES * ROUNDS + ROUNDS.div_ceil(ROUNDS_PER_LOGON)) as u64;
    for measured in &sessions.map(|session| session.into_inner().end())[2..] {
        let summary = measured.scratch.summary();
        let counts = (summary.cell("smb2.read", "count"), summary.lost());
        assert_eq!(counts, (fetched, 0), "recorded, lost");
    }
}
