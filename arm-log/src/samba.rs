//! The versions of Samba that the preload library knows.

use std::ops::RangeInclusive;

/// Up to 4.14 the two functions for encryption had another argument.
pub const KNOWN_VERSIONS: RangeInclusive<(u32, u32)> = (4, 15)..=(4, 25);

/// The setting that names one more.
pub const ALLOWED_VERSION: &str = "ARM_SAMBA_VERSION";

/// How a blind spot ends that the version is to blame for.
pub const IN_THIS_VERSION: &str = "in this version of Samba";

/// The first two numbers of a version such as `4.17.12-Debian`.
pub fn series(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.trim().split('.').map_while(|number| number.parse().ok());
    numbers.next().zip(numbers.next())
}
