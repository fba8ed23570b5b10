//! Child processes that cannot hang a test or outlive it.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::SocketAddr;
use std::os::unix::process::CommandExt;
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{iter, thread};

/// Far more than any step needs, even on a busy machine.
const TIMEOUT: Duration = Duration::from_secs(90);

/// Polls until `condition` holds, and panics with `what` if it never does.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < TIMEOUT, "timed out waiting until {what}");
        thread::sleep((began.elapsed() / 10).max(Duration::from_micros(200)));
    }
}

/// Ways to run a command under the timeout.
pub trait Launch {
    /// Starts it in a process group of its own, with pipes for all three streams.
    fn launch(&mut self) -> Child;

    /// Runs it to its end, and requires exit status 0.
    #[track_caller]
    fn succeed(&mut self) -> Output {
        self.launch().succeed()
    }
}

impl Launch for Command {
    fn launch(&mut self) -> Child {
        let words = iter::once(self.get_program()).chain(self.get_args());
        let name = words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
        self.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = self.spawn().unwrap_or_else(|error| panic!("cannot run {name}: {error}"));
        let stdout = lines_of(process.stdout.take().unwrap());
        let stderr = lines_of(process.stderr.take().unwrap());
        Child { name, process, stdout, stderr }
    }
}

fn lines_of(stream: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let (mut stream, mut line) = (BufReader::new(stream), Vec::new());
        while stream.read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
            // Keep reading after the test has lost interest, so that the child never blocks.
            let _ = sender.send(String::from_utf8_lossy(&line).into_owned());
            line.clear();
        }
    });
    receiver
}

/// A running program. Dropping it kills its process group.
pub struct Child {
    name: String,
    process: process::Child,
    stdout: Receiver<String>,
    stderr: Receiver<String>,
}

impl Child {
    /// Its process id.
    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// Sends a signal to the process alone.
    pub fn signal(&self, signal: i32) {
        kill(self.pid() as i32, signal);
    }

    /// The next line of its output, without the line end.
    #[track_caller]
    pub fn read_line(&mut self) -> String {
        match self.stdout.recv_timeout(TIMEOUT) {
            Ok(line) => line.trim_end_matches('\n').to_owned(),
            Err(error) => self.fail(&error.to_string()),
        }
    }

    /// The next line of its standard error, without the line end.
    #[track_caller]
    pub fn read_error_line(&mut self) -> String {
        match self.stderr.recv_timeout(TIMEOUT) {
            Ok(line) => line.trim_end_matches('\n').to_owned(),
            Err(error) => self.fail(&error.to_string()),
        }
    }

    /// The address in the next line of its standard error, where a server says that it listens.
    #[track_caller]
    pub fn read_address(&mut self) -> SocketAddr {
        let line = self.read_error_line();
        let address = line.split(' ').find_map(|word| word.parse().ok());
        address.unwrap_or_else(|| panic!("{} is not listening: {line}", self.name))
    }

    /// Writes a line to it, and reads the number that it answers with.
    #[track_caller]
    pub fn ask(&mut self, line: &str) -> u64 {
        self.tell(line);
        self.read_line().parse().expect("the answer is no number")
    }

    /// Writes a line to it.
    #[track_caller]
    pub fn tell(&mut self, line: &str) {
        let stdin = self.process.stdin.as_mut().unwrap();
        if let Err(error) = stdin.write_all(format!("{line}\n").as_bytes()) {
            self.fail(&error.to_string());
        }
    }

    /// Lets it see the end of its input.
    pub fn close_input(&mut self) {
        drop(self.process.stdin.take());
    }

    /// Closes its input and waits for its end, and for every descendant that shares its output.
    #[track_caller]
    pub fn finish(mut self) -> Output {
        self.close_input();
        let deadline = Instant::now() + TIMEOUT;
        let Some(stdout) = rest_of(&self.stdout, deadline) else { self.fail("timed out") };
        let Some(stderr) = rest_of(&self.stderr, deadline) else { self.fail("timed out") };
        wait_until(&format!("{} exits", self.name), || self.process.try_wait().unwrap().is_some());
        Output { status: self.process.wait().unwrap(), stdout, stderr }
    }

    /// Like [`Self::finish`], and requires exit status 0.
    #[track_caller]
    pub fn succeed(self) -> Output {
        let name = self.name.clone();
        let output = self.finish();
        assert!(output.status.success(), "{name}: {}\n{}", output.status, output.stderr);
        output
    }

    #[track_caller]
    fn fail(&mut self, cause: &str) -> ! {
        kill(-(self.pid() as i32), libc::SIGKILL);
        let stderr = rest_of(&self.stderr, Instant::now() + Duration::from_secs(1));
        let status = self.process.wait().unwrap();
        panic!("{}: {cause} ({status})\n{}", self.name, stderr.unwrap_or_default());
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Ok(None) = self.process.try_wait() {
            kill(-(self.pid() as i32), libc::SIGKILL);
            let _ = self.process.wait();
        }
    }
}

fn rest_of(lines: &Receiver<String>, deadline: Instant) -> Option<String> {
    let mut text = String::new();
    loop {
        match lines.recv_timeout(deadline.checked_duration_since(Instant::now())?) {
            Ok(line) => text += &line,
            Err(RecvTimeoutError::Disconnected) => return Some(text),
            Err(RecvTimeoutError::Timeout) => return None,
        }
    }
}

/// Sends `signal` to a process, or to a group if `target` is negative.
pub fn kill(target: i32, signal: i32) {
    // SAFETY: `kill` takes no pointers.
    unsafe { libc::kill(target, signal) };
}

/// What a finished program left.
#[derive(Debug)]
pub struct Output {
    /// How it ended.
    pub status: ExitStatus,
    /// Its standard output, less the lines already read.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Output {
    /// The standard output, for a program that prints only numbers.
    pub fn numbers(&self) -> Vec<u64> {
        self.stdout.split_whitespace().map(|word| word.parse().expect("no number")).collect()
    }
}
