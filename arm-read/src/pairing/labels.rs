//! Sets of labels, each made once from its text and shared from then on.

use std::sync::Arc;

use arm_log::{Attrs, Text, Value};
use rustc_hash::FxHashMap;

use crate::catalog::{Catalog, decode};
use crate::stream::Labels;

/// Past either, all are forgotten: a label such as a request id has no end of values.
const SETS: usize = 32_768;
const TEXT_BYTES: usize = 4 << 20;

#[derive(Debug, Default)]
pub(super) struct LabelSets {
    written: FxHashMap<Box<[u8]>, Labels>,
    text_bytes: usize,
    /// By the ids of the outer and the inner set.
    joined: FxHashMap<(u64, u64), Labels>,
}

impl LabelSets {
    /// The labels among `attrs`, but for those that a later quantity overrides.
    pub(super) fn written(&mut self, attrs: Attrs<'_>, catalog: &mut Catalog) -> Labels {
        if let Some(known) = self.written.get(attrs.text()) {
            return known.clone();
        }
        let mut labels = Vec::new();
        for (key, value) in attrs {
            match (catalog.intern_key(key, matches!(value, Value::Label(_))), value) {
                (Some(key), Value::Label(label)) => labels.push((key, shared_text(label))),
                (Some(key), Value::Quantity(_)) => labels.retain(|label| label.0 != key),
                (None, _) => {}
            }
        }
        labels.reverse();
        let labels = Labels::new(labels);
        self.make_room(attrs.text().len());
        self.written.insert(attrs.text().into(), labels.clone());
        labels
    }

    /// `outer`, overridden by `inner`.
    #[inline]
    pub(super) fn joined(&mut self, outer: &Labels, inner: Labels) -> Labels {
        match (outer.id(), inner.id()) {
            (0, _) => inner,
            (_, 0) => outer.clone(),
            ids => self.joined.get(&ids).cloned().unwrap_or_else(|| {
                let labels = Labels::new([inner.as_slice(), outer.as_slice()].concat());
                self.make_room(labels.as_slice().iter().map(|label| 16 + label.1.len()).sum());
                self.joined.insert(ids, labels.clone());
                labels
            }),
        }
    }

    fn make_room(&mut self, bytes: usize) {
        if self.written.len() + self.joined.len() >= SETS || self.text_bytes >= TEXT_BYTES {
            self.written.clear();
            self.joined.clear();
            self.text_bytes = 0;
        }
        self.text_bytes += bytes;
    }
}

fn shared_text(label: Text<'_>) -> Arc<str> {
    match str::from_utf8(label.escaped()) {
        Ok(plain) if !plain.contains('\\') => plain.into(),
        _ => decode(label).into(),
    }
}
