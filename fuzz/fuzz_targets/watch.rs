//! Any bytes as each of the kernel's answers that `arm-watch` reads itself.

#![no_main]

use arm_watch::kernel;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    assert!(kernel::call(&text).is_none() || text.contains("0x"));
    assert!(kernel::lock_holder(&text, 12, 77).is_none_or(|pid| pid > 0));
    assert!(kernel::epoll_members(&text).count() <= text.matches("tfd:").count());
    assert!(kernel::throttled_ns(&text).is_none() || text.contains("throttled_"));
    assert!(kernel::unix_peer(bytes).is_none() || bytes.len() >= 40);
});
