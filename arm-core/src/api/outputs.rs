//! Opens a command's output by the rules that the recorder has for its log.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use crate::os::place::{LOG_MODE, Place, Root, is_unread_fifo};
use crate::os::refusal::explained;

fn find(path: &Path, folder_mode: Option<libc::mode_t>) -> io::Result<Place> {
    Root::now()?.visit(&path::absolute(path)?, folder_mode, Ok).map_err(explained)
}

/// Opens a log for appending. It waits for a FIFO's reader.
pub fn append_to_log(path: &Path) -> io::Result<File> {
    let place = find(path, None)?;
    loop {
        match place.open(libc::O_WRONLY | libc::O_CREAT, LOG_MODE) {
            Err(error) if is_unread_fifo(&error) && place.metadata(0)?.file_type().is_fifo() => {
                std::thread::sleep(Duration::from_millis(20));
            }
            file => return file.map_err(explained)?.into_blocking(),
        }
    }
}

/// A path whose folder nobody can turn elsewhere while this lives.
pub struct Pinned {
    _place: Place,
    /// A link that is put at this path afterwards must not be followed.
    pub path: PathBuf,
    /// It names a descriptor, as `/dev/stdout` does, so it is a link of the kernel's own.
    pub is_descriptor: bool,
}

impl Pinned {
    /// Follows the links in `path` that can be trusted, and makes its folders if asked to.
    pub fn new(path: &Path, make_folders: bool) -> io::Result<Self> {
        let place = find(path, make_folders.then_some(0o777))?;
        Ok(Self {
            path: place.pinned_path()?,
            is_descriptor: place.descriptor().is_some(),
            _place: place,
        })
    }
}
