//! Six of Samba's own functions, which show what the wire does not: plaintext, users, shares' names,
//! and which request a pool thread serves. No structure of Samba's is read, and each function is
//! called from another library than its own, so no linker can bind it past us.
//!
//! They are no stable API. So each hook passes on all six argument registers, and looks at them
//! only as far as [`super::trust`] allows.

use std::ffi::CStr;
use std::ptr::with_exposed_provenance;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use libc::iovec;

use super::aside;
use super::memory::Memory;
use super::trust::{DECRYPT, ENCRYPT, JOBS, SHARES, USERS};
use crate::os::peek;
use crate::samba::{jobs, tracker};
use crate::{disk, server};

/// Keeps this library out of the scripts and helpers that smbd runs, where it could only complain.
pub(super) fn leave_preload_list() {
    let Ok(list) = std::env::var("LD_PRELOAD") else { return };
    let is_other = |path: &&str| !path.is_empty() && !path.ends_with("libarm_preload.so");
    let others = list.split([' ', ':']).filter(is_other).collect::<Vec<_>>().join(":");
    // SAFETY: this runs before `main`, and before our own thread starts.
    unsafe { std::env::set_var("LD_PRELOAD", others) };
}

/// Whether these can be an encryption header and the plaintext after it.
fn are_buffers(list: usize, count: usize) -> bool {
    let words = 2 * usize::from(count as u16);
    let found = peek::words(list, words);
    let is_readable = |&[base, length]: &[usize; 2]| {
        let ends = [base, base.wrapping_add(length).wrapping_sub(1)];
        length == 0 || (length < 1 << 24 && ends.iter().all(|&it| peek::bytes::<1>(it).is_some()))
    };
    (count as u32 <= u16::MAX.into() && found.len() == words)
        && matches!(found[..], [header, 52, _, ..] if peek::bytes(header) == Some(*b"\xfdSMB"))
        && found.as_chunks().0.iter().all(is_readable)
}

/// # Safety
/// The argument is a string.
unsafe fn string<'a>(address: usize) -> &'a CStr {
    // SAFETY: the caller's contract above.
    unsafe { CStr::from_ptr(with_exposed_provenance(address)) }
}

/// The encryption header, and the plaintext in the buffers after it.
fn buffers<'a>(list: usize, count: usize) -> Option<(&'a iovec, &'a [iovec])> {
    let count = usize::try_from(count as i32).ok().filter(|_| list != 0)?;
    // SAFETY: where they are trusted, these arguments are a list of buffers and its length.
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

type Job = extern "C-unwind" fn(usize, usize, usize, usize, usize, usize) -> usize;

#[unsafe(link_section = ".text.hot")]
extern "C-unwind" fn trampoline<const SLOT: usize>(
    data: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> usize {
    // SAFETY: `trampoline_for` stored a job function before it gave this one out.
    let job: Job = unsafe { std::mem::transmute(JOB_FUNCTIONS[SLOT].load(Relaxed)) };
    let outer = disk::set_owner(aside(|| jobs::started(data)).flatten());
    let result = job(data, b, c, d, e, f);
    disk::set_owner(outer);
    result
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
        if succeeded(status) && DECRYPT.holds(|| are_buffers(list, count)) {
            aside(|| show_plaintext(list, count, |bytes, pieces| tracker().decrypted(bytes, pieces)));
        }
        status
    };
    fn smb2_signing_encrypt_pdu(key: usize, list: usize, count: usize, d: usize, e: usize, f: usize) -> usize, real => {
        if !ENCRYPT.holds(|| are_buffers(list, count)) {
            return real(key, list, count, d, e, f);
        }
        aside(|| show_plaintext(list, count, |bytes, pieces| tracker().encrypting(bytes, pieces)));
        let status = real(key, list, count, d, e, f);
        if let Some((header, _)) = buffers(list, count).filter(|_| succeeded(status)) {
            let memory = Memory::One(header.iov_base, header.iov_len);
            aside(|| memory.show(header.iov_len, |pieces| tracker().encrypted(pieces)));
        }
        status
    };
    #[unsafe(link_section = ".text.hot")]
    fn set_current_user_info(smb_name: usize, unix_name: usize, domain: usize, d: usize, e: usize, f: usize) -> usize, real => {
        let are_names = || [smb_name, unix_name, domain].iter().all(|&it| it == 0 || peek::text(it).is_some());
        if unix_name != 0 && USERS.holds(are_names) {
            // SAFETY: where it is trusted, this is a string.
            aside(|| tracker().user_is(unsafe { string(unix_name) }.to_bytes()));
        }
        real(smb_name, unix_name, domain, d, e, f)
    };
    fn lp_servicename(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize, real => {
        let name = real(a, b, c, d, e, f);
        if name != 0 && crate::metadata::is_timing() && SHARES.holds(|| peek::text(name).is_some()) {
            // SAFETY: where it is trusted, this is a string.
            aside(|| tracker().share_named(&unsafe { string(name) }.to_string_lossy()));
        }
        name
    };
    #[unsafe(link_section = ".text.hot")]
    fn pthreadpool_tevent_job_send(a: usize, b: usize, c: usize, job: usize, data: usize, f: usize) -> usize, real => {
        let is_job = || [a, b, c, job, data].map(peek::is_in_a_library) == [false, false, false, true, false];
        let queue = || Some((tracker().job_queued(data)?, trampoline_for(job)?));
        let queued = JOBS.holds(is_job).then(|| aside(queue)).flatten().flatten();
        let waiter = real(a, b, c, queued.map_or(job, |queued| queued.1), data, f);
        queued.and_then(|(owner, _)| aside(|| jobs::awaited(waiter, owner)));
        waiter
    };
    #[unsafe(link_section = ".text.hot")]
    fn pthreadpool_tevent_job_recv(waiter: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize, real => {
        server::active().and_then(|_| aside(|| jobs::collected(waiter)));
        real(waiter, b, c, d, e, f)
    };
}
