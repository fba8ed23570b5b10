//! Finds where a path leads, without trusting the links of other users or a changed root folder.
//!
//! Every file that the recorder opens, creates, renames or removes goes through a [`Place`]. It
//! holds the folder open, so that nobody can turn the path elsewhere after it has been checked.

use std::ffi::{CStr, OsStr};
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use arrayvec::ArrayVec;
use libc::{O_DIRECTORY, O_NOFOLLOW, O_PATH, c_int, mode_t, uid_t};

use super::brief::{Brief, NoFork};
use super::file_id::FileId;
use super::refusal::Refusal;
use super::user::as_own_user;

/// The kernel's own limit on the links in one path.
const MOST_LINKS: usize = 40;

pub(crate) const LOG_MODE: mode_t = 0o640;

pub(crate) type PathBytes = ArrayVec<u8, { libc::PATH_MAX as usize }>;

/// One name in a folder, with a NUL after it.
struct Name(ArrayVec<u8, 256>);

impl Name {
    /// `stem`, followed by a dot and `age` unless that is 0.
    fn new(stem: &[u8], age: u32) -> io::Result<Self> {
        let mut name = ArrayVec::new();
        name.write_all(stem)
            .and_then(|()| if age == 0 { Ok(()) } else { write!(name, ".{age}") })
            .and_then(|()| name.write_all(&[0]))
            .map_err(|_| too_long())?;
        Ok(Self(name))
    }

    fn get(&self) -> &CStr {
        CStr::from_bytes_with_nul(&self.0).unwrap_or_default()
    }
}

pub(crate) fn too_long() -> io::Error {
    io::Error::from_raw_os_error(libc::ENAMETOOLONG)
}

/// The root folder in which the paths of the settings were meant.
#[derive(Clone, Copy)]
pub(crate) struct Root(FileId);

impl Root {
    pub(crate) fn now() -> io::Result<Self> {
        Ok(Self(FileId::of(&fs::metadata("/")?)))
    }

    pub(crate) fn is_current(self) -> bool {
        Self::now().is_ok_and(|now| now.0 == self.0)
    }

    fn open(self) -> io::Result<Brief> {
        Some(Brief::root()?).filter(|root| root.id() == self.0).ok_or(Refusal::RootChanged.into())
    }

    /// Runs `call` on where the absolute `path` leads, with the rights of the process's own user.
    /// Missing folders are made if there is a `folder_mode`. A fork or a `setuid` waits for it.
    pub(crate) fn visit<T>(
        self,
        path: &Path,
        folder_mode: Option<mode_t>,
        call: impl FnOnce(Place) -> io::Result<T>,
    ) -> io::Result<T> {
        let _no_fork = NoFork::new();
        as_own_user(|own| {
            let folder = self.open()?;
            let trusted = Trusted { own, owner_of_root: folder.found.uid() };
            let mut walk = Walk { root: self, trusted, folder, rest: PathBytes::new(), links: 0 };
            walk.prepend(path.as_os_str().as_bytes())?;
            call(walk.finish(folder_mode)?)
        })
    }
}

pub(crate) fn is_unread_fifo(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::ENXIO)
}

/// The users whose links are followed, besides root.
#[derive(Clone, Copy)]
struct Trusted {
    own: uid_t,
    /// In a user namespace the real root has another number, and owns the root folder.
    owner_of_root: uid_t,
}

impl Trusted {
    fn owns(self, file: &Metadata) -> bool {
        [0, self.own, self.owner_of_root].contains(&file.uid())
    }

    /// Refuses what may be a hard link that another user has made.
    fn check_hard_links(self, file: &Brief, folder: &Brief) -> io::Result<()> {
        let is_closed = self.owns(&folder.found) && folder.found.mode() & 0o022 == 0;
        if file.found.nlink() > 1 && !is_closed { Err(Refusal::HardLink.into()) } else { Ok(()) }
    }
}

struct Walk {
    root: Root,
    trusted: Trusted,
    folder: Brief,
    /// What is still to be walked, backwards.
    rest: PathBytes,
    links: usize,
}

impl Walk {
    fn prepend(&mut self, path: &[u8]) -> io::Result<()> {
        path.iter().rev().try_for_each(|&byte| self.rest.try_push(byte).map_err(|_| too_long()))
    }

    /// The next name. The slashes after it stay, so the last name is the one that leaves nothing.
    fn take_name(&mut self) -> io::Result<Name> {
        let end = self.rest.iter().rposition(|&byte| byte != b'/').map_or(0, |at| at + 1);
        let begin = self.rest[..end].iter().rposition(|&byte| byte == b'/').map_or(0, |at| at + 1);
        self.rest[begin..end].reverse();
        let name = Name::new(if begin == end { b"." } else { &self.rest[begin..end] }, 0);
        self.rest.truncate(begin);
        name
    }

    fn finish(mut self, folder_mode: Option<mode_t>) -> io::Result<Place> {
        let mut is_linked = false;
        loop {
            let name = self.take_name()?;
            // The links in `/proc` are the kernel's own, and only it can follow them.
            let in_proc = self.folder.is_in_proc();
            let no_follow = if in_proc { 0 } else { O_NOFOLLOW };
            let is_last = self.rest.is_empty();
            if !is_last {
                if let Some(mode) = folder_mode {
                    let _ = self.folder.make_folder(name.get(), mode);
                }
                match self.folder.open(name.get(), O_PATH | O_DIRECTORY | no_follow, 0) {
                    Err(error) if error.kind() == ErrorKind::NotADirectory => {}
                    inner => {
                        self.folder = inner?;
                        continue;
                    }
                }
            }
            match self.folder.open(name.get(), O_PATH | no_follow, 0) {
                Ok(link) if link.found.is_symlink() => self.follow(&link)?,
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ if !is_last => return Err(io::Error::from_raw_os_error(libc::ENOTDIR)),
                _ => {
                    let Self { trusted, folder, .. } = self;
                    return Ok(Place { folder, name, trusted, is_linked, in_proc });
                }
            }
            is_linked |= is_last;
        }
    }

    fn follow(&mut self, link: &Brief) -> io::Result<()> {
        self.links += 1;
        if self.links > MOST_LINKS {
            return Err(io::Error::from_raw_os_error(libc::ELOOP));
        }
        self.trusted.check_hard_links(link, &self.folder)?;
        let mut target = [0; libc::PATH_MAX as usize];
        let target = link.read_link(&mut target)?;
        if !self.trusted.owns(&link.found) {
            // As when one user deploys a service, and another runs it. Root makes no exception.
            let open = || self.folder.open(target, O_PATH | O_DIRECTORY, 0).ok();
            let folder = (self.trusted.own != 0).then(open).flatten();
            let folder = folder.filter(|folder| folder.found.uid() == link.found.uid());
            self.folder = folder.ok_or(Refusal::ForeignLink)?;
            return Ok(());
        }
        if target.to_bytes().starts_with(b"/") {
            self.folder = self.root.open()?;
        }
        self.prepend(target.to_bytes())
    }
}

/// A name in a folder that is held open. There need be no file of that name.
///
/// An `age` above 0 stands for a rotated file: the name, a dot and that number.
pub(crate) struct Place {
    folder: Brief,
    name: Name,
    trusted: Trusted,
    /// The path's last name was that of a symbolic link.
    pub(crate) is_linked: bool,
    in_proc: bool,
}

impl Place {
    /// The number, if the path names a descriptor, as `/dev/stdout` does.
    pub(crate) fn descriptor(&self) -> Option<RawFd> {
        self.name.get().to_str().ok()?.parse().ok().filter(|_| self.in_proc)
    }

    /// A path to it that holds for as long as this does.
    pub(crate) fn pinned_path(&self) -> io::Result<PathBuf> {
        let folder = PathBuf::from(format!("/proc/self/fd/{}", self.folder.number()?));
        Ok(folder.join(OsStr::from_bytes(self.name.get().to_bytes())))
    }

    /// Another name in the same folder. A path that ends with a slash is a name in that folder.
    pub(super) fn beside(self, name: &[u8]) -> io::Result<Self> {
        Ok(Self { name: Name::new(name, 0)?, is_linked: false, ..self })
    }

    /// Whether `file` belongs to root or to the process's own user.
    pub(super) fn trusts(&self, file: &Metadata) -> bool {
        self.trusted.owns(file)
    }

    fn aged(&self, age: u32) -> io::Result<Name> {
        Name::new(self.name.get().to_bytes(), age)
    }

    fn open_aged(&self, age: u32, flags: c_int, mode: mode_t) -> io::Result<Brief> {
        let (name, no_follow) = (self.aged(age)?, if self.in_proc { 0 } else { O_NOFOLLOW });
        self.folder.open(name.get(), flags | no_follow, mode)
    }

    pub(crate) fn metadata(&self, age: u32) -> io::Result<Metadata> {
        Ok(self.open_aged(age, O_PATH, 0)?.found.clone())
    }

    /// Opens the file for appending, in a way that never waits for a FIFO's reader.
    pub(crate) fn open(&self, flags: c_int, mode: mode_t) -> io::Result<Brief> {
        let file = self.open_aged(0, flags, mode)?;
        self.trusted.check_hard_links(&file, &self.folder)?;
        Ok(file)
    }

    pub(crate) fn rename(&self, from_age: u32, to_age: u32) -> io::Result<()> {
        let (from, to) = (self.aged(from_age)?, self.aged(to_age)?);
        self.folder.rename(from.get(), to.get())
    }

    pub(crate) fn remove(&self) -> io::Result<()> {
        self.folder.remove(self.name.get())
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_of_our_own_leads_where_the_kernel_would_take_it() {
        let top = tempfile::tempdir().unwrap();
        let at = |path: &str| top.path().join(path);
        fs::create_dir_all(at("a/b")).unwrap();
        fs::write(at("a/file"), "").unwrap();
        let links = [("up", "a/b/.."), ("deep", "a/b/"), ("last", "up/file"), ("loop", "loop")];
        links.iter().for_each(|(name, target)| symlink(target, at(name)).unwrap());
        symlink(at("last"), at("a/absolute")).unwrap();
        symlink("missing", at("dangling")).unwrap();

        let seen = |found: io::Result<Metadata>| {
            found.map(|found| FileId::of(&found)).map_err(|error| error.raw_os_error())
        };
        let long = "x".repeat(256);
        let paths = "a//./file up/file deep/../file last a/absolute deep a/ loop loop/x dangling \
                     dangling/x missing/x a/file/x a/file/ last/";
        for path in paths.split(' ').chain([long.as_str()]) {
            let ours = Root::now().unwrap().visit(&at(path), None, |it| it.metadata(0));
            assert_eq!(seen(ours), seen(fs::metadata(at(path))), "{path}");
        }
    }
}
