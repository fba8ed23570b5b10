//! Text that grows, and lends the room after its end without clearing it first.

use arm_log::room::Room;

/// Lines on their way to the log. A `Vec` would have to zero the room for each line before the line
/// could be stored in it a word at a time.
#[derive(Default)]
pub(super) struct LineBuffer {
    /// Those past `length` mean nothing.
    bytes: Vec<u8>,
    length: usize,
    /// For what only a `Vec` can take.
    spare: Vec<u8>,
}

impl LineBuffer {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.length
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    /// Appends as much of `N` bytes as `put` says that it has filled.
    #[inline(always)]
    pub(super) fn put<const N: usize>(
        &mut self,
        put: impl FnOnce(&mut [u8; N]) -> Option<usize>,
    ) -> Option<()> {
        self.length += put(self.room(N).first_chunk_mut()?)?;
        Some(())
    }

    #[inline]
    pub(super) fn extend(&mut self, text: &[u8]) {
        self.room(text.len()).copy_from_slice(text);
        self.length += text.len();
    }

    /// Appends what `write` appends to an empty `Vec`.
    #[inline(never)]
    pub(super) fn write(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let mut spare = std::mem::take(&mut self.spare);
        spare.clear();
        write(&mut spare);
        self.extend(&spare);
        self.spare = spare;
    }

    pub(super) fn truncate(&mut self, length: usize) {
        self.length = length.min(self.length);
    }

    /// Empties it, and frees its memory if that is more than `most_bytes`.
    pub(super) fn clear(&mut self, most_bytes: usize) {
        self.length = 0;
        if self.bytes.len() > most_bytes {
            *self = Self::default();
        }
    }

    #[inline(always)]
    fn room(&mut self, more: usize) -> &mut [u8] {
        if self.length + more > self.bytes.len() {
            self.grow(more);
        }
        &mut self.bytes[self.length..][..more]
    }

    #[cold]
    fn grow(&mut self, more: usize) {
        let length = (self.length + more).next_multiple_of(4096);
        let added = length - self.bytes.len();
        self.bytes.room(added).resize(length, 0);
    }
}
