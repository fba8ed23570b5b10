//! Clients of either server. Each does one job at a time, from an address of its own.

use std::process::Command;

use arm_tests::nfs_client::{self, compound, lookup, opaque, read, words};
use arm_tests::{Child, Ganesha, Launch, Smbd};

use super::plan::Person;

/// Names are `FOLDER/FILE`.
pub enum Job {
    Fetch(String),
    Store(String),
    List(&'static str),
}

pub trait Client: Send {
    /// Returns when the server has answered, whether it refused or not.
    fn perform(&mut self, job: &Job);
}

/// Runs a command. For `ip` and `tc`, the calling thread must be in a network of its own.
pub fn configure(line: &str) {
    let mut words = line.split(' ');
    Command::new(words.next().unwrap()).args(words).succeed();
}

/// smbclient cannot choose its address, so the route does.
pub fn next_comes_from(person: Person) {
    configure(&format!(
        "ip route replace local 127.0.0.1 dev lo table local src {}",
        person.client
    ));
}

pub struct Smb(Child);

impl Smb {
    pub fn connect(server: &Smbd, person: Person) -> Self {
        next_comes_from(person);
        // With buffers, it would sit on commands and answers.
        let plain = server.client_as(person.user, "smbclient", person.share);
        let mut command = server.scratch.command("stdbuf");
        let mut client =
            Self(command.args(["-i0", "-oL", "smbclient"]).args(plain.get_args()).launch());
        client.order("");
        client
    }

    /// Leaves a `change_notify` open.
    pub fn wait_for_changes(&mut self, folder: &str) {
        self.0.tell(&format!("notify {folder}"));
    }

    fn order(&mut self, command: &str) {
        self.0.tell(&format!("{command}\npwd"));
        while !self.0.read_line().contains("Current directory is") {}
    }
}

impl Client for Smb {
    fn perform(&mut self, job: &Job) {
        self.order(&match job {
            Job::Fetch(name) => format!("get {name} /dev/null"),
            Job::Store(name) => format!("put smb.conf {name}"),
            Job::List(folder) => format!("ls {folder}/*"),
        });
    }
}

pub struct Nfs {
    connection: nfs_client::Client,
    uid: u32,
    xid: u32,
    syncs: bool,
}

impl Nfs {
    pub fn connect(server: &Ganesha, person: Person, syncs: bool) -> Self {
        next_comes_from(person);
        let connection = nfs_client::Client::connect(server);
        Self { connection, uid: person.uid, xid: person.uid << 24, syncs }
    }
}

impl Client for Nfs {
    fn perform(&mut self, job: &Job) {
        let on_file = |name: &str, operation| {
            let (folder, file) = name.split_once('/').unwrap();
            compound(folder, &[lookup(file), operation])
        };
        let call = match job {
            Job::Fetch(name) => on_file(name, read(0, 1 << 20)),
            Job::Store(name) if self.syncs => on_file(name, nfs_client::write(0, &[7; 2048])),
            Job::Store(name) => {
                on_file(name, [words(&[38, 0, 0, 0, 0, 0, 0, 0]), opaque(&[7; 2048])].concat())
            }
            Job::List(folder) => compound(folder, &[words(&[26, 0, 0, 0, 0, 4096, 4096, 0])]),
        };
        self.xid += 1;
        self.connection.send_as(self.uid, [self.xid, 4, 1], &call);
        self.connection.receive();
    }
}
