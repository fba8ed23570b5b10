//! Points a loaded library's file calls at our hooks, and changes no other name's meaning.
//!
//! Taking `RTLD_DEEPBIND` away would do it too, but would also give the back end the server's
//! function wherever both define a name, as they do in Ganesha 15.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use libc::{Elf64_Phdr, Elf64_Rela, Elf64_Sym, dl_phdr_info};

use super::{FILE_HOOKS, connections};

const PAGE_BYTES: usize = 4096;

// The tags of the dynamic section, and the relocations that fill in a function's address.
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
const R_X86_64_GLOB_DAT: u32 = 6;
const R_X86_64_JUMP_SLOT: u32 = 7;

/// A library as the loader has laid it out. It stays loaded while this is used.
struct Library {
    base: usize,
    segments: &'static [Elf64_Phdr],
}

impl Library {
    fn find(path: &CStr) -> Option<Self> {
        type Search<'a> = (&'a CStr, Option<Library>);
        unsafe extern "C" fn look(
            entry: *mut dl_phdr_info,
            _: usize,
            search: *mut c_void,
        ) -> c_int {
            // SAFETY: the loader gives a valid entry, and `search` is the pair below.
            let (entry, (path, found)) = unsafe { (&*entry, &mut *search.cast::<Search<'_>>()) };
            // SAFETY: an entry has a name, and that many segments.
            let (name, segments) = unsafe {
                let segments = std::slice::from_raw_parts(entry.dlpi_phdr, entry.dlpi_phnum.into());
                (CStr::from_ptr(entry.dlpi_name), segments)
            };
            *found =
                (name == *path).then_some(Library { base: entry.dlpi_addr as usize, segments });
            found.is_some().into()
        }
        let mut search: Search<'_> = (path, None);
        // SAFETY: `look` is called only during this call.
        unsafe { libc::dl_iterate_phdr(Some(look), (&raw mut search).cast()) };
        search.1
    }

    fn segments(
        &self,
        is_wanted: impl Fn(&Elf64_Phdr) -> bool,
    ) -> impl Iterator<Item = Range<usize>> {
        self.segments.iter().filter(move |it| is_wanted(it)).map(|segment| {
            let start = self.base + segment.p_vaddr as usize;
            start..start + segment.p_memsz as usize
        })
    }

    /// The items in these bytes, if they lie in the library.
    fn table<T>(&self, start: usize, bytes: usize) -> Option<&[T]> {
        let holds = |it: Range<usize>| it.contains(&start) && bytes <= it.end - start;
        // SAFETY: the memory is mapped, and the loader has read it as this type.
        let items = || unsafe {
            std::slice::from_raw_parts(with_exposed_provenance(start), bytes / size_of::<T>())
        };
        self.segments(|it| it.p_type == libc::PT_LOAD).any(holds).then(items)
    }

    /// Where it keeps the address of each function that it takes from another library.
    fn imports(&self) -> Option<Vec<(&CStr, usize)>> {
        let dynamic = self.segments(|it| it.p_type == libc::PT_DYNAMIC).next()?;
        // The C library has turned the offsets among them into addresses.
        let entries = self.table::<[usize; 2]>(dynamic.start, dynamic.len())?;
        let value = |tag| entries.iter().find(|entry| entry[0] == tag).map(|entry| entry[1]);
        let (symbols, names) = (value(DT_SYMTAB)?, value(DT_STRTAB)?);
        let mut imports = Vec::new();
        for (table, size) in [(DT_JMPREL, DT_PLTRELSZ), (DT_RELA, DT_RELASZ)] {
            let Some((table, size)) = value(table).zip(value(size)) else { continue };
            for relocation in self.table::<Elf64_Rela>(table, size)? {
                const SYMBOL_BYTES: usize = size_of::<Elf64_Sym>();
                let at = symbols + (relocation.r_info >> 32) as usize * SYMBOL_BYTES;
                let symbol = self.table::<Elf64_Sym>(at, SYMBOL_BYTES)?.first()?;
                let is_address =
                    matches!(relocation.r_info as u32, R_X86_64_GLOB_DAT | R_X86_64_JUMP_SLOT);
                if is_address && symbol.st_shndx == 0 {
                    let name = self.table(names + symbol.st_name as usize, 1)?;
                    // SAFETY: it is a string, by which the loader has looked the symbol up.
                    let name = unsafe { CStr::from_ptr(name.as_ptr()) };
                    imports.push((name, self.base + relocation.r_offset as usize));
                }
            }
        }
        Some(imports)
    }
}

fn protect(pages: &Range<usize>, access: c_int) -> Option<()> {
    // SAFETY: the pages are the library's, and stay readable.
    let result =
        unsafe { libc::mprotect(with_exposed_provenance_mut(pages.start), pages.len(), access) };
    (result == 0).then_some(())
}

/// Of the library that has just been loaded from `path`. `None` if that cannot be done.
pub(super) fn file_calls(path: &CStr) -> Option<()> {
    let library = Library::find(path)?;
    let is_hooked = |name: &CStr| {
        let mut hooks = FILE_HOOKS.iter().chain([&connections::HOOKS]).copied().flatten();
        hooks.any(|hook| hook.is_named(name))
    };
    let imports = library.imports()?;
    // The loader has made these pages read-only, and would round their ends down.
    let sealed = library.segments(|it| it.p_type == libc::PT_GNU_RELRO).next().unwrap_or(0..0);
    let sealed = sealed.start / PAGE_BYTES * PAGE_BYTES..sealed.end / PAGE_BYTES * PAGE_BYTES;
    protect(&sealed, libc::PROT_READ | libc::PROT_WRITE)?;
    for (name, place) in imports.into_iter().filter(|import| is_hooked(import.0)) {
        // SAFETY: the name ends with NUL. The program's own calls go to what this finds.
        let function = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
        // SAFETY: the loader has written this word, and it is writable again.
        unsafe { with_exposed_provenance_mut::<*mut c_void>(place).write_volatile(function) };
    }
    protect(&sealed, libc::PROT_READ)
}
