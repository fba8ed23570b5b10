//! The names of transactions.

use arm_log::thin::Thresholds;
use rustc_hash::FxHashMap;

use crate::event::Procedure;
use crate::probes::Side;

pub(super) const MOST_CLASSES: usize = 4096;
const NAME_BYTES: usize = 96;

/// An index into [`Classes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Class(pub(super) u32);

impl Class {
    const OTHER: Self = Self(0);
    /// An RPC task that has not come as far as a request slot.
    pub(super) const UNSENT: Self = Self(1);
    /// A v4 operation, which the kernel names only at its end.
    pub(super) const SOME_OPERATION: Self = Self(2);
}

#[derive(Debug)]
pub(super) struct Classes {
    /// Each name, and its threshold.
    all: Vec<(Vec<u8>, Option<u64>)>,
    by_name: FxHashMap<Vec<u8>, Class>,
    thresholds: Option<Thresholds>,
    spelling: Vec<u8>,
    /// How often a new name found no room.
    pub(super) refused: u64,
}

impl Classes {
    pub(super) fn new(thresholds: Option<Thresholds>) -> Self {
        let (all, by_name, spelling) = Default::default();
        let mut classes = Self { all, by_name, thresholds, spelling, refused: 0 };
        for name in ["nfs.other", "nfs.unsent", "nfsd.op.unknown"] {
            classes.named(name.as_bytes());
        }
        classes
    }

    pub(super) fn named(&mut self, name: &[u8]) -> Class {
        if let Some(&class) = self.by_name.get(name) {
            return class;
        }
        if self.all.len() == MOST_CLASSES {
            self.refused += 1;
            return Class::OTHER;
        }
        let class = Class(self.all.len() as u32);
        let slow_ns = self.thresholds.as_ref().and_then(|thresholds| thresholds.slow_ns(name));
        self.all.push((name.to_vec(), slow_ns));
        self.by_name.insert(name.to_vec(), class);
        class
    }

    /// `nfs.v3.read` and `nfsd.v3.read`; for other programs `nfsacl.v3.getacl` and
    /// `nfsd.nfsacl.v3.getacl`.
    pub(super) fn of_procedure(&mut self, side: Side, procedure: Procedure<'_>) -> Class {
        let Procedure { program, version, name } = procedure;
        let version = [b'v', char::from_digit(version, 10).map_or(b'_', |digit| digit as u8)];
        let words = [b"nfsd", program.as_bytes(), &version, name.as_bytes()];
        self.spelled(if side == Side::Server && program != "nfsd" { &words } else { &words[1..] })
    }

    /// `nfsd.op.read` for `OP_READ`.
    pub(super) fn of_operation(&mut self, name: &str) -> Class {
        self.spelled(&[b"nfsd", b"op", name.trim_start_matches("OP_").as_bytes()])
    }

    fn spelled(&mut self, words: &[&[u8]]) -> Class {
        let plain = |byte: &u8| match byte.is_ascii_alphanumeric() {
            true => byte.to_ascii_lowercase(),
            false => b'_',
        };
        let mut name = std::mem::take(&mut self.spelling);
        name.clear();
        for word in words {
            name.extend(word.iter().map(plain));
            name.push(b'.');
        }
        let class = self.named(&name[..NAME_BYTES.min(name.len() - 1)]);
        self.spelling = name;
        class
    }

    /// It needs no escaping.
    pub(super) fn name(&self, class: Class) -> &[u8] {
        &self.all[class.0 as usize].0
    }

    /// `read` for `nfsd.op.read`.
    pub(super) fn last_word(&self, class: Class) -> &[u8] {
        self.name(class).rsplit(|&byte| byte == b'.').next().unwrap_or_default()
    }

    pub(super) fn is_slow(&self, class: Class, duration_ns: u64) -> bool {
        self.all[class.0 as usize].1.is_some_and(|slow_ns| duration_ns >= slow_ns)
    }

    pub(super) fn have_thresholds(&self) -> bool {
        self.thresholds.is_some()
    }
}
