//! A program or a library. What is needed of it is copied, so that no change to its file can fault.

use std::ffi::CStr;
use std::fs::File;

use object::elf::STT_FUNC;
use object::read::elf::{ElfFile64, Sym};
use object::{Endianness, Object, ObjectSection, ObjectSegment, ReadCache, ReadRef};

/// The modules whose frames are how a program waits, and not where.
const RUNTIME: [&str; 9] =
    ["libc.", "libc-", "libpthread", "ld-", "libstdc++", "libgcc", "libm.", "libarm", "[vdso]"];

/// A section's address and its bytes.
pub(super) type Section = (u64, Vec<u8>);

#[derive(Default)]
pub(super) struct Module {
    pub(super) name: String,
    /// Each one's offset in the file, its length and its address.
    segments: Vec<[u64; 3]>,
    pub(super) eh_frame: Section,
    pub(super) eh_frame_hdr: Section,
    /// Each function's address, its end and its name, in order.
    symbols: Vec<(u64, u64, Box<str>)>,
    /// The file with its debug information, if any has that.
    pub(super) debug_file: Option<File>,
}

impl Module {
    pub(super) fn of_vdso(image: &[u8]) -> Self {
        let mut module = Self { name: "[vdso]".into(), ..Self::default() };
        module.read(image);
        module
    }

    /// One that cannot be read still has its name.
    pub(super) fn of_file(name: &str, file: Option<File>) -> Self {
        let mut module = Self { name: name.into(), ..Self::default() };
        let Some(file) = file.filter(|file| file.metadata().is_ok_and(|it| it.is_file())) else {
            return module;
        };
        let build_id = module.read(&ReadCache::new(&file)).unwrap_or_default();
        let hex: String = build_id.iter().map(|byte| format!("{byte:02x}")).collect();
        let apart = hex.split_at_checked(2).and_then(|(folder, rest)| {
            File::open(format!("/usr/lib/debug/.build-id/{folder}/{rest}.debug")).ok()
        });
        if let Some(Ok(elf)) = apart.as_ref().map(ReadCache::new).as_ref().map(ElfFile64::parse) {
            module.add_symbols(&elf);
        }
        module.debug_file = apart.or(Some(file));
        module
    }

    /// Gives the build id.
    fn read<'a>(&mut self, data: impl ReadRef<'a>) -> Option<Vec<u8>> {
        let elf = ElfFile64::parse(data).ok()?;
        self.add_symbols(&elf);
        self.segments =
            elf.segments().map(|it| [it.file_range().0, it.file_range().1, it.address()]).collect();
        [self.eh_frame, self.eh_frame_hdr] = [".eh_frame", ".eh_frame_hdr"].map(|name| {
            let section = elf.section_by_name(name);
            section
                .and_then(|it| Some((it.address(), it.data().ok()?.to_vec())))
                .unwrap_or_default()
        });
        Some(elf.build_id().ok()??.to_vec())
    }

    fn add_symbols<'a>(&mut self, elf: &ElfFile64<'a, Endianness, impl ReadRef<'a>>) {
        for table in [elf.elf_symbol_table(), elf.elf_dynamic_symbol_table()] {
            // All at once: the table's own names would each take a read of the file.
            let strings = elf
                .section_by_index(table.string_section())
                .and_then(|it| it.data())
                .unwrap_or_default();
            let functions =
                table.iter().filter(|it| it.st_type() == STT_FUNC && it.st_size(elf.endian()) > 0);
            self.symbols.extend(functions.filter_map(|it| {
                let (address, name) =
                    (it.st_value(elf.endian()), strings.get(it.st_name(elf.endian()) as usize..)?);
                let name =
                    str::from_utf8(CStr::from_bytes_until_nul(name).ok()?.to_bytes()).ok()?;
                Some((
                    address,
                    address.checked_add(it.st_size(elf.endian()))?,
                    name.split('@').next()?.into(),
                ))
            }));
        }
        // Of a function's names, the shortest is the one that programs call it by.
        self.symbols.sort_by_key(|symbol| (symbol.0, symbol.2.len()));
        self.symbols.dedup_by_key(|symbol| symbol.0);
    }

    pub(super) fn address_of(&self, offset: u64) -> u64 {
        let segment = self.segments.iter().find(|it| offset.wrapping_sub(it[0]) < it[1]);
        segment.map_or(offset, |it| it[2].wrapping_add(offset - it[0]))
    }

    /// The function at `address`, still mangled.
    pub(super) fn symbol(&self, address: u64) -> Option<&str> {
        let before = &self.symbols[..self.symbols.partition_point(|symbol| symbol.0 <= address)];
        before.last().filter(|symbol| address < symbol.1).map(|symbol| &*symbol.2)
    }

    pub(super) fn is_runtime(&self) -> bool {
        RUNTIME.iter().any(|prefix| self.name.starts_with(prefix))
    }
}
