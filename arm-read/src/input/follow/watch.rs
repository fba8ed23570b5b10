//! The files that a followed path stands for, at one moment.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::input::is_rotated;
use crate::input::text::{FileId, without_packing};

/// Rotation leaves one number free at a time, so after this many there are no more.
const GAP: usize = 4;

/// A number this large at the end of a name is a date.
const LEAST_DATE: u32 = 10_000_000;

pub(super) struct Listed {
    pub(super) path: PathBuf,
    pub(super) metadata: Metadata,
    /// It was not asked for, but has the name that rotation gives to a file that was.
    pub(super) is_rotated: bool,
    /// Its `metadata` was taken after that of each newer file of its log.
    pub(super) is_in_order: bool,
}

#[derive(Default)]
struct Listing {
    files: FxHashMap<FileId, Listed>,
    folders: FxHashSet<FileId>,
    /// Each log's highest number that was reached in order. A file that has come below it since is
    /// for the next listing.
    walked: FxHashMap<PathBuf, u32>,
}

/// What cannot be listed now is left out: it may be there the next time.
pub(super) fn list(paths: &[PathBuf]) -> FxHashMap<FileId, Listed> {
    let mut listing = Listing::default();
    let mut beside: FxHashMap<PathBuf, Vec<&OsStr>> = FxHashMap::default();
    for path in paths {
        match path.file_name().filter(|_| !path.is_dir()) {
            Some(name) => {
                listing.add_numbered(path, true);
                beside.entry(path.with_file_name("")).or_default().push(name);
            }
            None => listing.add(path.clone(), false),
        }
    }
    for (folder, logs) in beside {
        for entry in entries(&folder.join(".")) {
            let name = entry.file_name();
            if logs.iter().any(|log| is_rotated(name.as_bytes(), log.as_bytes())) {
                listing.add(folder.join(name), true);
            }
        }
    }
    listing.files
}

impl Listing {
    fn add(&mut self, path: PathBuf, is_rotated: bool) {
        let is_walked = |(log, number)| self.walked.get(&log).is_some_and(|&last| number <= last);
        if self.walked.contains_key(&path) || split(&path).is_some_and(is_walked) {
            return;
        }
        let Ok(metadata) = fs::metadata(&path) else { return };
        let id = FileId::of(&metadata);
        if metadata.is_file() {
            let listed = Listed { path, metadata, is_rotated, is_in_order: false };
            self.files.entry(id).or_insert(listed);
        } else if metadata.is_dir() && !is_rotated && self.folders.insert(id) {
            let inside = entries(&path).map(|entry| entry.path());
            let inside: Vec<_> =
                inside.filter(|path| !crate::input::discover::is_ours(path)).collect();
            let logs: FxHashSet<_> = inside.iter().filter_map(|it| Some(split(it)?.0)).collect();
            logs.iter().for_each(|log| self.add_numbered(log, false));
            inside.into_iter().for_each(|path| self.add(path, false));
        }
    }

    /// Adds `log`, `log.1` and so on. A file that is met again has moved: the last sight counts.
    fn add_numbered(&mut self, log: &Path, only_log_is_wanted: bool) {
        let mut last = None;
        for (path, metadata) in upwards(log.to_owned(), 0).filter(|it| it.1.is_file()) {
            last = Some(split(&path).filter(|_| path != log).map_or(0, |it| it.1));
            let id = FileId::of(&metadata);
            let is_rotated = only_log_is_wanted
                && path != log
                && self.files.get(&id).is_none_or(|seen| seen.is_rotated);
            self.files.insert(id, Listed { path, metadata, is_rotated, is_in_order: true });
        }
        self.walked.extend(last.map(|last| (log.to_owned(), last)));
    }
}

/// The files from `log.first` on, where `log` itself is number 0.
///
/// Rotation only moves files to higher numbers. So unlike a folder's listing, this walk misses none
/// while they are being renamed, and it last meets each after it last met all newer ones.
fn upwards(log: PathBuf, first: u32) -> impl Iterator<Item = (PathBuf, Metadata)> {
    let mut paths = (first..).map(move |number| match number {
        0 => log.clone(),
        _ => log.with_added_extension(number.to_string()),
    });
    std::iter::from_fn(move || {
        paths.by_ref().take(GAP).find_map(|path| fs::metadata(&path).ok().map(|it| (path, it)))
    })
}

/// `arm.log` and 2 for `arm.log.2`.
fn split(path: &Path) -> Option<(PathBuf, u32)> {
    let number = path.extension()?.to_str()?.parse().ok().filter(|&it| it < LEAST_DATE)?;
    Some((path.with_extension(""), number))
}

/// Opens the file `id`, which was at `path` and may have been rotated since. `None` if it is gone.
pub(super) fn open(path: &Path, id: FileId) -> io::Result<Option<File>> {
    let (log, number) = split(path).unwrap_or_else(|| (path.to_owned(), 0));
    let later = upwards(log, number + 1).filter(|it| FileId::of(&it.1) == id).map(|it| it.0);
    for path in std::iter::once(path.to_owned()).chain(later) {
        match File::open(path) {
            Ok(file) if FileId::of(&file.metadata()?) == id => return Ok(Some(file)),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(None)
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// `arm.log` and 2 for `arm.log.2` and `arm.log.2.gz`. 0 for a name with a date or with no number.
pub(super) fn place(path: &Path) -> (PathBuf, u32) {
    let plain = Path::new(OsStr::from_bytes(without_packing(path.as_os_str().as_bytes())));
    split(plain).unwrap_or_else(|| (plain.to_owned(), 0))
}
