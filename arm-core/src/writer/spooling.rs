//! Makes a run's spool file, and removes it.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::os::place::{PathBytes, Place, too_long};
use crate::os::refusal::Cause;
use crate::shared::clock::Timeline;
use crate::shared::run::Run;
use crate::shared::spool::{ALIGNMENT, EXTENSION, LANES_AT, Spool};
use crate::shared::trouble::{Trouble, warn_once};

/// Moves the run's buffers, which must be unused, to a new file. If it cannot, they stay.
pub(super) fn create(run: &Run, timeline: &Timeline) -> Option<Spool> {
    let folder = run.setup.settings.spool.as_deref()?;
    let created = visit(run, folder, Some(0o750), |place| {
        create_at(run, &place).inspect_err(|_| {
            let _ = place.remove();
            run.lanes.detach(false);
            run.store.forget_file();
        })
    });
    let complain = |error: &_| {
        warn_once(Trouble::Spool, format_args!("ignoring ARM_SPOOL={folder:?}: {}", Cause(error)));
    };
    let spool = created.inspect_err(complain).ok()?;
    spool.set_clock(timeline);
    spool.set_lost(run.lost());
    spool.seal();
    Some(spool)
}

/// For a clean exit.
pub(super) fn remove(run: &Run) {
    if let Some(folder) = run.spool().and(run.setup.settings.spool.as_deref()) {
        let _ = visit(run, folder, None, |place| place.remove());
    }
}

fn visit<T>(
    run: &Run,
    folder: &Path,
    folder_mode: Option<libc::mode_t>,
    call: impl FnOnce(Place) -> io::Result<T>,
) -> io::Result<T> {
    let mut path = PathBytes::new();
    path.write_all(folder.as_os_str().as_bytes())
        .and_then(|()| write!(path, "/arm-{}-{}.{EXTENSION}", run.pid, run.id))
        .map_err(|_| too_long())?;
    run.setup.root.visit(OsStr::from_bytes(&path).as_ref(), folder_mode, call)
}

fn create_at(run: &Run, place: &Place) -> io::Result<Spool> {
    let words_at = LANES_AT + run.lanes.bytes().next_multiple_of(ALIGNMENT);
    let file = place.open(libc::O_RDWR | libc::O_CREAT | libc::O_EXCL, 0o600)?;
    // The mappings keep the lock after the descriptor is closed.
    file.get()?.try_lock()?;
    file.get()?.set_len((words_at + run.store.words.bytes()) as u64)?;
    run.lanes.move_to(&file, LANES_AT)?;
    run.store.words.move_to(&file, words_at)?;
    if !(run.lanes.commit(0..1) && run.store.prepare(0)) {
        return Err(ErrorKind::StorageFull.into());
    }
    Spool::new(&file, run.id, &run.process_record(run.origin.ns), words_at)
}
