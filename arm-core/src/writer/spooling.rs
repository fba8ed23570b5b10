//! Moves a run's buffers to a spool file.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use crate::shared::clock::Timeline;
use crate::shared::run::Run;
use crate::shared::spool::{ALIGNMENT, EXTENSION, LANES_AT, Spool};
use crate::shared::trouble::{Trouble, warn_once};

/// Moves the run's buffers, which must be unused, to a new file. If it cannot, they stay.
pub(super) fn create(run: &Run, timeline: &Timeline) -> Option<Spool> {
    let folder = run.setup.settings.spool.as_deref()?;
    let path = folder.join(format!("arm-{}-{}.{EXTENSION}", run.pid, run.id));
    let created = create_at(run, folder, &path).inspect_err(|error| {
        let complaint = format_args!("ignoring ARM_SPOOL={folder:?}: {error}");
        warn_once(Trouble::Spool, complaint);
        let _ = fs::remove_file(&path);
        run.lanes.detach(false);
        run.store.forget_file(run.setup.settings.buffer_bytes);
    });
    let spool = created.ok()?;
    spool.set_clock(timeline);
    spool.set_lost(run.lost());
    spool.seal();
    Some(spool)
}

fn create_at(run: &Run, folder: &Path, path: &Path) -> io::Result<Spool> {
    let words_at = LANES_AT + run.lanes.bytes().next_multiple_of(ALIGNMENT);
    if !run.setup.paths_hold() {
        return Err(io::Error::other("the root folder has changed"));
    }
    DirBuilder::new().recursive(true).mode(0o750).create(folder)?;
    let file = File::options().read(true).write(true).create_new(true).mode(0o600).open(path)?;
    // The mappings keep the lock after the descriptor is closed.
    file.try_lock()?;
    file.set_len((words_at + run.store.words.bytes()) as u64)?;
    run.lanes.move_to(&file, LANES_AT)?;
    run.store.words.move_to(&file, words_at)?;
    if !(run.lanes.commit(0..1) && run.store.commit(0)) {
        return Err(ErrorKind::StorageFull.into());
    }
    Spool::new(&file, path, run.id, &run.process_record(run.origin.ns), words_at)
}
