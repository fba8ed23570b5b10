//! What no tracepoint says: who asked, for which export, mount and file, and what the reply was.
//!
//! Kprobes fetch it from the kernel's structures. `taps` lists them, `fetch` and `btf` find the
//! members in the running kernel, and `exports` and `mounts` turn numbers into paths.

mod btf;
mod exports;
mod fetch;
mod fields;
mod listings;
mod mounts;
mod taps;

use std::fs;
use std::path::Path;

use anyhow::Context;
use rustc_hash::FxHashMap;

pub use btf::{BtfFile, Types};
pub use fetch::Function;
pub use listings::{Mount, exported_paths, nfs_mounts};
pub(crate) use taps::{Reading, TAPS, Tap};

use self::exports::{Exports, Folder};
use self::fields::Fields;
use self::mounts::{Key, Mounts};
use crate::capture::now_ns;
use crate::event::{Task, What};
use crate::pages::{Field, Format};
use crate::pairing::{Clue, Reply};
use crate::probes::Side;

const BTF_FOLDER: &str = "/sys/kernel/btf";
const AUTH_UNIX: u64 = 1;
/// In `ia_valid`.
const ATTR_SIZE: u64 = 1 << 3;
/// In `ex_flags`: a folder that only leads a v4 client to the exports.
const NFSEXP_V4ROOT: u64 = 0x10000;

/// The running kernel's description of itself.
pub(crate) struct Structures {
    kernel: BtfFile,
    modules: FxHashMap<&'static str, Option<BtfFile>>,
    with_names: bool,
}

impl Structures {
    pub(crate) fn read(with_names: bool) -> anyhow::Result<Self> {
        Ok(Self { kernel: read_btf("vmlinux")?, modules: FxHashMap::default(), with_names })
    }

    /// What to add to the kprobe's definition. `None` if this kernel's structures do not fit.
    pub(crate) fn arguments(&mut self, tap: Tap) -> Option<String> {
        let module = self.modules.entry(tap.module).or_insert_with(|| read_btf(tap.module).ok());
        let types = Types { kernel: &self.kernel, module: module.as_ref() };
        tap.reading.arguments(&Function::find(types, tap.function)?, self.with_names)
    }
}

fn read_btf(name: &str) -> anyhow::Result<BtfFile> {
    let path = Path::new(BTF_FOLDER).join(name);
    let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    BtfFile::parse(&bytes).with_context(|| format!("cannot understand {}", path.display()))
}

/// Reads the taps' events.
#[derive(Default)]
pub(crate) struct Clues {
    /// By the event's id. The field is `common_pid`.
    layouts: FxHashMap<u16, (Reading, Field, Fields)>,
    exports: Exports,
    mounts: Mounts,
    has_client: bool,
    /// The thread that reads `mountinfo`. Others may see other mounts.
    own_thread: u32,
    now_ns: u64,
}

impl Clues {
    /// Learns one tap's event from its `format` file.
    pub(crate) fn learn(&mut self, reading: Reading, format: &str) -> anyhow::Result<()> {
        let format = Format(format);
        let layout = (reading, format.field("common_pid")?, Fields::find(format));
        self.layouts.insert(format.id()?, layout);
        self.has_client |= reading.side() == Side::Client;
        if reading == Reading::Export {
            self.exports.read(now_ns());
        }
        Ok(())
    }

    pub(crate) fn reads_replies(&self) -> bool {
        self.layouts.values().any(|layout| layout.0 == Reading::Reply)
    }

    /// Begins a round of reading. All events up to `reached_ns` are done with.
    pub(crate) fn follow(&mut self, reached_ns: u64) -> anyhow::Result<()> {
        self.now_ns = now_ns();
        self.own_thread = rustix::thread::gettid().as_raw_nonzero().get().cast_unsigned();
        match self.has_client {
            true => self.mounts.follow(reached_ns).context("cannot read the mounts"),
            false => Ok(()),
        }
    }

    /// For when events were lost.
    pub(crate) fn forget(&mut self) {
        self.mounts.forget();
    }

    /// What is known of an event that has no tap.
    pub(crate) fn about(&self, what: &What<'_>) -> Option<Clue> {
        let &What::RpcRequest { task, .. } = what else { return None };
        Some(Clue::RpcMount { task, mount: self.mounts.point_of_client(task.client)? })
    }

    /// The thread and the clue in a record, if it has one.
    pub(crate) fn read(&mut self, record: &[u8], time_ns: u64) -> Option<(u32, Clue)> {
        let Self { layouts, exports, mounts, .. } = self;
        let (reading, thread, fields) = layouts.get(&u16::from_ne_bytes(*record.first_chunk()?))?;
        let thread = thread.u32(record)?;
        let clue = match (*reading, fields.numbers(record)?) {
            (Reading::Credentials, [id, client, credentials, uid, ..]) => Clue::RpcUser {
                task: Task { id: id as u32, client: client as u32 },
                uid: is_address(credentials).then_some(uid as u32)?,
            },
            (Reading::Listed, [top, device, client, acl, acl_client, _]) => {
                let clients = is_address(acl).then_some(acl_client).into_iter().chain([client]);
                if thread == self.own_thread {
                    mounts.listed(top, device as u32, clients.map(|it| it as u32), time_ns);
                }
                return None;
            }
            (Reading::Freed, [client, ..]) => {
                mounts.freed(client as u32);
                return None;
            }
            (Reading::ClientSetattr, [valid, ..]) => {
                Clue::NextSetattr { truncates: valid & ATTR_SIZE != 0 }
            }
            (Reading::OpenFile, [uid, mount, top, device, ..]) => {
                // A mount of another namespace is known by its file system's mount in ours.
                let own = mounts.point(Key::Mount(mount as u32));
                let is_top =
                    |entry| if own.is_some() { entry == top } else { mounts.is_top(entry) };
                let file = fields.path(record, is_top);
                let mount = own.or_else(|| mounts.point(Key::Device(device as u32)));
                Clue::OpenFile { uid: uid as u32, mount, file }
            }
            (Reading::Entry(probe), _) => {
                Clue::NextEntry { probe, file: fields.path(record, |entry| mounts.is_top(entry))? }
            }
            (Reading::Sender, [AUTH_UNIX, uid, ..]) => Clue::Sender { uid: uid as u32 },
            (Reading::Export, [export, flags, mount, top, entry, inode])
                if is_address(export) && flags & NFSEXP_V4ROOT == 0 =>
            {
                let name = if entry == top { Vec::new() } else { fields.string(record)?.to_vec() };
                let folder = Folder { mount: mount as u32, inode, name };
                Clue::Export(exports.path(folder, self.now_ns)?)
            }
            (Reading::ServerSetattr, [valid, ..]) if valid & ATTR_SIZE != 0 => Clue::Truncation,
            (Reading::Reply, [length, ..]) => {
                let head = fields.bytes(record)?;
                Clue::Reply(Reply::parse(&head[..head.len().min(length as usize)])?)
            }
            (Reading::Handle | Reading::Found, [flags, top, ..]) if flags & NFSEXP_V4ROOT == 0 => {
                let file = fields.path(record, |entry| entry == top);
                if *reading == Reading::Handle { Clue::Handle(file) } else { Clue::Found(file?) }
            }
            (Reading::Listing, _) => Clue::Listing,
            (Reading::Leaf, [length, ..]) => {
                Clue::Leaf(fields.bytes(record)?.get(..length as usize)?.into())
            }
            _ => return None,
        };
        Some((thread, clue))
    }
}

/// Neither null nor an errno in a pointer's place.
fn is_address(pointer: u64) -> bool {
    (1..usize::MAX as u64 - 4094).contains(&pointer)
}
