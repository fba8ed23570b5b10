//! The beginning of recording.

use std::io;
use std::path::{self, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::exit::{AT_UNLOAD, at_thread_exit};
use super::fork::watch_forks;
use super::launch::begin_run;
use crate::os::descriptor::Descriptor;
use crate::os::place::Root;
use crate::os::thread::{ExitHook, KeepErrno, Undisturbed};
use crate::os::{file_id, process, user};
use crate::shared::clock::Counter;
use crate::shared::file_names;
use crate::shared::registry::{self, LabelRules};
use crate::shared::run::Setup;
use crate::shared::settings::{FileNames, ModuleSource, Settings};
use crate::shared::trouble::{Trouble, warn_once};
use crate::writer::c_module::Handlers;

static BEGUN: AtomicBool = AtomicBool::new(false);

pub(crate) fn has_begun() -> bool {
    BEGUN.load(Acquire)
}

/// Runs before the host's own constructors.
#[used]
#[unsafe(link_section = ".init_array.00101")]
static AT_LOAD: extern "C" fn() = at_load;

extern "C" fn at_load() {
    let _errno = KeepErrno::new();
    file_id::inherited();
    user::first_ids();
    // Fork handlers that are registered first run closest to the fork. So the host's own can call
    // us, and can wait for a thread that does.
    watch_forks();
    thread_exit();
}

/// Made early: glibc allocates when a thread first sets any but the first 32 keys, and a thread's
/// first call may come from a signal handler.
fn thread_exit() -> Option<ExitHook> {
    static HOOK: OnceLock<Option<ExitHook>> = OnceLock::new();
    *HOOK.get_or_init(|| ExitHook::new(at_thread_exit))
}

/// Begins recording. Returns false, and does not ask for the settings, if it had begun before.
pub(crate) fn begin(settings: impl FnOnce() -> Settings) -> bool {
    if has_begun() {
        return false;
    }
    let _undisturbed = Undisturbed::new();
    // These take locks of the C library, so they come before ours.
    process::pin_library();
    at_load();
    // A static link takes only what is referred to.
    std::hint::black_box((&AT_LOAD, &AT_UNLOAD));

    static CHOSEN: OnceLock<Settings> = OnceLock::new();
    let locked = registry::lock();
    let is_first = CHOSEN.get().is_none();
    let settings = CHOSEN.get_or_init(settings).clone();
    drop(locked);
    // The loader's lock also comes before ours. Threads that race here load the same library.
    let settings = with_module_loaded(settings);

    let locked = registry::lock();
    if has_begun() {
        return is_first;
    }
    if (settings.log.is_some() || settings.make_module().is_some()) && !process::is_privileged() {
        match set_up(settings, locked.registry.label_rules) {
            Ok(setup) => begin_run(setup, None, None),
            Err(error) => warn_once(Trouble::Setup, format_args!("cannot record: {error}")),
        }
    }
    BEGUN.store(true, Release);
    is_first
}

fn set_up(mut settings: Settings, labels: LabelRules) -> io::Result<&'static Setup> {
    let absolute = |path: Option<PathBuf>| path.map(path::absolute).transpose();
    settings.log = absolute(settings.log)?;
    settings.spool = absolute(settings.spool)?;
    let mut thinning = settings.thinning().map_err(io::Error::other)?;
    let bytes = |keys: &[&'static str]| Vec::from_iter(keys.iter().map(|key| key.as_bytes()));
    if let Some(rules) = &mut thinning {
        rules.kept_only.splice(..0, bytes(labels.kept_only));
    }
    let kept_only = thinning.as_ref().map_or(&[][..], |rules| &rules.kept_only);
    let label_rules = arm_log::label_rules::pack(kept_only, &bytes(labels.caseless));
    let (host, program) = (process::host_name(), process::program_name());
    let (counter, root) = (Counter::detect(), Root::now()?);
    let thread_exit =
        thread_exit().ok_or_else(|| io::Error::other("no thread-local key is left"))?;
    let link = settings.log.as_deref().filter(|log| log.is_symlink());
    let linked_log = link.and_then(|link| link.canonicalize().ok());
    file_names::want(settings.file_names != FileNames::Nowhere);
    let setup = Setup {
        settings,
        counter,
        thread_exit,
        host,
        program,
        thinning,
        label_rules,
        labels,
        linked_log,
        root,
        log: Descriptor::new(),
        stream_log: OnceLock::new(),
    };
    Ok(Box::leak(Box::new(setup)))
}

/// Loads the library that `ARM_MODULE` names. One that fails gives a warning, and no module.
fn with_module_loaded(settings: Settings) -> Settings {
    let Some(ModuleSource::Library(path)) = &settings.module else { return settings };
    match Handlers::load(path) {
        Ok(handlers) => settings.module(move || handlers.open()),
        Err(cause) => {
            warn_once(Trouble::Module, format_args!("ignoring ARM_MODULE={path:?}: {cause:?}"));
            Settings { module: None, ..settings }
        }
    }
}
