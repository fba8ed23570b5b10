//! BTF, in which the kernel describes its own structures and functions.
//!
//! A module's file continues the kernel's: its types' numbers and its strings' offsets begin where
//! those end. The numbers in both are in the machine's byte order.

const MAGIC: u16 = 0xeb9f;

const INT: u32 = 1;
const POINTER: u32 = 2;
const ARRAY: u32 = 3;
const STRUCT: u32 = 4;
const UNION: u32 = 5;
const ENUM: u32 = 6;
const FORWARD: u32 = 7;
const TYPEDEF: u32 = 8;
const VOLATILE: u32 = 9;
const CONST: u32 = 10;
const RESTRICT: u32 = 11;
const FUNCTION: u32 = 12;
const PROTOTYPE: u32 = 13;
const VARIABLE: u32 = 14;
const SECTION: u32 = 15;
const FLOAT: u32 = 16;
const DECLARATION_TAG: u32 = 17;
const TYPE_TAG: u32 = 18;
const ENUM64: u32 = 19;

/// No real type has more aliases in a row, or more nameless members around one another.
const MOST_STEPS: usize = 64;

/// One file of `/sys/kernel/btf`.
pub struct BtfFile {
    words: Vec<u32>,
    strings: Vec<u8>,
    /// Where each type begins in `words`.
    starts: Vec<usize>,
}

impl BtfFile {
    /// `None` if it is damaged, or has a kind of type that is newer than this reader.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let word = |at: usize| Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
        (u16::from_ne_bytes(*bytes.first_chunk()?) == MAGIC).then_some(())?;
        let section = |at| bytes.get(word(4)?..)?.get(word(at)?..)?.get(..word(at + 4)?);
        let words = section(8)?.as_chunks().0.iter().copied().map(u32::from_ne_bytes);
        let words: Vec<_> = words.collect();
        let (mut starts, mut at) = (Vec::new(), 0);
        while at < words.len() {
            starts.push(at);
            at += Type::at(&words, at)?.rest.len() + 3;
        }
        Some(Self { words, strings: section(16)?.to_vec(), starts })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Type<'a> {
    name: u32,
    kind: u32,
    has_bit_fields: bool,
    /// Its size, or the type that it refers to.
    operand: u32,
    rest: &'a [u32],
}

impl<'a> Type<'a> {
    fn at(words: &'a [u32], at: usize) -> Option<Self> {
        let (&[name, info, operand], rest) = words.get(at..)?.split_first_chunk()?;
        let (kind, count) = (info >> 24 & 0x1f, info as usize & 0xffff);
        let length = match kind {
            POINTER | FORWARD..=FUNCTION | FLOAT | TYPE_TAG => 0,
            INT | VARIABLE | DECLARATION_TAG => 1,
            ARRAY => 3,
            ENUM | PROTOTYPE => 2 * count,
            STRUCT | UNION | SECTION | ENUM64 => 3 * count,
            _ => return None,
        };
        let has_bit_fields = info >> 31 == 1;
        Some(Self { name, kind, has_bit_fields, operand, rest: rest.get(..length)? })
    }

    pub(super) fn is_pointer(self) -> bool {
        self.kind == POINTER
    }

    /// The size of a number or a pointer.
    pub(super) fn scalar_bytes(self) -> Option<u32> {
        match self.kind {
            POINTER => Some(usize::BITS / 8),
            INT | ENUM => Some(self.operand).filter(|bytes| [1, 2, 4, 8].contains(bytes)),
            _ => None,
        }
    }
}

/// What a function takes and gives.
pub(super) struct Signature<'a> {
    pub(super) parameters: Vec<(&'a [u8], Option<Type<'a>>)>,
    pub(super) result: Option<Type<'a>>,
}

/// The types that one module sees.
#[derive(Clone, Copy)]
pub struct Types<'a> {
    /// `vmlinux`
    pub kernel: &'a BtfFile,
    /// `None` for code that is built in.
    pub module: Option<&'a BtfFile>,
}

impl<'a> Types<'a> {
    fn get(self, id: u32) -> Option<Type<'a>> {
        let index = (id as usize).checked_sub(1)?;
        let (file, index) = match index.checked_sub(self.kernel.starts.len()) {
            Some(index) => (self.module?, index),
            None => (self.kernel, index),
        };
        Type::at(&file.words, *file.starts.get(index)?)
    }

    fn string(self, offset: u32) -> Option<&'a [u8]> {
        let rest = match (offset as usize).checked_sub(self.kernel.strings.len()) {
            Some(offset) => self.module?.strings.get(offset..)?,
            None => &self.kernel.strings[offset as usize..],
        };
        rest.split(|&byte| byte == 0).next()
    }

    pub(super) fn name(self, of: Type<'_>) -> Option<&'a [u8]> {
        self.string(of.name)
    }

    fn find(self, kind: u32, name: &[u8]) -> Option<Type<'a>> {
        let files = self.module.into_iter().chain([self.kernel]);
        let mut all =
            files.flat_map(|file| file.starts.iter().filter_map(|&at| Type::at(&file.words, at)));
        all.find(|it| it.kind == kind && self.name(*it) == Some(name))
    }

    pub(super) fn structure(self, name: &str) -> Option<Type<'a>> {
        self.find(STRUCT, name.as_bytes())
    }

    /// The type behind any aliases. An array stands for its first element.
    fn plain(self, mut id: u32) -> Option<Type<'a>> {
        for _ in 0..MOST_STEPS {
            let found = self.get(id)?;
            id = match found.kind {
                TYPEDEF | VOLATILE | CONST | RESTRICT | TYPE_TAG => found.operand,
                ARRAY => found.rest[0],
                _ => return Some(found),
            };
        }
        None
    }

    /// What a pointer points to. It may only have been declared.
    pub(super) fn target(self, pointer: Type<'_>) -> Option<Type<'a>> {
        self.plain(pointer.is_pointer().then_some(pointer.operand)?)
    }

    /// A member's offset in bytes, and its type. A bit field has neither.
    pub(super) fn member(self, of: Type<'a>, name: &str) -> Option<(u32, Type<'a>)> {
        let of = if of.kind == FORWARD { self.find(STRUCT, self.name(of)?)? } else { of };
        let mut waiting = vec![(0u32, of)];
        for _ in 0..MOST_STEPS {
            let (base, outer) = waiting.pop()?;
            if !matches!(outer.kind, STRUCT | UNION) {
                continue;
            }
            for &[own_name, id, bits] in outer.rest.as_chunks().0 {
                if bits % 8 != 0 || outer.has_bit_fields && bits >> 24 != 0 {
                    continue;
                }
                let found = || Some((base.checked_add(bits / 8)?, self.plain(id)?));
                match self.string(own_name)? {
                    b"" => waiting.extend(found()),
                    own_name if own_name == name.as_bytes() => return found(),
                    _ => {}
                }
            }
        }
        None
    }

    pub(super) fn function(self, name: &str) -> Option<Signature<'a>> {
        let prototype = self.get(self.find(FUNCTION, name.as_bytes())?.operand)?;
        (prototype.kind == PROTOTYPE).then_some(())?;
        let parameter = |&[name, id]: &[u32; 2]| Some((self.string(name)?, self.plain(id)));
        Some(Signature {
            parameters: prototype
                .rest
                .as_chunks()
                .0
                .iter()
                .map(parameter)
                .collect::<Option<_>>()?,
            result: self.plain(prototype.operand),
        })
    }
}
