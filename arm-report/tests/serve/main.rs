//! `serve` and `stat`, over loopback.

mod access;
mod clients;
mod config;
mod counts;
mod http;
mod labels;
#[allow(dead_code)]
#[path = "../cli/log.rs"]
mod log;
mod metrics;
mod protocol;
mod scrape;
mod stat;

use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::Command;
use std::time::Duration;

use arm_tests::{Child, Launch};
use log::Log;
use signal_hook::consts::SIGTERM;
use tempfile::TempDir;

const MS: u64 = 1_000_000;
const TIMEOUT: Duration = Duration::from_secs(90);

/// What [`requests`] gives for `version=4`, and with `type=all_detail`.
const SHORT: &str = "_null_ 0 0.00 _compound_ 2 4.50\n";
const DETAILED: &str = "_null_ 0 0.00 0.00 _compound_ 2 0.25 4.50\n";

fn requests() -> Log {
    let mut log = Log::new();
    log.leaf("nfsd.v4.compound", 0..3 * MS, "wait_ns=250000");
    log.leaf("nfsd.v4.compound", 4 * MS..5 * MS + MS / 2, "");
    log.leaf("nfsd.v3.read", 6 * MS..8 * MS, "wait_ns=1000000 client=\"a\"");
    log.leaf("nfsd.v2.statfs", 9 * MS..10 * MS, "");
    log
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_arm-report"));
    command.args(args).env_remove("CLICOLOR_FORCE");
    command
}

/// The standard error of a command that must exit with status 2.
#[track_caller]
fn complaint(command: &mut Command) -> String {
    let output = command.launch().finish();
    assert_eq!(output.status.code(), Some(2), "{output:?}");
    output.stderr
}

struct Server {
    process: Child,
    address: SocketAddr,
    folder: TempDir,
}

impl Server {
    /// Serves `log` as `arm.log`, on a free port.
    fn of(log: &str, args: &[&str]) -> Self {
        let args = [&["arm.log", "--stat-exporter", "127.0.0.1:0"], args].concat();
        Self::start(&[("arm.log", log)], &args)
    }

    fn start(files: &[(&str, &str)], args: &[&str]) -> Self {
        let folder = folder(files);
        let mut process = command(&["serve"]).args(args).current_dir(&folder).launch();
        Self { address: process.read_address(), process, folder }
    }

    fn append(&self, text: &str) {
        let file = fs::File::options().append(true).open(self.folder.path().join("arm.log"));
        file.unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn ask(&self, request: &str) -> String {
        ask(self.address, request)
    }

    /// The entry for `read` in the detailed reply for version 3.
    fn reads(&self) -> String {
        let reply = self.ask("type=all_detail,version=3\r\n");
        let words = reply.split(' ').skip_while(|&word| word != "_read_");
        Vec::from_iter(words.skip(1).take(3)).join(" ")
    }

    /// Ends it, and gives the rest of its standard error.
    fn stop(self) -> String {
        self.process.signal(SIGTERM);
        self.process.finish().stderr
    }
}

fn connect(address: SocketAddr) -> TcpStream {
    let socket = TcpStream::connect(address).unwrap();
    socket.set_nodelay(true).unwrap();
    socket.set_read_timeout(Some(TIMEOUT)).unwrap();
    socket
}

/// What comes until the server closes or resets the connection.
fn rest(mut socket: TcpStream) -> String {
    let mut reply = String::new();
    if let Err(error) = socket.read_to_string(&mut reply) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
    }
    reply
}

fn ask(address: SocketAddr, request: &str) -> String {
    let mut socket = connect(address);
    // A refused client may be closed before it has sent anything.
    let _ = socket.write_all(request.as_bytes());
    rest(socket)
}
