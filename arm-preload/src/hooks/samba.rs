//! Six of Samba's own functions, which show what the wire does not: plaintext, users, and which
//! request a file call serves. No structure of Samba's is read.
//!
//! They are no stable API. So each hook passes on all six argument registers, and looks at them
//! only in the versions whose signatures are known.

use std::ffi::{CStr, c_char};
use std::ops::RangeInclusive;
use std::ptr::with_exposed_provenance;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use arm_core::raw;
use libc::iovec;

use super::aside;
use super::memory::Memory;
use crate::samba::{Tracker, jobs, tracker};
use crate::{disk, server};

/// Up to 4.14 the two functions for encryption had another argument.
const KNOWN_VERSIONS: RangeInclusive<(u32, u32)> = (4, 15)..=(4, 25);

static IS_KNOWN: AtomicBool = AtomicBool::new(false);

/// Keeps this library out of the scripts and helpers that smbd runs, where it could only complain.
pub(super) fn leave_preload_list() {
    let Ok(list) = std::env::var("LD_PRELOAD") else { return };
    let is_other = |path: &&str| !path.is_empty() && !path.ends_with("libarm_preload.so");
    let others = list.split([' ', ':']).filter(is_other).collect::<Vec<_>>().join(":");
    // SAFETY: this runs before `main`, and before our own thread starts.
    unsafe { std::env::set_var("LD_PRELOAD", others) };
}

pub(super) fn check_version() {
    // SAFETY: the name ends with NUL.
    let function = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"samba_version_string".as_ptr()) };
    // SAFETY: it is NULL, or a function that takes nothing and gives a constant string.
    let function: Option<extern "C" fn() -> *const c_char> =
        unsafe { std::mem::transmute(function) };
    // SAFETY: as above.
    let version =
        function.map_or(c"?", |function| unsafe { CStr::from_ptr(function()) }).to_string_lossy();
    let mut numbers = version.split('.').map_while(|number| number.parse().ok());
    if numbers.next().zip(numbers.next()).is_some_and(|found| KNOWN_VERSIONS.contains(&found)) {
        IS_KNOWN.store(true, Relaxed);
    } else {
        raw::warn(format_args!(
            "Samba version {version:?} is unknown, so only the wire is measured: no users, no disk \
             calls, and encrypted requests count as lost"
        ));
    }
}

fn if_known<T>(ours: impl FnOnce(&Tracker) -> T) -> Option<T> {
    (IS_KNOWN.load(Relaxed) && server::active().is_some()).then(|| aside(|| ours(tracker())))?
}

/// The encryption header, and the plaintext in the buffers after it.
fn buffers<'a>(list: usize, count: usize) -> Option<(&'a iovec, &'a [iovec])> {
    let count = usize::try_from(count as i32).ok().filter(|_| list != 0)?;
    // SAFETY: in the known versions, these arguments are a list of buffers and its length.
    unsafe { std::slice::from_raw_parts(with_exposed_provenance(list), count) }.split_first()
}

fn show_plaintext(list: usize, count: usize, look: impl FnOnce(usize, server::Pieces<'_, '_>)) {
    if let Some((_, plaintext)) = buffers(list, count) {
        let bytes = plaintext.iter().map(|buffer| buffer.iov_len).sum();
        Memory::Many(plaintext.as_ptr(), plaintext.len()).show(bytes, |pieces| look(bytes, pieces));
    }
}

/// The result of most of these functions is 32 bits, and 0 for success.
fn succeeded(status: usize) -> bool {
    status as u32 == 0
}

/// Each job function has a trampoline of its own, so that no mistake of ours can run the wrong one.
static JOB_FUNCTIONS: [AtomicUsize; 8] = [const { AtomicUsize::new(0) }; 8];

type Job = extern "C-unwind" fn(usize);

#[unsafe(link_section = ".text.hot")]
extern "C-unwind" fn trampoline<const SLOT: usize>(data: usize) {
    // SAFETY: `trampoline_for` stored a job function before it gave this one out.
    let job: Job = unsafe { std::mem::transmute(JOB_FUNCTIONS[SLOT].load(Relaxed)) };
    let outer = disk::set_owner(aside(|| jobs::started(data)).flatten());
    job(data);
    disk::set_owner(outer);
}

fn trampoline_for(job: usize) -> Option<usize> {
    let all: [Job; 8] = [
        trampoline::<0>,
        trampoline::<1>,
        trampoline::<2>,
        trampoline::<3>,
        trampoline::<4>,
        trampoline::<5>,
        trampoline::<6>,
        trampoline::<7>,
    ];
    let is_its = |slot: &AtomicUsize| {
        slot.compare_exchange(0, job, Relaxed, Relaxed).err().is_none_or(|held| held == job)
    };
    Some(all[JOB_FUNCTIONS.iter().position(is_its)?] as usize)
}

hooks! {
    fn smb2_signing_decrypt_pdu(key: usize, list: usize, count: usize, d: usize, e: usize, f: usize) -> usize, real => {
        let status = real(key, list, count, d, e, f);
        if succeeded(status) {
            if_known(|samba| show_plaintext(list, count, |bytes, pieces| samba.decrypted(bytes, pieces)));
        }
        status
    };
    fn smb2_signing_encrypt_pdu(key: usize, list: usize, count: usize, d: usize, e: usize, f: usize) -> usize, real => {
        if_known(|samba| show_plaintext(list, count, |bytes, pieces| samba.encrypting(bytes, pieces)));
        let status = real(key, list, count, d, e, f);
        if_known(|samba| {
            let (header, _) = buffers(list, count).filter(|_| succeeded(status))?;
            Memory::One(header.iov_base).show(header.iov_len, |pieces| samba.encrypted(pieces));
            Some(())
        });
        status
    };
    #[unsafe(link_section = ".text.hot")]
    fn smbd_smb2_request_dispatch(request: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize, real => {
        if IS_KNOWN.load(Relaxed) && tracker().is_routine() {
            return real(request, b, c, d, e, f);
        }
        let outer = disk::set_owner(if_known(|samba| samba.dispatching(request)).flatten());
        let status = real(request, b, c, d, e, f);
        disk::set_owner(outer);
        if_known(Tracker::dispatched);
        status
    };
    #[unsafe(link_section = ".text.hot")]
    fn set_current_user_info(smb_name: usize, unix_name: usize, c: usize, d: usize, e: usize, f: usize) -> usize, real => {
        // SAFETY: in the known versions, it is NULL or a string.
        let name = || unsafe { CStr::from_ptr(with_exposed_provenance(unix_name)) };
        if_known(|samba| (unix_name != 0).then(|| samba.user_is(name().to_bytes())));
        real(smb_name, unix_name, c, d, e, f)
    };
    #[unsafe(link_section = ".text.hot")]
    fn pthreadpool_tevent_job_send(a: usize, b: usize, c: usize, job: usize, data: usize, f: usize) -> usize, real => {
        let queued = if_known(|_| Some((jobs::queued(data)?, trampoline_for(job)?))).flatten();
        let waiter = real(a, b, c, queued.map_or(job, |queued| queued.1), data, f);
        queued.and_then(|(owner, _)| aside(|| jobs::awaited(waiter, owner)));
        waiter
    };
    #[unsafe(link_section = ".text.hot")]
    fn pthreadpool_tevent_job_recv(waiter: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize, real => {
        if_known(|_| jobs::collected(waiter));
        real(waiter, b, c, d, e, f)
    };
}
