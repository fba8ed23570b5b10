//! A temporary folder for one test's programs to run in.

use std::ffi::OsStr;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::{Child, Launch, Link, Log, Table, c_program, compiler, release};

/// Removed when dropped.
pub struct Scratch(TempDir);

impl Default for Scratch {
    fn default() -> Self {
        Self::inside(&env::temp_dir())
    }
}

impl Scratch {
    /// A new folder in `parent`.
    pub fn inside(parent: &Path) -> Self {
        Self(TempDir::with_prefix_in("arm-test-", parent).unwrap())
    }

    /// The full path of a file in it.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The sorted names in one of its folders; `""` is the top.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A child copies it: a file that this process had open for writing while another test forked
    /// would be busy, and could not be run.
    pub fn copy_program(&self, program: impl AsRef<OsStr>, name: &str) {
        self.command("cp").arg(program).arg(name).succeed();
    }

    /// A command that runs here, with no environment but `PATH`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env_clear();
        command.env("PATH", env::var_os("PATH").unwrap_or_default());
        command
    }

    /// A command for `tests/c/NAME.c`, linked with `libarm.so`.
    pub fn host(&self, name: &str) -> Command {
        self.command(c_program(&format!("tests/c/{name}.c"), Link::Shared))
    }

    /// A list for `LD_PRELOAD`: the library, and behind it `tests/c/faults.c` with these flags.
    pub fn preload_with_faults(&self, flags: &[&str]) -> String {
        let faults = self.path("faults.so");
        let mut cc = compiler("cc");
        cc.args(["-shared", "-fPIC", "tests/c/faults.c", "-o"]).arg(&faults).args(flags).succeed();
        format!("{}:{}", release("libarm_preload.so").display(), faults.display())
    }

    /// `arm-report` with these arguments.
    pub fn arm_report(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(release("arm-report"));
        command.args(arguments);
        command
    }

    /// Runs `arm-report serve ARGUMENTS…`, with a free port after `flag`.
    #[track_caller]
    pub(crate) fn serve(&self, flag: &str, arguments: &[&str]) -> (Child, SocketAddr) {
        let mut server = self.arm_report(&["serve", flag, "127.0.0.1:0"]).args(arguments).launch();
        let address = server.read_address();
        (server, address)
    }

    /// One of `arm-report`'s tables.
    #[track_caller]
    pub fn table(&self, arguments: &[&str]) -> Table {
        Table::parse(&self.arm_report(arguments).args(["--format", "json"]).succeed().stdout)
    }

    /// The summary of `arm.log`, which must have no bad line.
    #[track_caller]
    pub fn summary(&self) -> Table {
        self.table(&["summary", "--strict", "arm.log"])
    }

    /// What `arm.log` holds by now.
    #[track_caller]
    pub fn log(&self) -> Log {
        Log::read(&[self.path("arm.log")])
    }
}
