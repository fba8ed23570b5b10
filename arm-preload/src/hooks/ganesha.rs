//! The moments at which Ganesha's worker can be asked what its request is about.

use arm_core::raw;

use super::aside;
use crate::ganesha::files::{self, Target};
use crate::ganesha::{self, exports};
use crate::{metadata, server};

/// This thread's request makes a file call.
#[inline]
pub(super) fn touched<'a>(target: impl FnOnce() -> Option<Target<'a>>) {
    if ganesha::is_the_server() {
        metadata::untimed(|| {
            exports::note();
            raw::wants_file_names().then(target).flatten().map(files::note);
        });
    }
}

hooks! {
    // A compound leaves its export before it replies, and may have made no file call.
    fn clear_op_context_export(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize, real => {
        server::active().and_then(|_| aside(exports::note));
        real(a, b, c, d, e, f)
    };
    // The reply may be left for another thread to send, which ends the request.
    fn svc_sendreply(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize, real => {
        server::active().and_then(|_| aside(ganesha::replying));
        real(a, b, c, d, e, f)
    };
}
