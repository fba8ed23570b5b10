//! A stock smbd on a free port of 127.0.0.1, started by `examples/samba/start-smbd.sh`.

use std::ffi::OsStr;
use std::fs;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::process::Command;

use crate::child::kill;
use crate::{Launch, Scratch, release, repository, wait_until};

/// A port for a server that binds it only later, and that would share it with another in silence.
struct Port {
    number: u16,
    /// Keeps other tests from it, in any process.
    claim: UdpSocket,
}

impl Port {
    /// It lies below those that the kernel hands out by itself.
    fn claim() -> Self {
        let try_claim = |number| {
            let claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            TcpListener::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            Some(Self { number, claim })
        };
        (20_000..30_000).find_map(try_claim).expect("a free port")
    }
}

/// A server that has not started yet.
pub struct SmbdSetup {
    scratch: Scratch,
    script: Command,
    port: Port,
}

impl SmbdSetup {
    /// Adds a line to `[global]` in its `smb.conf`.
    pub fn setting(mut self, line: &str) -> Self {
        self.script.arg(line);
        self
    }

    /// Adds a share, in the scratch folder of that name. Later settings are that share's.
    pub fn share(self, name: &str) -> Self {
        let folder = self.scratch.path(name);
        fs::create_dir(&folder).unwrap();
        self.setting(&format!("[{name}]\npath = {}\nread only = no", folder.display()))
    }

    /// Adds to its environment. It starts in its scratch folder.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.script.env(name, value);
        self
    }

    /// Adds `tests/c/faults.c`, compiled with these flags. Its calls are slow while `slow` exists.
    pub fn faults(self, flags: &[&str]) -> Self {
        let (preload, slow) = (self.scratch.preload_with_faults(flags), self.scratch.path("slow"));
        self.env("PRELOAD", preload).env("SLOW_WHILE", slow)
    }

    /// Returns once it listens.
    #[track_caller]
    pub fn start(mut self) -> Smbd {
        let pid = self.script.succeed().numbers()[0] as u32;
        Smbd {
            scratch: self.scratch,
            port: self.port.number,
            pid: Some(pid),
            _claim: self.port.claim,
        }
    }
}

/// A running server. Dropping it kills its process group.
pub struct Smbd {
    /// Holds `arm.log`, `smb.conf`, and `share/`, which is the share `data`.
    pub scratch: Scratch,
    /// Where it listens.
    pub port: u16,
    pid: Option<u32>,
    _claim: UdpSocket,
}

impl Smbd {
    /// The password of [`Self::user`].
    pub const PASSWORD: &str = "testpw";

    /// Without the library.
    pub fn stock() -> SmbdSetup {
        let (scratch, port) = (Scratch::default(), Port::claim());
        let mut script = scratch.command(repository().join("examples/samba/start-smbd.sh"));
        script.arg(".").arg(port.number.to_string());
        SmbdSetup { scratch, script, port }
    }

    /// With `libarm_preload.so`, which writes `arm.log`.
    pub fn measured() -> SmbdSetup {
        Self::stock().env("PRELOAD", release("libarm_preload.so"))
    }

    /// The same, with the settings of the systemd drop-in.
    pub fn shipped() -> SmbdSetup {
        Self::measured().env("ARM_SLOW", "20ms").env("ARM_INTERVAL", "5m")
    }

    /// The id of its first process, and of its process group.
    pub fn pid(&self) -> u32 {
        self.pid.expect("smbd has ended")
    }

    /// The account that it knows from the start.
    pub fn user(&self) -> String {
        let conf = fs::read_to_string(self.scratch.path("smb.conf")).unwrap();
        conf.lines().find_map(|line| line.strip_prefix("guest account = ")).unwrap().to_owned()
    }

    /// Lets an account of this machine log on too. Needs root.
    pub fn admit(&self, user: &str) {
        let mut pdbedit = self.scratch.command("pdbedit");
        pdbedit.args([
            "--configfile=smb.conf",
            "--create",
            "--password-from-stdin",
            "--user",
            user,
        ]);
        let mut pdbedit = pdbedit.launch();
        pdbedit.tell(&[Self::PASSWORD; 2].join("\n"));
        pdbedit.succeed();
    }

    /// `smbclient` or `smbtorture`, logged on to the share. It runs in the scratch folder.
    pub fn client(&self, program: &str) -> Command {
        self.client_of(program, "data")
    }

    /// The same, to another share.
    pub fn client_of(&self, program: &str, share: &str) -> Command {
        self.client_as(&self.user(), program, share)
    }

    /// The same, as another user.
    pub fn client_as(&self, user: &str, program: &str, share: &str) -> Command {
        let mut command = self.scratch.command(program);
        command.arg(format!("//127.0.0.1/{share}"));
        command.args(["--configfile=smb.conf", "-p", &self.port.to_string()]);
        command.arg(format!("--user={user}%{}", Self::PASSWORD));
        command
    }

    /// Ends it as an operator would, and waits for all its processes, so that its log is whole.
    #[track_caller]
    pub fn stop(&mut self) {
        let Some(pid) = self.pid else { return };
        kill(pid as i32, libc::SIGTERM);
        wait_until("smbd has ended", || !group_is_alive(pid));
        self.pid = None;
    }
}

impl Drop for Smbd {
    fn drop(&mut self) {
        if let Some(pid) = self.pid.filter(|&pid| group_is_alive(pid)) {
            kill(-(pid as i32), libc::SIGKILL);
        }
    }
}

/// Zombies do not count: they are not our children, and a container may have nobody to reap them.
fn group_is_alive(group: u32) -> bool {
    let group = group.to_string();
    let processes = fs::read_dir("/proc").unwrap().flatten();
    processes.filter_map(|it| fs::read_to_string(it.path().join("stat")).ok()).any(|stat| {
        let mut fields = stat.rsplit(") ").next().unwrap().split(' ');
        fields.next() != Some("Z") && fields.nth(1) == Some(&group)
    })
}
