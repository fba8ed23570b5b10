//! A stock ganesha.nfsd, in namespaces of its own.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::fd::AsRawFd;

use crate::{Child, Launch, Scratch, release, repository};

/// A running server.
pub struct Ganesha {
    script: Child,
    /// Holds `arm.log`, and `export/`.
    pub scratch: Scratch,
}

impl Ganesha {
    /// The calling thread joins the server's network, and so do the programs that it starts.
    pub fn start() -> Self {
        Self::start_with(|_| vec![("PRELOAD", release("libarm_preload.so").into())])
    }

    /// The same, with an environment that names its `PRELOAD`.
    pub fn start_with(environment: impl FnOnce(&Scratch) -> Vec<(&str, OsString)>) -> Self {
        // The back end opens files by handle, which /tmp's file system may not allow.
        let parent = std::env::var_os("GANESHA_SCRATCH").map_or(release(".."), Into::into);
        let scratch = Scratch::inside(&parent.canonicalize().unwrap());
        fs::create_dir(scratch.path("export")).unwrap();
        let mut script = scratch
            .command("unshare")
            .args(["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"])
            .arg(repository().join("tests/support/serve-ganesha.sh"))
            .envs(environment(&scratch))
            .launch();
        assert_eq!(script.read_line(), "ready");
        let network = File::open(format!("/proc/{}/ns/net", script.pid())).unwrap();
        // SAFETY: `setns` takes no pointers, and the descriptor is open.
        assert_eq!(unsafe { libc::setns(network.as_raw_fd(), libc::CLONE_NEWNET) }, 0);
        Self { script, scratch }
    }

    /// An exported file, as libnfs names it.
    pub fn url(&self, version: u32, file: &str) -> String {
        let folder = if version == 3 { self.scratch.path("export") } else { "/export".into() };
        let options = format!("version={version}&nfsport=12049&mountport=12048");
        format!("nfs://127.0.0.1{}?{options}", folder.join(file).display())
    }

    /// `pause` or `resume`.
    pub fn order(&mut self, command: &str) {
        self.script.tell(command);
        assert_eq!(self.script.read_line(), command);
    }

    /// Ends it with SIGTERM, and requires a log with nothing lost or unfinished, and no warning.
    pub fn stop(self) -> Scratch {
        let stderr = self.script.succeed().stderr;
        let own_log = fs::read_to_string(self.scratch.path("ganesha.log")).unwrap_or_default();
        assert!(
            !stderr.contains("arm: "),
            "on standard error:\n{stderr}\nin ganesha.log:\n{own_log}"
        );
        self.scratch.log().assert_complete(1);
        self.scratch
    }
}
