//! The functions that this library takes over. Each calls the real one with the caller's own
//! arguments, gives back its result and `errno`, and only looks at what was moved.
//!
//! # Safety
//! Each hook has the contract of the function whose name it bears.

/// Defines hooks. In a body, the name before `=>` is the real function.
///
/// They are `C-unwind` because a thread may be cancelled inside the real call.
macro_rules! hooks {
    ($($(#[$attribute:meta])* fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty, $real:ident => $body:expr;)*) => {
        $(hooks!(@one $(#[$attribute])* $name($($argument: $type),*) -> $result, $real => $body);)*

        pub(super) static HOOKS: &[&$crate::hooks::real::Real] = &[$(&$name::REAL),*];
    };
    (@one $(#[$attribute:meta])* $name:ident($($argument:ident: $type:ty),*) -> $result:ty, $real:ident => $body:expr) => {
        #[allow(non_snake_case)]
        mod $name {
            #[unsafe(link_section = ".data.hot")]
            pub(super) static REAL: $crate::hooks::real::Real =
                $crate::hooks::real::Real::new(concat!(stringify!($name), "\0"));
        }

        #[unsafe(no_mangle)]
        $(#[$attribute])*
        unsafe extern "C-unwind" fn $name($($argument: $type),*) -> $result {
            type Function = unsafe extern "C-unwind" fn($($type),*) -> $result;
            // SAFETY: the real function has this signature.
            let real = || unsafe { std::mem::transmute::<usize, Function>($name::REAL.address()) };
            // SAFETY: a body passes on the caller's arguments, or ones that serve as well.
            let $real = |$($argument: $type),*| unsafe { real()($($argument),*) };
            $body
        }
    };
}

mod connections;
mod control;
mod files;
mod folders;
mod ganesha;
#[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
mod loading;
mod memory;
mod metadata;
mod real;
#[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
mod rebind;
mod samba;
mod streams;
mod trust;

use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::server;

/// The hooks on calls that a back end makes.
static FILE_HOOKS: [&[&real::Real]; 3] = [files::HOOKS, folders::HOOKS, metadata::HOOKS];

/// Runs our own code inside a hook: it leaves `errno` alone, and no panic leaves it.
#[inline]
fn aside<T>(ours: impl FnOnce() -> T) -> Option<T> {
    // SAFETY: the location is valid for as long as the thread lives.
    let errno = unsafe { libc::__errno_location() };
    // SAFETY: as above.
    let saved = unsafe { *errno };
    let result = catch_unwind(AssertUnwindSafe(ours)).map_err(|_| server::give_up());
    // SAFETY: as above.
    unsafe { *errno = saved };
    result.ok()
}

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = at_load;

/// Before `main`, the server still has the user, the folder and the descriptors that it began with.
extern "C" fn at_load() {
    unsafe extern "C" {
        static program_invocation_short_name: *const c_char;
    }
    aside(|| {
        let resolve = |hooks: &[&real::Real]| hooks.iter().for_each(|hook| _ = hook.find());
        // So that no look-up first happens in a signal handler, or in each forked child.
        [connections::HOOKS, streams::HOOKS].into_iter().chain(FILE_HOOKS).for_each(resolve);
        // SAFETY: the C library sets it to a string before any constructor runs.
        let program = unsafe { CStr::from_ptr(program_invocation_short_name) }.to_string_lossy();
        if program == "smbd" {
            // It keeps its own log at descriptor 2, for just such messages.
            arm_core::raw::follow_stderr();
            resolve(samba::HOOKS);
            samba::leave_preload_list();
        }
        server::activate(&program);
        if crate::ganesha::is_the_server() {
            resolve(ganesha::HOOKS);
        } else if server::active().is_some() {
            trust::judge_version();
        }
    });
}

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;

extern "C" fn at_exit() {
    aside(|| server::active().map(|server| server.exiting()));
}
