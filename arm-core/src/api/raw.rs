//! The recorder's calls, with plain ids and handles, for the libraries built on this crate.
//! Internal: it may change in any release.
//!
//! Nothing here changes `errno`. Calls on transactions take no lock and allocate nothing.

pub use arm_log::limits::STRING_BYTES;
pub use arm_log::packed::CUT_KEY;
pub use arm_log::trace::Header as TraceHeader;

pub use super::outputs::{Pinned, append_to_log};
pub use crate::caller::finished::{Report, report, reserve_link};
pub use crate::caller::open::{attach, attach_short, is_open, join_trace, link, update};
pub use crate::caller::start::{
    Parent, Start, refuse, start, start_quickly, start_short, start_with, start_with_quickly,
};
pub use crate::caller::stop::{
    discard, stop, stop_quickly, stop_short, stop_with, stop_with_quickly,
};
pub use crate::life::declare::{blind_spot, label_rules};
pub use crate::life::define::{
    between_forks, class, class_variant, end, init, is_live, is_plain, is_startable, lasting_class,
};
pub use crate::os::control_file::distrust;
pub use crate::os::memory::map_array;
pub use crate::os::process::{monotonic_ns, unix_ns};
pub use crate::os::reserve::{Allocator, has_headroom};
pub use crate::os::tls::with_spare_words;
pub use crate::shared::board;
pub use crate::shared::buffer::attribute::{Attribute, Pen, Short, ShortKey, ShortRoom};
pub use crate::shared::buffer::handles::Handle;
pub use crate::shared::file_names::{supply_file_names, wants_file_names};
pub use crate::shared::link::LinkParts;
pub use crate::shared::memory::with_memory;
pub use crate::shared::registry::LabelRules;
use crate::shared::run::Run;
use crate::shared::settings::Settings;
pub use crate::shared::trouble::{follow_stderr, warn};
pub use crate::writer::path::expand_log_path;

/// The space that a log and its old files may take, if a process with these variables rotates it.
pub fn rotation_bytes<'a>(variable: impl Fn(&str) -> Option<&'a std::ffi::OsStr>) -> Option<u64> {
    let with = |settings: Settings, name| {
        let changed = variable(name).map(|it| settings.clone().with_variable(name, it)?.checked());
        changed.and_then(Result::ok).unwrap_or(settings)
    };
    let settings = ["ARM_LOG_MAX", "ARM_LOG_KEEP"].into_iter().fold(Settings::default(), with);
    Some(settings.log_max_bytes?.saturating_mul(u64::from(settings.log_keep) + 1))
}

/// Whether transactions go anywhere: to a log or to a module.
pub fn is_recording() -> bool {
    Run::current().is_some()
}
