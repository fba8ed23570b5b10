//! The beginning of recording, and what happens at a fork, at a thread's end and at exit.

use std::cell::Cell;
use std::io;
use std::mem::ManuallyDrop;
use std::path::{self, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

use arm_log::text;
use libc::c_void;

use crate::os::process;
use crate::os::thread::{self, ExitHook, KeepErrno, Undisturbed};
use crate::shared::clock::Counter;
use crate::shared::doorbell::Request;
use crate::shared::lane::Lane;
use crate::shared::registry::{self, Locked};
use crate::shared::run::{Run, Setup};
use crate::shared::settings::Settings;
use crate::shared::trouble::{Trouble, warn_once};
use crate::writer;

/// The longest that a fork waits for the forking thread's records to be written.
const FORK_WAIT: Duration = Duration::from_millis(100);

static BEGUN: AtomicBool = AtomicBool::new(false);

pub(crate) fn has_begun() -> bool {
    BEGUN.load(Acquire)
}

/// Begins recording. Returns false, and does not ask for the settings, if it had begun before.
pub(crate) fn begin(settings: impl FnOnce() -> Settings) -> bool {
    if has_begun() {
        return false;
    }
    let _undisturbed = Undisturbed::new();
    // Both take locks of the C library, so they come before ours.
    process::pin_library();
    watch_forks();
    // A static link takes only what is referred to.
    std::hint::black_box((&AT_LOAD, &AT_UNLOAD));

    static CHOSEN: OnceLock<Settings> = OnceLock::new();
    let locked = registry::lock();
    let is_first = CHOSEN.get().is_none();
    let settings = CHOSEN.get_or_init(settings).clone();
    drop(locked);
    // The loader's lock also comes before ours. Threads that race here load the same library.
    let settings = settings.with_module_loaded();

    let _locked = registry::lock();
    if has_begun() {
        return is_first;
    }
    if (settings.log.is_some() || settings.make_module().is_some()) && !process::is_privileged() {
        match set_up(settings) {
            Ok(setup) => begin_run(setup, None),
            Err(error) => warn_once(Trouble::Setup, format_args!("cannot record: {error}")),
        }
    }
    BEGUN.store(true, Release);
    is_first
}

fn set_up(mut settings: Settings) -> io::Result<&'static Setup> {
    let absolute = |path: Option<PathBuf>| path.map(path::absolute).transpose();
    settings.log = absolute(settings.log)?;
    settings.spool = absolute(settings.spool)?;
    let (host, mut escaped_host, mut escaped_program) = (process::host_name(), vec![], vec![]);
    text::escape(&host, &mut escaped_host);
    text::escape(&process::program_name(), &mut escaped_program);
    let (counter, root) = (Counter::detect(), process::root());
    let thread_exit = ExitHook::new(at_thread_exit)?;
    let setup = Setup { settings, counter, thread_exit, host, escaped_host, escaped_program, root };
    Ok(Box::leak(Box::new(setup)))
}

/// The writer starts at once, also in a child: one started at the first record would keep the
/// identity of whichever client that thread was serving.
fn begin_run(setup: &'static Setup, parent: Option<&Run>) {
    let run = match Run::new(setup, parent) {
        Ok(run) => &*Box::leak(Box::new(run)),
        Err(error) => return warn_once(Trouble::Setup, format_args!("cannot record: {error}")),
    };
    if parent.is_none() && setup.settings.log.is_some() {
        writer::file::open_log(run);
    }
    setup.thread_exit.arm();
    Run::set_current(Some(run));
    ensure_writer(run);
}

/// Starts the writer unless it is running, and returns whether it now is.
pub(crate) fn ensure_writer(run: &Run) -> bool {
    if run.has_writer.load(Relaxed) || run.has_writer.swap(true, Relaxed) {
        return true;
    }
    let started = thread::spawn(writer::work::main);
    if let Err(error) = &started {
        warn_once(Trouble::Setup, format_args!("cannot start the writer thread: {error}"));
        run.has_writer.store(false, Relaxed);
    }
    run.store.set_failing(started.is_err());
    started.is_ok()
}

pub(crate) fn flush() -> bool {
    let _errno = KeepErrno::new();
    Run::current().filter(|run| run.has_recorded()).is_none_or(|run| {
        run.is_this_process() && ensure_writer(run) && run.doorbell.request(Request::Flush, None)
    })
}

/// Fork handlers that are registered first run closest to the fork. So the host's own can call us,
/// and can wait for a thread that does.
#[used]
#[unsafe(link_section = ".init_array.00101")]
static AT_LOAD: extern "C" fn() = watch_forks;

extern "C" fn watch_forks() {
    // Threads that race here register the handlers twice, which they allow for; a `Once` could be
    // inherited half done.
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if !WATCHING.load(Acquire) {
        let _errno = KeepErrno::new();
        // Ours allocate, so the allocator's must be closer still. It registers them at first use.
        drop(std::hint::black_box(Box::new(0u8)));
        // SAFETY: the handlers are fit to run at any fork, and unloading removes them.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(in_child)) };
        WATCHING.store(true, Release);
    }
}

/// What the forking thread holds from before the fork until after it.
struct Forking {
    registry: Option<Locked>,
    lane: Option<&'static Lane>,
    /// The fork is made by a signal handler that has interrupted one of our calls.
    in_call: bool,
}

thread_local!(static FORKING: Cell<Option<ManuallyDrop<Forking>>> = const { Cell::new(None) });

extern "C" fn before_fork() {
    let forking = FORKING.take().unwrap_or_else(|| {
        // A parent that is becoming a daemon leaves by `_exit`, which would lose its records.
        if let (Some(run), Some(lane)) = (Run::current(), Lane::own())
            && !lane.ring.is_written()
            && !run.doorbell.is_slow()
            && !run.store.is_failing()
        {
            run.doorbell.request(Request::Drain, Some(FORK_WAIT));
        }
        let in_call = Lane::own().is_some_and(Lane::is_busy);
        let registry = Some(registry::lock());
        // Handlers from before we were loaded may call us in the child before ours has run.
        ManuallyDrop::new(Forking { registry, lane: Lane::set_aside(), in_call })
    });
    FORKING.set(Some(forking));
}

/// Frees the registry if this thread holds it for a fork, so that a fork handler from before we
/// were loaded can define classes.
pub(crate) fn release_fork_lock() {
    if let Some(mut forking) = FORKING.take() {
        let registry = forking.registry.take();
        FORKING.set(Some(forking));
        drop(registry);
    }
}

extern "C" fn after_fork() {
    let _errno_of_fork = KeepErrno::new();
    if let Some(forking) = FORKING.take().map(ManuallyDrop::into_inner) {
        Lane::take_back(forking.lane);
    }
}

extern "C" fn in_child() {
    let Some(forking) = FORKING.take().map(ManuallyDrop::into_inner) else { return };
    if let Some(parent) = Run::current() {
        Run::set_current(None);
        abandon(parent, &forking);
        begin_run(parent.setup, Some(parent));
        if let Some(run) = Run::current() {
            (0..parent.lost_in_child.load(Relaxed)).for_each(|_| run.count_lost());
        }
    }
    Lane::take_back(None);
}

/// Lets go of the parent's buffers. If the fork was made by a signal handler, the call that it
/// interrupted will go on writing to them, so that must stay possible and reach nobody.
fn abandon(parent: &Run, forking: &Forking) {
    if let Some(spool) = parent.spool() {
        spool.detach();
    }
    if parent.lanes.is_in_file() {
        parent.lanes.detach(forking.lane.is_some());
    }
    if !forking.in_call {
        // SAFETY: the run is no longer current, is never dropped, and no call on it is under way.
        unsafe { parent.store.words.unmap() };
    } else if parent.store.words.is_in_file() {
        parent.store.words.detach(true);
    }
}

extern "C" fn at_thread_exit(_: *mut c_void) {
    Lane::leave();
    if let Some(run) = Run::current().filter(|run| run.pid == thread::id()) {
        // After `pthread_exit` in `main`, the writer must not be what keeps the process alive.
        run.main_thread_ended.store(true, SeqCst);
        run.doorbell.hurry();
    }
}

/// Runs after the host's `atexit` handlers, so that what they record is written.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_UNLOAD: extern "C" fn() = at_unload;

extern "C" fn at_unload() {
    unsafe extern "C" {
        fn __cxa_atexit(call: extern "C" fn(*mut c_void), _: *mut c_void, _: *mut c_void) -> i32;
    }
    let null = std::ptr::null_mut();
    // glibc runs a handler that is added now after every other library's destructors too.
    // SAFETY: with a current run the library is pinned, so the handler stays loaded.
    let later = || cfg!(target_env = "gnu") && unsafe { __cxa_atexit(at_exit, null, null) } == 0;
    if Run::current().is_some() && !later() {
        at_exit(null);
    }
}

extern "C" fn at_exit(_: *mut c_void) {
    let Some(run) = Run::current().filter(|run| run.is_this_process() && run.has_recorded()) else {
        return;
    };
    // A log that is failing has had its warning.
    if !run.exiting.swap(true, SeqCst) && !flush() && !run.store.is_failing() {
        warn_once(Trouble::Exit, format_args!("exiting with records that could not be written"));
    }
}
