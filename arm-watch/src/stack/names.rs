//! The names of frames, with files, lines and inlined functions where there is debug information.

use std::borrow::Cow;
use std::sync::{Arc, Weak};

use addr2line::{Context, demangle_auto};
use gimli::{Dwarf, EndianArcSlice, RunTimeEndian};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ReadCache};

use super::Frame;
use super::module::Module;

/// A module with more debug information than this gets no files and lines.
const DEBUG_BYTES: u64 = 512 << 20;

const NAME_CHARACTERS: usize = 200;

/// The functions that are how a program waits, and not where.
const RUNTIME: [&str; 10] = [
    "std::",
    "core::",
    "alloc::",
    "__",
    "pthread_",
    "parking_lot",
    "lock_api::",
    "arm_core::",
    "_IO_",
    "futex",
];

fn is_runtime(name: &str) -> bool {
    // A C++ template has its return type before it, and a Rust method may begin with `<`.
    let path = name.trim_start_matches('<').split(['<', '(']).next().unwrap_or_default();
    let path =
        path.split(" as ").next().and_then(|path| path.rsplit(' ').next()).unwrap_or_default();
    RUNTIME.iter().any(|prefix| path.starts_with(prefix))
}

impl Frame {
    fn symbol(&self) -> Option<Cow<'_, str>> {
        self.module.symbol(self.address).map(|name| demangle_auto(name.into(), None))
    }
}

/// The symbols of the library functions through which a thread came to wait, in lower case.
pub(crate) fn waiting_functions(stack: &[Frame]) -> String {
    let named =
        stack.iter().map(|frame| (frame.module.is_runtime(), frame.symbol().unwrap_or_default()));
    let names = named.take_while(|(in_runtime, name)| *in_runtime || is_runtime(name));
    names.map(|(_, name)| name.to_lowercase() + " ").collect()
}

pub(crate) struct Function {
    /// With no symbol, its module and its offset there.
    pub(crate) name: String,
    /// `store.c:42`, or with no symbol the module and the exact offset.
    pub(crate) source: String,
    pub(crate) is_runtime: bool,
}

type Lines = Context<EndianArcSlice<RunTimeEndian>>;

/// Loads each module's debug information once, which can take a while.
#[derive(Default)]
pub(crate) struct Names(Vec<(Weak<Module>, Option<Lines>)>);

impl Names {
    /// Innermost first.
    pub(crate) fn functions(&mut self, stack: &[Frame]) -> Vec<Function> {
        self.0.retain(|known| known.0.strong_count() > 0);
        stack.iter().flat_map(|frame| self.of_frame(frame)).collect()
    }

    fn of_frame(&mut self, frame: &Frame) -> Vec<Function> {
        let function = |name: &str, source| Function {
            name: name.chars().take(NAME_CHARACTERS).collect(),
            source,
            is_runtime: frame.module.is_runtime() || is_runtime(name),
        };
        let mut functions = Vec::new();
        let lines = self.lines(&frame.module);
        let mut inlined = lines.and_then(|it| it.find_frames(frame.address).skip_all_loads().ok());
        while let Some(Ok(Some(found))) = inlined.as_mut().map(|frames| frames.next()) {
            let name = found
                .function
                .as_ref()
                .and_then(|it| it.demangle().ok())
                .or_else(|| frame.symbol());
            let source = found
                .location
                .and_then(|it| Some(format!("{}:{}", it.file?.rsplit('/').next()?, it.line?)));
            functions.extend(name.map(|name| function(&name, source.unwrap_or_default())));
        }
        if functions.is_empty() {
            let offset = |address: u64| format!("{}+{address:#x}", frame.module.name);
            functions.push(match (frame.symbol(), frame.function_address) {
                (Some(name), _) => function(&name, String::new()),
                (None, Some(begin)) => function(&offset(begin), format!("at {:#x}", frame.address)),
                (None, None) => function(&offset(frame.address), String::new()),
            });
        }
        functions
    }

    fn lines(&mut self, module: &Arc<Module>) -> Option<&Lines> {
        let at =
            self.0.iter().position(|known| known.0.as_ptr() == Arc::as_ptr(module)).unwrap_or_else(
                || {
                    self.0.push((
                        Arc::downgrade(module),
                        (!module.is_runtime()).then(|| load(module)).flatten(),
                    ));
                    self.0.len() - 1
                },
            );
        self.0[at].1.as_ref()
    }
}

fn load(module: &Module) -> Option<Lines> {
    let data = ReadCache::new(module.debug_file.as_ref()?);
    let elf = ElfFile64::<Endianness, _>::parse(&data).ok()?;
    let endian = if elf.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let mut room = DEBUG_BYTES;
    let dwarf = Dwarf::load(|id| {
        let is_needed = !id.name().starts_with(".debug_loc");
        let Some(section) = elf.section_by_name(id.name()).filter(|_| is_needed) else {
            return Ok(EndianArcSlice::new([].into(), endian));
        };
        let bytes = section.compressed_file_range().map_err(drop)?.uncompressed_size;
        room = room.checked_sub(bytes).ok_or(())?;
        Ok::<_, ()>(EndianArcSlice::new(section.uncompressed_data().map_err(drop)?.into(), endian))
    });
    Context::from_dwarf(dwarf.ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::is_runtime;

    #[test]
    fn the_standard_libraries_are_told_from_the_program() {
        let theirs = [
            "std::thread::sleep",
            "<std::sync::Mutex<store::Entry>>::lock",
            "void std::this_thread::sleep_for<long>(long)",
            "<core::Take<I> as app::Next>::next",
        ];
        let own = [
            "find_entry",
            "store::find(std::string const&)",
            "<app::Store as core::ops::Drop>::drop",
        ];
        assert_eq!((theirs.map(is_runtime), own.map(is_runtime)), ([true; 4], [false; 3]));
    }
}
