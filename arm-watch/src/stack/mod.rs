//! From a thread's registers and a copy of its stack to the functions that it is in.

mod module;
pub(crate) mod names;
mod unwind;

use std::cell::OnceCell;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::rc::{self, Rc};
use std::sync::{Arc, Weak};

use procfs::process::{MMPermissions, MMapPath};
use rustc_hash::FxHashMap;

use crate::host::Target;
use module::Module;
pub(crate) use unwind::{Registers, walk};

/// A process's mappings are read again, for an address that they lack, at most this often.
const REMAP_NS: u64 = 1_000_000_000;

#[derive(Clone)]
pub(crate) struct Frame {
    module: Arc<Module>,
    /// In the module's own terms, and within the instruction: the call, for all but the first.
    address: u64,
    function_address: Option<u64>,
}

/// A device and an inode.
type FileId = ((i32, i32), u64);

/// What any process or stack still has.
#[derive(Default)]
pub(crate) struct Modules {
    by_file: FxHashMap<FileId, Weak<Module>>,
    /// A server's children have the same mappings, and share them.
    by_place: FxHashMap<((u64, u64), u64, FileId), rc::Weak<Mapping>>,
}

/// Where one process has its code.
#[derive(Default)]
pub(crate) struct Code {
    /// A `Vec` would keep the far larger allocation of the list that it was collected from.
    mappings: Box<[Rc<Mapping>]>,
    read_ns: Option<u64>,
}

struct Mapping {
    address: (u64, u64),
    offset: u64,
    id: FileId,
    /// The vDSO has none.
    path: Option<PathBuf>,
    module: OnceCell<Option<Arc<Module>>>,
}

impl Code {
    fn mapping(&self, address: u64) -> Option<&Mapping> {
        let at = self.mappings.partition_point(|it| it.address.1 <= address);
        self.mappings.get(at).filter(|it| it.address.0 <= address).map(Rc::as_ref)
    }
}

impl Target {
    /// Loads its program and the C library, unless another process has had them. Otherwise its
    /// first stall could be over before its functions are known.
    pub(crate) fn prepare(&mut self, modules: &mut Modules) -> Option<()> {
        let program = std::fs::metadata(format!("/proc/{}/exe", self.process.pid)).ok()?.ino();
        let is_loaded =
            modules.by_file.iter().any(|(id, module)| id.1 == program && module.strong_count() > 0);
        let is_libc = |path: &PathBuf| path.file_name().is_some_and(|name| name == "libc.so.6");
        for mapping in (!is_loaded).then(|| self.mappings())?? {
            if mapping.id.1 == program || mapping.path.as_ref().is_some_and(is_libc) {
                self.frame(mapping.address.0, modules);
            }
        }
        // It may still be loading libraries.
        self.code.read_ns = None;
        Some(())
    }

    fn frame(&mut self, address: u64, modules: &mut Modules) -> Option<Frame> {
        let now_ns = arm_core::raw::monotonic_ns();
        if self.code.mapping(address).is_none()
            && self.code.read_ns.is_none_or(|ns| now_ns - ns > REMAP_NS)
        {
            modules.by_place.retain(|_, mapping| mapping.strong_count() > 0);
            let shared = |new: Mapping| {
                let known = modules.by_place.entry((new.address, new.offset, new.id)).or_default();
                let mapping = known.upgrade().unwrap_or_else(|| Rc::new(new));
                *known = Rc::downgrade(&mapping);
                mapping
            };
            let mappings = self.mappings()?.into_iter().map(shared).collect();
            self.code = Code { mappings, read_ns: Some(now_ns) };
        }
        let mapping = self.code.mapping(address)?;
        let module = mapping.module.get_or_init(|| {
            let known = modules.by_file.get(&mapping.id).and_then(Weak::upgrade);
            let module = known.or_else(|| self.load(mapping).map(Arc::new))?;
            modules.by_file.retain(|_, module| module.strong_count() > 0);
            modules.by_file.insert(mapping.id, Arc::downgrade(&module));
            Some(module)
        });
        let module = Arc::clone(module.as_ref()?);
        let address = module.address_of((address - mapping.address.0).wrapping_add(mapping.offset));
        Some(Frame { module, address, function_address: None })
    }

    fn mappings(&self) -> Option<Vec<Mapping>> {
        let maps = self.process.maps().ok()?.into_iter();
        let code =
            maps.filter(|map| map.perms.contains(MMPermissions::EXECUTE)).filter_map(|map| {
                let path = match map.pathname {
                    MMapPath::Path(path) => Some(path),
                    MMapPath::Vdso => None,
                    _ => return None,
                };
                let (address, offset, id) = (map.address, map.offset, (map.dev, map.inode));
                Some(Mapping { address, offset, id, path, module: OnceCell::new() })
            });
        Some(code.collect())
    }

    fn load(&self, mapping: &Mapping) -> Option<Module> {
        let (begin, end) = mapping.address;
        let Some(path) = &mapping.path else {
            return Some(Module::of_vdso(&self.bytes(begin, (end - begin).min(1 << 16) as usize)));
        };
        let name = path.file_name()?.to_string_lossy();
        let flags = rustix::fs::OFlags::NONBLOCK | rustix::fs::OFlags::CLOEXEC;
        // The first is the very file, also after an upgrade has replaced it, but needs a privilege.
        let paths = [format!("map_files/{begin:x}-{end:x}"), format!("root{}", path.display())];
        let file = paths.iter().find_map(|path| self.process.open_relative_flags(path, flags).ok());
        Some(Module::of_file(name.trim_end_matches(" (deleted)"), file))
    }
}
