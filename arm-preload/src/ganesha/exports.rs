//! The label `export`, from the context that Ganesha keeps for each worker's request.
//!
//! That structure differs between versions. So its layout is not assumed but found, by reads that
//! cannot fault: an export's address comes first, and then the same two names that the export has.
//! Nothing of the server's is called or changed.

use std::cell::Cell;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{self, with_exposed_provenance};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use arm_core::raw::{self, Attribute};

use crate::os::peek;

/// How far into a context and an export the search goes.
const SEARCHED_WORDS: usize = 96;

/// A name's text follows its count of references, and in later versions a tag.
const TEXT_OFFSETS: [usize; 3] = [8, 12, 16];

/// The layout shows only in a request that is about an export. Past this many, tries are rarer.
const EAGER_TRIES: u32 = 256;

#[derive(Clone, Copy)]
struct Layout {
    /// Which of a context's words is the export. Its path comes next.
    export_word: usize,
    text_offset: usize,
}

static LAYOUT: OnceLock<Layout> = OnceLock::new();
static TRIES: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// Where the server keeps the address of this thread's context. NULL if it has no such place.
    static PLACE: Cell<Option<*const *const usize>> = const { Cell::new(None) };
    /// The name that this thread's request was last labelled with.
    static NOTED: Cell<usize> = const { Cell::new(0) };
}

#[inline]
fn context() -> Option<*const usize> {
    // SAFETY: the name ends with NUL. For a thread's variable, it gives this thread's.
    let find =
        || unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"op_ctx".as_ptr()) }.cast_const().cast();
    let place = PLACE.get().unwrap_or_else(find);
    PLACE.set(Some(place));
    // SAFETY: it is NULL, or a pointer's address for as long as the thread lives.
    unsafe { place.as_ref() }.copied().filter(|context| !context.is_null())
}

#[cold]
fn find_layout(context: usize) -> Option<Layout> {
    let tries = TRIES.fetch_add(1, Relaxed);
    if tries >= EAGER_TRIES && !tries.is_multiple_of(EAGER_TRIES) {
        return None;
    }
    let is_export = |words: &[usize]| {
        !words.contains(&0)
            && peek::words(words[0], SEARCHED_WORDS).windows(2).any(|names| names == &words[1..])
    };
    let words = peek::words(context, SEARCHED_WORDS);
    let layout = words.windows(3).enumerate().find_map(|(export_word, words)| {
        // A tag may look like a slash, but not like a longer path.
        let is_path = |at: usize| peek::text(at).is_some_and(|it| it.starts_with('/') && it != "/");
        let has_path =
            |&offset: &usize| words[1..].iter().any(|it| is_path(it.wrapping_add(offset)));
        let text_offset = is_export(words).then(|| TEXT_OFFSETS.into_iter().find(has_path))??;
        Some(Layout { export_word, text_offset })
    })?;
    Some(*LAYOUT.get_or_init(|| layout))
}

/// The address of the path's text, if this thread's request is in an export now.
#[inline]
fn name() -> Option<usize> {
    let context = context()?;
    let layout = LAYOUT.get().copied().or_else(|| find_layout(context.addr()))?;
    // SAFETY: the context is this thread's, and the search has found these two words in one.
    let [export, name] = unsafe { ptr::read(context.add(layout.export_word).cast::<[usize; 2]>()) };
    (export != 0 && name != 0).then_some(name + layout.text_offset)
}

fn with_text<T>(name: usize, look: impl FnOnce(&[u8]) -> T) -> T {
    // SAFETY: the context holds a reference to the name, and only this thread can let go of it.
    look(unsafe { CStr::from_ptr(with_exposed_provenance(name)) }.to_bytes())
}

pub(super) fn with_path<T>(look: impl FnOnce(&Path) -> T) -> Option<T> {
    Some(with_text(name()?, |text| look(Path::new(OsStr::from_bytes(text)))))
}

/// This thread has begun another request.
#[inline]
pub(super) fn restart() {
    NOTED.set(0);
}

/// Labels this thread's request with the export that it is in now.
#[inline]
pub(crate) fn note() {
    if let Some(request) = super::request()
        && let Some(name) = name().filter(|&name| NOTED.replace(name) != name)
    {
        with_text(name, |path| raw::attach(request, Attribute::Label(b"export", path)));
    }
}
