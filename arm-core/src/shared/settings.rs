//! What the operator can choose, from the environment or in code.

use std::ffi::OsStr;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use arm_log::control::FileNames;
use arm_log::duration;
use arm_log::limits::{DEFAULT_INTERVAL_NS, INTERVALS_NS};
use arm_log::thin::{FILE_KEY, Rules, Thresholds};

use super::trouble;
use crate::module::Module;
use crate::os::memory::patient_box;
use crate::os::process;

const LEAST_BUFFER_BYTES: u64 = 16 << 10;
const MOST_BUFFER_BYTES: u64 = 16 << 30;
const LEAST_FLUSH: Duration = Duration::from_millis(1);
const MOST_FLUSH: Duration = Duration::from_secs(24 * 3600);
const LEAST_LOG_BYTES: u64 = 1 << 10;
const MOST_LOGS_KEPT: u32 = 10_000;

/// What a start does when the buffer is full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Overflow {
    /// The transaction is not recorded, and counts as lost.
    Drop,
    /// It waits for as long as the writer makes progress.
    Wait,
}

/// How the process records. Without a call to [`install`](Self::install), the first
/// [`Application`](crate::Application) uses [`Settings::from_env`].
///
/// ```no_run
/// arm_core::Settings::from_env().log("/var/log/server/arm.log").rotate(100 << 20, 5).install()?;
/// # Ok::<(), arm_core::SettingsError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "settings take effect when they are installed"]
pub struct Settings {
    pub(crate) log: Option<PathBuf>,
    pub(crate) buffer_bytes: u64,
    pub(crate) overflow: Overflow,
    pub(crate) flush: Duration,
    pub(crate) log_max_bytes: Option<u64>,
    pub(crate) log_keep: u32,
    pub(crate) spool: Option<PathBuf>,
    pub(crate) slow: Option<String>,
    pub(crate) interval: Duration,
    pub(crate) file_names: FileNames,
    pub(crate) module: Option<ModuleSource>,
}

pub(crate) type MakeModule = Arc<dyn Fn() -> Box<dyn Module> + Send + Sync>;

#[derive(Clone)]
pub(crate) enum ModuleSource {
    Library(PathBuf),
    Code(MakeModule),
}

impl fmt::Debug for ModuleSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Library(path) => path.fmt(f),
            Self::Code(_) => f.write_str("(code)"),
        }
    }
}

/// Why settings were not accepted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettingsError(String);

impl fmt::Display for SettingsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for SettingsError {}

impl Default for Settings {
    /// The defaults, whatever the environment says.
    fn default() -> Self {
        Self {
            log: Some("arm.log".into()),
            buffer_bytes: 64 << 20,
            overflow: Overflow::Drop,
            flush: Duration::from_millis(100),
            log_max_bytes: None,
            log_keep: 5,
            spool: None,
            slow: None,
            interval: Duration::from_nanos(DEFAULT_INTERVAL_NS),
            file_names: FileNames::Nowhere,
            module: None,
        }
    }
}

impl Settings {
    /// Reads the `ARM_*` variables. A bad value gives a line on stderr, and the default.
    pub fn from_env() -> Self {
        let mut settings = Self::default();
        if process::is_privileged() {
            return settings;
        }
        for name in VARIABLES {
            let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) else {
                continue;
            };
            match settings.clone().with_variable(name, &value).and_then(Self::checked) {
                Ok(changed) => settings = changed,
                Err(cause) => trouble::warn(format_args!("ignoring {name}={value:?}: {cause}")),
            }
        }
        settings
    }

    /// `ARM_LOG`: appends to this file. `%p` stands for the process id, `%h` for the host.
    pub fn log(self, path: impl Into<PathBuf>) -> Self {
        Self { log: Some(path.into()), ..self }
    }

    /// `ARM_LOG=off`: writes no log. Calls still succeed.
    pub fn off(self) -> Self {
        Self { log: None, ..self }
    }

    /// `ARM_BUFFER`: the backlog, in bytes, at which the buffer is full.
    pub fn buffer(self, bytes: u64) -> Self {
        Self { buffer_bytes: bytes, ..self }
    }

    /// `ARM_OVERFLOW`: what a start does when the buffer is full.
    pub fn overflow(self, overflow: Overflow) -> Self {
        Self { overflow, ..self }
    }

    /// `ARM_FLUSH`: the longest that a record waits to be written.
    pub fn flush_within(self, flush: Duration) -> Self {
        Self { flush, ..self }
    }

    /// `ARM_SLOW`: keeps whole trees only where something is this slow or ends badly, and exact
    /// totals of the rest. For example `10ms`, or `disk_read=5ms,notify=never,*=50ms`.
    pub fn slow(self, thresholds: impl Into<String>) -> Self {
        Self { slow: Some(thresholds.into()), ..self }
    }

    /// `ARM_INTERVAL`: the time that the totals of [`slow`](Self::slow) cover.
    pub fn interval(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }

    /// `ARM_LOG_MAX` and `ARM_LOG_KEEP`: rotates the log at this size, and keeps this many old ones.
    pub fn rotate(self, max_bytes: u64, keep: u32) -> Self {
        Self { log_max_bytes: Some(max_bytes), log_keep: keep, ..self }
    }

    /// `ARM_SPOOL`: holds the buffer in a file in this folder, so that it outlives a crash.
    pub fn spool(self, folder: impl Into<PathBuf>) -> Self {
        Self { spool: Some(folder.into()), ..self }
    }

    /// `ARM_MODULE`: gives every finished transaction to the [`Module`] that `make` makes, once in
    /// each process that records. It works beside the log, and with [`off`](Self::off).
    pub fn module<M: Module + 'static>(self, make: impl Fn() -> M + Send + Sync + 'static) -> Self {
        Self { module: Some(ModuleSource::Code(Arc::new(move || patient_box(make())))), ..self }
    }

    pub(crate) fn make_module(&self) -> Option<MakeModule> {
        let Some(ModuleSource::Code(make)) = &self.module else { return None };
        Some(Arc::clone(make))
    }

    pub(crate) fn thinning(&self) -> Result<Option<Rules>, SettingsError> {
        let thresholds = self.slow.as_deref().map(str::parse::<Thresholds>).transpose();
        let thresholds = thresholds.map_err(|error| SettingsError(error.to_string()))?;
        let kept_only = (self.file_names == FileNames::OnKeptTrees).then_some(FILE_KEY);
        let kept_only = Vec::from_iter(kept_only);
        let interval_ns = self.interval.as_nanos() as u64;
        Ok(thresholds.map(|thresholds| Rules { thresholds, interval_ns, kept_only }))
    }

    pub(crate) fn with_variable(
        mut self,
        name: &str,
        value: &OsStr,
    ) -> Result<Self, SettingsError> {
        let text = value.to_string_lossy().trim().to_ascii_lowercase();
        let expected = |what: &str| SettingsError(format!("expected {what}"));
        let bytes = || parse_bytes(&text).ok_or_else(|| expected("a size such as 64M"));
        let time = |what| {
            duration::parse_ns(&text).map(Duration::from_nanos).ok_or_else(|| expected(what))
        };
        match name {
            "ARM_LOG" => self.log = (text != "off").then(|| value.into()),
            "ARM_BUFFER" => self.buffer_bytes = bytes()?,
            "ARM_OVERFLOW" if text == "drop" => self.overflow = Overflow::Drop,
            "ARM_OVERFLOW" if text == "wait" => self.overflow = Overflow::Wait,
            "ARM_OVERFLOW" => return Err(expected("drop or wait")),
            "ARM_FLUSH" => self.flush = time("a time such as 100ms")?,
            "ARM_INTERVAL" => self.interval = time("a time such as 10s or 5m")?,
            "ARM_FILE_NAMES" => {
                self.file_names = text.parse().map_err(|_| expected("0, 1 or slow"))?;
            }
            "ARM_SLOW" => self.slow = Some(value.to_string_lossy().into()),
            "ARM_LOG_MAX" => self.log_max_bytes = Some(bytes()?),
            "ARM_LOG_KEEP" => self.log_keep = text.parse().map_err(|_| expected("a count"))?,
            "ARM_SPOOL" => self.spool = Some(value.into()),
            "ARM_MODULE" => self.module = Some(ModuleSource::Library(value.into())),
            _ => {}
        }
        Ok(self)
    }

    pub(crate) fn checked(self) -> Result<Self, SettingsError> {
        let buffer_fits = (LEAST_BUFFER_BYTES..=MOST_BUFFER_BYTES).contains(&self.buffer_bytes);
        require(buffer_fits, "the buffer must be from 16K to 16G")?;
        let flush_fits = (LEAST_FLUSH..=MOST_FLUSH).contains(&self.flush);
        require(flush_fits, "the time before a write must be from 1ms to 24h")?;
        let log_fits = self.log_max_bytes.is_none_or(|bytes| bytes >= LEAST_LOG_BYTES);
        require(log_fits, "the size at which to rotate must be at least 1K")?;
        require(self.log_keep <= MOST_LOGS_KEPT, "at most 10000 old logs can be kept")?;
        let interval_fits =
            self.interval.as_nanos().try_into().is_ok_and(|ns| INTERVALS_NS.contains(&ns));
        require(interval_fits, "the interval must be from 1ms to 24h")?;
        self.thinning()?;
        Ok(self)
    }
}

const VARIABLES: [&str; 11] = [
    "ARM_LOG",
    "ARM_BUFFER",
    "ARM_OVERFLOW",
    "ARM_FLUSH",
    "ARM_SLOW",
    "ARM_INTERVAL",
    "ARM_FILE_NAMES",
    "ARM_LOG_MAX",
    "ARM_LOG_KEEP",
    "ARM_SPOOL",
    "ARM_MODULE",
];

fn parse_bytes(text: &str) -> Option<u64> {
    let unit = text.trim_start_matches(|character| matches!(character, '0'..='9' | '.'));
    let number: f64 = text.strip_suffix(unit)?.parse().ok()?;
    let shift = match unit.trim_start() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => return None,
    };
    Some((number * f64::from(1 << shift)).round() as u64)
}

pub(crate) fn require(condition: bool, complaint: &str) -> Result<(), SettingsError> {
    if condition { Ok(()) } else { Err(SettingsError(complaint.into())) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, value: &str) -> Result<Settings, SettingsError> {
        Settings::default().with_variable(name, value.as_ref()).and_then(Settings::checked)
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        for value in ["1536K", "1.5M", " 1.5 MiB ", "1.5mb", "1572864"] {
            assert_eq!(with("ARM_BUFFER", value).unwrap().buffer_bytes, 1536 << 10, "{value}");
        }
        for value in ["1500ms", "1.5s", "1.5 s\r", "0.025m"] {
            assert_eq!(with("ARM_FLUSH", value).unwrap().flush.as_millis(), 1500, "{value}");
        }
        assert_eq!(with("ARM_LOG", "OFF").unwrap().log, None);
        assert_eq!(with("ARM_OVERFLOW", "Wait").unwrap().overflow, Overflow::Wait);
    }

    #[test]
    fn a_bad_value_names_its_cause() {
        for (name, value, cause) in [
            ("ARM_BUFFER", "lots", "expected a size such as 64M"),
            ("ARM_BUFFER", "-1M", "expected a size such as 64M"),
            ("ARM_BUFFER", "99999999999999999999G", "the buffer must be from 16K to 16G"),
            ("ARM_FLUSH", "100", "expected a time such as 100ms"),
            ("ARM_FLUSH", "0ms", "the time before a write must be from 1ms to 24h"),
            ("ARM_INTERVAL", "60", "expected a time such as 10s or 5m"),
            ("ARM_INTERVAL", "2d", "the interval must be from 1ms to 24h"),
            ("ARM_FILE_NAMES", "all", "expected 0, 1 or slow"),
            ("ARM_OVERFLOW", "block", "expected drop or wait"),
            ("ARM_LOG_KEEP", "-1", "expected a count"),
            ("ARM_LOG_MAX", "0", "the size at which to rotate must be at least 1K"),
        ] {
            assert_eq!(with(name, value).unwrap_err().to_string(), cause);
        }
    }
}
