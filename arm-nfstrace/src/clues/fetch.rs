//! From a path through the kernel's structures to what a kprobe is told to fetch.
//!
//! | A path begins with | For |
//! |---|---|
//! | `dentry` | The first parameter that points to a `struct dentry` |
//! | `@flen` | The parameter of that name |
//! | `@return` | The result |
//!
//! Its steps are joined by dots: a member, `(nfs_server)` for what a `void *` points to, or
//! `<mount:mnt` for the `struct mount` whose member `mnt` is pointed to.

use super::btf::{Signature, Type, Types};

/// The kernel refuses a longer argument.
const MOST_BYTES: usize = 63;

/// A function that a kprobe is put on.
pub struct Function<'a> {
    types: Types<'a>,
    signature: Signature<'a>,
}

impl<'a> Function<'a> {
    /// `None` if the kernel does not describe it.
    pub fn find(types: Types<'a>, name: &str) -> Option<Self> {
        Some(Self { types, signature: types.function(name)? })
    }

    /// Fetches a number or a pointer, as in `+8(+16($arg2)):u32`.
    pub fn number(&self, path: &str) -> Option<String> {
        let (value, found) = self.follow(path)?;
        fitting(format!("{value}:u{}", 8 * found.scalar_bytes()?))
    }

    /// Fetches what a pointer points to, in a `form` such as `string`.
    pub fn pointee(&self, path: &str, form: &str) -> Option<String> {
        let (value, _) = self.follow(path).filter(|found| found.1.is_pointer())?;
        fitting(format!("+0({value}):{form}"))
    }

    fn begin(&self, with: &str) -> Option<(String, Type<'a>)> {
        if with == "@return" {
            return Some(("$retval".into(), self.signature.result?));
        }
        let is_meant = |&(name, own): &(&[u8], Option<Type<'_>>)| match with.strip_prefix('@') {
            Some(wanted) => name == wanted.as_bytes(),
            None => {
                let target = own.and_then(|own| self.types.target(own));
                target.and_then(|it| self.types.name(it)) == Some(with.as_bytes())
            }
        };
        let index = self.signature.parameters.iter().position(is_meant)?;
        Some((format!("$arg{}", index + 1), self.signature.parameters[index].1?))
    }

    fn follow(&self, path: &str) -> Option<(String, Type<'a>)> {
        let mut steps = path.split('.');
        let (mut base, mut current) = self.begin(steps.next()?)?;
        // With an offset, `current` lies that far from the address `base`. Without, it is `base`.
        let mut offset: Option<i64> = None;
        let value = |base: &str, offset| match offset {
            Some(offset) => format!("{offset:+}({base})"),
            None => base.to_owned(),
        };
        for step in steps {
            let pointer = current.is_pointer().then_some(current);
            if pointer.is_some() {
                (base, offset) = (value(&base, offset), Some(0));
            }
            let moved;
            (moved, current) = if let Some(name) = step.strip_prefix('(') {
                (0, pointer.and(self.types.structure(name.strip_suffix(')')?))?)
            } else if let Some(around) = step.strip_prefix('<') {
                let (name, member) = around.split_once(':')?;
                let outer = self.types.structure(name)?;
                (-i64::from(self.types.member(outer, member)?.0), outer)
            } else {
                let outer = pointer.map_or(Some(current), |it| self.types.target(it))?;
                self.types.member(outer, step).map(|(offset, found)| (offset.into(), found))?
            };
            offset = Some(offset? + moved);
        }
        Some((value(&base, offset), current))
    }
}

fn fitting(argument: String) -> Option<String> {
    (argument.len() <= MOST_BYTES).then_some(argument)
}

#[cfg(test)]
mod tests {
    use super::super::BtfFile;
    use super::*;

    fn file(types: &[&[u32]], strings: &[u8]) -> BtfFile {
        let types = types.concat();
        let (length, magic) = (4 * types.len() as u32, [0xeb9f_u16.to_ne_bytes(), [1, 0]].concat());
        let words = [24, 0, length, length, strings.len() as u32].into_iter().chain(types);
        let words = Vec::from_iter(words.flat_map(u32::to_ne_bytes));
        BtfFile::parse(&[&magic, &words, strings].concat()).unwrap()
    }

    /// In the kernel, `struct s { int b:3; union { int a; }; struct s *p; }`. In a module,
    /// `int f(int a, struct s *p)`.
    #[test]
    fn a_path_follows_pointers_and_nameless_members_from_a_module_into_the_kernel() {
        let [s, a, p, b, f] = [1, 3, 5, 7, 9];
        let [int, pointer, union, structure, prototype] = [1, 2, 3, 4, 5];
        let members = [b, int, 3 << 24, 0, union, 32, p, pointer, 64];
        let kernel = file(
            &[
                &[0, 1 << 24, 4, 32],
                &[0, 2 << 24, structure],
                &[0, 5 << 24 | 1, 4, a, int, 0],
                &[s, 1 << 31 | 4 << 24 | 3, 16],
                &members,
            ],
            b"\0s\0a\0p\0b\0",
        );
        let module =
            file(&[&[0, 13 << 24 | 2, int, a, int, p, pointer], &[f, 12 << 24, prototype]], b"f\0");
        let function =
            Function::find(Types { kernel: &kernel, module: Some(&module) }, "f").unwrap();
        let fetch = |path: &str| function.number(path).unwrap_or_default();
        assert_eq!(fetch("@a"), "$arg1:u32");
        assert_eq!(fetch("s.p.a"), "+4(+8($arg2)):u32");
        assert_eq!(fetch("s.p.<s:p.a"), "-4(+8($arg2)):u32");
        assert_eq!(["s.b", "s.missing", "@a.a"].map(fetch), [""; 3]);
        assert_eq!(fetch(&format!("s{}.a", ".p".repeat(13))), "");
    }
}
