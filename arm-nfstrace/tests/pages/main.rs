//! The page decoder, on pages that Debian's kernels wrote and on pages made here.

mod merging;
mod samples;

use arm_nfstrace::pages::PageLayout;

/// Both kernels lay out a page alike.
fn layout() -> PageLayout {
    PageLayout::parse(include_str!("samples/header_page.txt")).unwrap()
}
