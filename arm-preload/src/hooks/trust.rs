//! Which of Samba's internal functions have the arguments that we expect.
//!
//! In a version whose source we have read, all do. In a later one, each function's first call is
//! checked, by reads that cannot fault.

use std::ffi::{CStr, c_char};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use arm_core::raw;
use arm_log::samba::{ALLOWED_VERSION, IN_THIS_VERSION, KNOWN_VERSIONS, series};

use super::aside;
use crate::server;

const REFUSED: u8 = 0;
const UNCHECKED: u8 = 1;
const TRUSTED: u8 = 2;

pub(super) struct Trust {
    state: AtomicU8,
    function: &'static CStr,
    /// What goes unseen without it.
    shows: &'static str,
}

const fn trust(function: &'static CStr, shows: &'static str) -> Trust {
    Trust { state: AtomicU8::new(REFUSED), function, shows }
}

pub(super) static DECRYPT: Trust = trust(c"smb2_signing_decrypt_pdu", "encrypted requests");
pub(super) static ENCRYPT: Trust = trust(c"smb2_signing_encrypt_pdu", "encrypted replies");
pub(super) static USERS: Trust = trust(c"set_current_user_info", "the users of requests");
pub(super) static SHARES: Trust = trust(c"lp_servicename", "the server's spelling of shares");
pub(super) static JOBS: Trust =
    trust(c"pthreadpool_tevent_job_send", "the disk calls of pool threads");
static ALL: [&Trust; 5] = [&DECRYPT, &ENCRYPT, &USERS, &SHARES, &JOBS];

impl Trust {
    /// Whether to look at a call's arguments. `check` says whether they are as expected.
    #[inline]
    pub(super) fn holds(&self, check: impl FnOnce() -> bool) -> bool {
        match self.state.load(Relaxed) {
            REFUSED => false,
            UNCHECKED => aside(|| self.decide(check())) == Some(true),
            _ => server::active().is_some(),
        }
    }

    #[cold]
    fn decide(&self, is_as_expected: bool) -> bool {
        self.state.store(if is_as_expected { TRUSTED } else { REFUSED }, Relaxed);
        if !is_as_expected {
            raw::blind_spot(&format!("{}, {IN_THIS_VERSION}", self.shows));
        }
        is_as_expected
    }
}

fn samba_version() -> String {
    // SAFETY: the name ends with NUL.
    let function = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"samba_version_string".as_ptr()) };
    // SAFETY: it is NULL, or a function that takes nothing and gives a constant string.
    let function: Option<extern "C" fn() -> *const c_char> =
        unsafe { std::mem::transmute(function) };
    // SAFETY: as above.
    function.map_or(c"?", |function| unsafe { CStr::from_ptr(function()) }).to_string_lossy().into()
}

fn allowed_series() -> Option<(u32, u32)> {
    let setting = std::env::var_os(ALLOWED_VERSION).filter(|it| !it.is_empty())?;
    let allowed = setting.to_str().and_then(series);
    if allowed.is_none() {
        raw::warn(format_args!(
            "ignoring {ALLOWED_VERSION}={setting:?}: expected a version such as 4.26"
        ));
    }
    allowed
}

pub(super) fn judge_version() {
    let (version, allowed) = (samba_version(), allowed_series());
    let state = match series(&version) {
        Some(found) if KNOWN_VERSIONS.contains(&found) => TRUSTED,
        Some(found) if found > *KNOWN_VERSIONS.end() && allowed == Some(found) => TRUSTED,
        Some(found @ (major, minor)) if found > *KNOWN_VERSIONS.end() => {
            raw::warn(format_args!(
                "Samba version {version:?} is later than those that were tried, so its functions \
                 are checked before they are used; {ALLOWED_VERSION}={major}.{minor} trusts them"
            ));
            UNCHECKED
        }
        _ => {
            raw::warn(format_args!(
                "Samba version {version:?} is unknown, so only the wire is measured: no users, no \
                 disk calls of pool threads, and encrypted requests count as lost"
            ));
            raw::blind_spot(&format!(
                "users, encrypted requests and the disk calls of pool threads, {IN_THIS_VERSION}"
            ));
            REFUSED
        }
    };
    for trust in ALL.iter().filter(|_| state != REFUSED) {
        trust.state.store(state, Relaxed);
        // One that is gone would never be called, and so never be checked.
        // SAFETY: the name ends with NUL.
        if unsafe { libc::dlsym(libc::RTLD_NEXT, trust.function.as_ptr()) }.is_null() {
            trust.decide(false);
        }
    }
}
