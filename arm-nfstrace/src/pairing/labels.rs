//! The labels that come from the kernel's structures, and how they pass up a tree.

use std::rc::Rc;

use arm_log::packed::Word;

use super::facts::{push_label, push_shown};
use super::ledger::{Id, Ledger};

/// A path. Many transactions share one.
pub type Text = Rc<[u8]>;

pub(super) const FILE_KEY: &[u8] = b"file";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Source {
    #[default]
    None,
    Own,
    Descendant,
    /// Its descendants disagree, as under `sync`.
    Mixed,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Label<T> {
    value: Option<T>,
    source: Source,
    is_unwritten: bool,
}

impl<T: Clone + PartialEq> Label<T> {
    fn put(&mut self, value: &T, source: Source) {
        self.is_unwritten |= self.value.as_ref() != Some(value);
        (self.value, self.source) = (Some(value.clone()), source);
    }

    pub(super) fn set(&mut self, value: &T) {
        self.put(value, Source::Own);
    }

    pub(super) fn set_once(&mut self, value: &T) {
        if self.value.is_none() {
            self.set(value);
        }
    }

    fn take_unwritten(&mut self) -> Option<&T> {
        self.value.as_ref().filter(|_| std::mem::take(&mut self.is_unwritten))
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Labels {
    pub(super) user: Label<u32>,
    pub(super) mount: Label<Text>,
    pub(super) export: Label<Text>,
    pub(super) file: Label<Text>,
    pub(super) truncation: Label<()>,
}

impl Labels {
    /// Appends those that no earlier record of the transaction has.
    pub(super) fn push_unwritten(&mut self, attrs: &mut Vec<Word>) {
        push_shown(b"user", self.user.take_unwritten(), attrs);
        let Self { mount, export, file, .. } = self;
        for (key, label) in [(&b"mount"[..], mount), (b"export", export), (FILE_KEY, file)] {
            label.take_unwritten().inspect(|text| push_label(key, text, attrs));
        }
        self.truncation.take_unwritten().inspect(|()| push_label(b"action", b"truncate", attrs));
    }
}

/// What a call has when its descendants have different values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Several {
    Neither,
    /// A path is looked up folder by folder, so the last name is the call's own.
    Last,
}

/// Where a label arises on the client: a transaction, if it is selected, and the call around it.
#[derive(Clone, Copy, Default)]
pub(super) struct Spot {
    pub(super) own: Option<Id>,
    pub(super) around: Option<Id>,
}

impl Spot {
    /// Labels the transaction, and the calls around it up to one that has this label of its own.
    pub(super) fn label<T: Clone + PartialEq>(
        self,
        pick: fn(&mut Labels) -> &mut Label<T>,
        value: &T,
        several: Several,
        ledger: &mut Ledger,
    ) {
        ledger.amend(self.own, |facts| pick(&mut facts.labels).set(value));
        let mut id = self.around;
        while let Some(call) = ledger.get(id) {
            let label = pick(&mut call.facts.labels);
            match label.source {
                Source::Own => return,
                Source::Mixed => {}
                Source::Descendant
                    if several == Several::Neither && label.value.as_ref() != Some(value) =>
                {
                    (label.value, label.source) = (None, Source::Mixed);
                }
                Source::None | Source::Descendant => label.put(value, Source::Descendant),
            }
            id = call.parent;
        }
    }
}
