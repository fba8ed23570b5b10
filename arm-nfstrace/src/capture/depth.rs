//! Switches the probes on for a while after something was slow.
//!
//! Switching takes the kernel a while, in which a call may have one end traced and not the other.
//! So it is done on another thread, and the probes' events count only once it is over.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyhow::anyhow;

use super::tracefs::write_control;

/// Writes to each `enable` file.
pub(super) fn switch(switches: &[PathBuf], on: bool) -> anyhow::Result<()> {
    switches.iter().try_for_each(|path| write_control(path, if on { "1" } else { "0" }))
}

/// A change that the recording must act on.
pub(super) enum Change {
    Opened,
    Closed,
}

pub(super) struct Depth {
    switches: Arc<[PathBuf]>,
    length_ns: u64,
    /// Whether the probes are on, or will be when `switching` ends.
    on: bool,
    switching: Option<JoinHandle<anyhow::Result<()>>>,
    /// Since when the probes' events count.
    open_since_ns: Option<u64>,
    wanted_until_ns: u64,
}

impl Depth {
    /// The probes are off, and stay on for `length_ns` after the last slow transaction.
    pub(super) fn new(switches: Vec<PathBuf>, length_ns: u64) -> Self {
        Self {
            switches: switches.into(),
            length_ns,
            on: false,
            switching: None,
            open_since_ns: None,
            wanted_until_ns: 0,
        }
    }

    /// Whether a probe's event of this time is to be paired.
    pub(super) fn admits(&self, time_ns: u64) -> bool {
        self.open_since_ns.is_some_and(|since_ns| since_ns <= time_ns)
    }

    /// Moves on to `now_ns`. `slow` says that a threshold was passed since the last call.
    pub(super) fn step(&mut self, now_ns: u64, slow: bool) -> anyhow::Result<Option<Change>> {
        let later_ns = now_ns.saturating_add(self.length_ns);
        if slow {
            self.wanted_until_ns = later_ns;
        }
        if self.switching.as_ref().is_some_and(|thread| !thread.is_finished()) {
            return Ok(None);
        }
        self.wait()?;
        if self.on && self.open_since_ns.is_none() {
            (self.open_since_ns, self.wanted_until_ns) = (Some(super::now_ns()), later_ns);
            return Ok(Some(Change::Opened));
        }
        let on = now_ns < self.wanted_until_ns;
        if on == self.on {
            return Ok(None);
        }
        let switches = Arc::clone(&self.switches);
        self.switching = Some(thread::Builder::new().spawn(move || switch(&switches, on))?);
        self.on = on;
        Ok(self.open_since_ns.take().map(|_| Change::Closed))
    }

    fn wait(&mut self) -> anyhow::Result<()> {
        let Some(thread) = self.switching.take() else { return Ok(()) };
        thread.join().map_err(|_| anyhow!("cannot switch the probes"))?
    }
}

impl Drop for Depth {
    fn drop(&mut self) {
        // The instance cannot be removed while the thread has one of its files open.
        let _ = self.wait();
    }
}
