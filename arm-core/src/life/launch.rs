//! Launches a run and its writer, for the first process and for each child.

use std::io::ErrorKind;
use std::sync::atomic::Ordering::Relaxed;

use crate::os::thread::{self, KeepErrno};
use crate::shared::doorbell::Request;
use crate::shared::memory::with_memory;
use crate::shared::run::{Run, Setup, Slots};
use crate::shared::settings::FileNames;
use crate::shared::trouble::{Trouble, warn_once};
use crate::writer::{self, path::LogPath};

/// The writer starts at once, also in a child: one started at the first record would keep the
/// identity of whichever client that thread was serving.
pub(super) fn begin_run(setup: &'static Setup, parent: Option<&Run>, spare_slots: Option<&Slots>) {
    let new = || Some(Run::new(setup, parent, spare_slots).map(|run| &*Box::leak(Box::new(run))));
    let run = match with_memory(new).unwrap_or(Err(ErrorKind::OutOfMemory.into())) {
        Ok(run) => run,
        Err(error) => return warn_once(Trouble::Setup, format_args!("cannot record: {error}")),
    };
    if parent.is_none() && setup.settings.log.is_some() {
        writer::path::open_log(run);
    }
    if let Some(board) = &run.board {
        let names_files = setup.settings.file_names != FileNames::Nowhere;
        let log = LogPath::new(run);
        board.publish(run.id, setup.counter, names_files, log.get().as_os_str().as_encoded_bytes());
    }
    setup.thread_exit.arm();
    Run::set_current(Some(run));
    ensure_writer(run);
}

/// Starts the writer unless it is running, and returns whether it now is.
pub(super) fn ensure_writer(run: &Run) -> bool {
    if !run.is_this_process() {
        return false;
    }
    if run.has_writer.load(Relaxed) || run.has_writer.swap(true, Relaxed) {
        return true;
    }
    let started = thread::spawn(writer::work::main);
    if let Err(error) = &started {
        warn_once(Trouble::Setup, format_args!("cannot start the writer thread: {error}"));
        run.has_writer.store(false, Relaxed);
    }
    run.store.set_failing(started.is_err());
    started.is_ok()
}

pub(crate) fn flush() -> bool {
    let _errno = KeepErrno::new();
    Run::current()
        .filter(|run| run.has_recorded())
        .is_none_or(|run| ensure_writer(run) && run.doorbell.request(Request::Flush, None))
}
