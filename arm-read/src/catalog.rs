//! The names behind the small ids that the stream of transactions carries.

use arm_log::Text;
use arm_log::attrs::push_key;
use arm_log::limits::DEPTH;
use arm_log::text::escape_hex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::label_rules::LabelRules;

/// The most paths that are told apart. Further ones are listed under `(other paths)`.
pub const PATHS: usize = 250_000;

/// The most attribute keys. Attributes with further keys are left out, and counted.
pub const KEYS: usize = 10_000;

/// An application's and a transaction's name: one class, in whichever process.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct ClassId(pub u32);

/// A chain of classes from a root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PathId(pub u32);

/// An attribute key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyId(pub u32);

/// A host name.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct HostId(pub u32);

/// What a [`ClassId`] stands for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class {
    /// The application's name.
    pub application: String,
    /// The transaction's name.
    pub name: String,
}

/// What a [`PathId`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Path {
    /// The path without its last class.
    pub parent: Option<PathId>,
    /// The last class.
    pub class: ClassId,
}

/// What a [`KeyId`] stands for.
#[derive(Clone, Debug)]
pub struct Key {
    /// The name of its column.
    pub name: String,
    /// Whether it has been seen with a quoted value.
    pub is_label: bool,
    /// Whether it has been seen with a number.
    pub is_quantity: bool,
}

/// Strings of the logs, each decoded once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    decoded: Vec<String>,
    ids: FxHashMap<Vec<u8>, u32>,
}

impl Names {
    pub(crate) fn intern(&mut self, name: Text<'_>) -> u32 {
        self.ids.get(name.escaped()).copied().unwrap_or_else(|| {
            let id = self.decoded.len() as u32;
            self.decoded.push(decode(name));
            self.ids.insert(name.escaped().to_vec(), id);
            id
        })
    }

    pub(crate) fn get(&self, id: u32) -> &str {
        &self.decoded[id as usize]
    }
}

/// Classes that stay open by design, though logs of the first release do not say so.
pub const KNOWN_LASTING: [&str; 1] = ["smb2.change_notify"];

/// All names read so far. Ids count from 0, in the order of first use.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    classes: Vec<Class>,
    class_ids: FxHashMap<(Vec<u8>, Vec<u8>), ClassId>,
    paths: Vec<Path>,
    path_ids: FxHashMap<Path, PathId>,
    /// For each class, the parent and the path that it had last, and nearly always has next.
    latest_paths: Vec<Option<(Option<PathId>, PathId)>>,
    keys: Vec<Key>,
    key_ids: FxHashMap<Vec<u8>, KeyId>,
    wait_key: Option<KeyId>,
    /// Apart from `keys`, since a label that no record has is no column.
    pub(crate) label_rules: LabelRules,
    /// By class id.
    pub(crate) lasting: Vec<bool>,
    pub(crate) joinable: FxHashSet<ClassId>,
    hosts: Names,
    pub(crate) programs: Names,
    /// Whether some path was folded for its depth.
    pub too_deep: bool,
    /// Whether some path was folded for the number of paths.
    pub too_many_paths: bool,
}

/// A class's name as a part of a path, in which `;` is spelled `\x3b`.
pub fn name_in_path(name: &str) -> String {
    name.replace(';', "\\x3b")
}

/// A log's string as text. Bytes that are not UTF-8 are spelled `\xHH`.
pub fn decode(text: Text<'_>) -> String {
    let bytes = text.unescape();
    let mut decoded = Vec::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        decoded.extend_from_slice(chunk.valid().as_bytes());
        escape_hex(chunk.invalid(), &mut decoded);
    }
    String::from_utf8(decoded).unwrap_or_default()
}

impl Catalog {
    /// The names of `class`.
    pub fn class(&self, class: ClassId) -> &Class {
        &self.classes[class.0 as usize]
    }

    /// Every class, with its id.
    pub fn classes(&self) -> impl Iterator<Item = (ClassId, &Class)> + Clone {
        (0..).map(ClassId).zip(&self.classes)
    }

    /// The parent and the last class of `path`.
    pub fn path(&self, path: PathId) -> Path {
        self.paths[path.0 as usize]
    }

    /// `path`, its parent, and so on up to its root.
    pub fn outwards(&self, path: PathId) -> impl Iterator<Item = PathId> {
        std::iter::successors(Some(path), |&path| self.path(path).parent)
    }

    /// The first class of `path`.
    pub fn root(&self, path: PathId) -> ClassId {
        self.path(self.outwards(path).last().unwrap_or(path)).class
    }

    /// The names along `path`, joined by `;`.
    pub fn path_text(&self, path: PathId) -> String {
        let name = |path| name_in_path(&self.class(self.path(path).class).name);
        let mut names: Vec<String> = self.outwards(path).map(name).collect();
        names.reverse();
        names.join(";")
    }

    /// The name and the kinds of `key`.
    pub fn key(&self, key: KeyId) -> &Key {
        &self.keys[key.0 as usize]
    }

    /// Every key, with its id.
    pub fn keys(&self) -> impl Iterator<Item = (KeyId, &Key)> {
        (0..).map(KeyId).zip(&self.keys)
    }

    /// The key whose column is called `name`, once it has been seen.
    pub fn find_key(&self, name: &str) -> Option<KeyId> {
        self.key_ids.get(name.as_bytes()).copied()
    }

    /// Whether a label called `name` has been seen.
    pub fn has_label(&self, name: &str) -> bool {
        self.key_of_kind(name.as_bytes(), true).is_some()
    }

    /// The key that is written as `name`, once it has been seen with that kind of value.
    pub(crate) fn key_of_kind(&self, name: &[u8], is_label: bool) -> Option<KeyId> {
        let has_kind = |key: &Key| if is_label { key.is_label } else { key.is_quantity };
        self.key_ids.get(name).copied().filter(|&id| has_kind(self.key(id)))
    }

    /// The key `wait_ns`, once it has been seen.
    pub fn wait_key(&self) -> Option<KeyId> {
        self.wait_key
    }

    /// Whether some thinned run leaves the label called `name` out of its totals.
    pub fn is_kept_only(&self, name: &str) -> bool {
        self.label_rules.is_kept_only(name)
    }

    /// Whether the transactions of `class` stay open by design.
    #[inline]
    pub fn is_lasting(&self, class: ClassId) -> bool {
        self.lasting[class.0 as usize]
    }

    /// Whether the root of `path` is a request that may have its RPC in another of the logs.
    pub fn has_joinable_root(&self, path: PathId) -> bool {
        !self.joinable.is_empty() && self.joinable.contains(&self.root(path))
    }

    /// The name of `host`.
    pub fn host(&self, host: HostId) -> &str {
        self.hosts.get(host.0)
    }

    pub(crate) fn intern_class(&mut self, application: Text<'_>, name: Text<'_>) -> ClassId {
        let key = (application.unescape().into_owned(), name.unescape().into_owned());
        *self.class_ids.entry(key).or_insert_with(|| {
            self.latest_paths.push(None);
            let class = Class { application: decode(application), name: decode(name) };
            self.lasting.push(KNOWN_LASTING.contains(&class.name.as_str()));
            self.classes.push(class);
            ClassId(self.classes.len() as u32 - 1)
        })
    }

    pub(crate) fn intern_host(&mut self, host: Text<'_>) -> HostId {
        HostId(self.hosts.intern(host))
    }

    /// The path of a `class` with `depth` ancestors, the nearest of which has the path `parent`.
    #[inline]
    pub(crate) fn intern_path(
        &mut self,
        parent: Option<PathId>,
        depth: usize,
        class: ClassId,
    ) -> PathId {
        match self.latest_paths[class.0 as usize] {
            Some((latest, path)) if latest == parent && depth < DEPTH => path,
            _ => {
                let path = self.find_path(parent, depth, class);
                self.latest_paths[class.0 as usize] = Some((parent, path));
                path
            }
        }
    }

    fn find_path(&mut self, parent: Option<PathId>, depth: usize, class: ClassId) -> PathId {
        let mut path = Path { parent, class };
        if depth >= DEPTH {
            self.too_deep = true;
            match parent {
                Some(deeper) if depth > DEPTH => return deeper,
                _ => path.class = self.stand_in(b"(deeper)"),
            }
        }
        if self.paths.len() >= PATHS && !self.path_ids.contains_key(&path) {
            self.too_many_paths = true;
            path = Path { parent: None, class: self.stand_in(b"(other paths)") };
        }
        *self.path_ids.entry(path).or_insert_with(|| {
            self.paths.push(path);
            PathId(self.paths.len() as u32 - 1)
        })
    }

    fn stand_in(&mut self, name: &[u8]) -> ClassId {
        self.intern_class(Text::default(), Text::from_escaped(name))
    }

    /// `None` past [`KEYS`].
    #[inline]
    pub(crate) fn intern_key(&mut self, key: &[u8], is_label: bool) -> Option<KeyId> {
        let id = self.key_ids.get(key).copied().or_else(|| self.add_key(key))?;
        let key = &mut self.keys[id.0 as usize];
        key.is_label |= is_label;
        key.is_quantity |= !is_label;
        Some(id)
    }

    /// Another writer's key may name one of our columns, so it too goes through `push_key`.
    #[cold]
    fn add_key(&mut self, key: &[u8]) -> Option<KeyId> {
        let mut name = Vec::new();
        push_key(key, &mut name);
        if let Some(&known) = self.key_ids.get(&name) {
            return Some(known);
        }
        let id = (self.keys.len() < KEYS).then_some(KeyId(self.keys.len() as u32))?;
        let text = String::from_utf8_lossy(&name).into_owned();
        if text == "wait_ns" {
            self.wait_key = Some(id);
        }
        self.keys.push(Key { name: text, is_label: false, is_quantity: false });
        self.key_ids.insert(name, id);
        Some(id)
    }
}
