//! Settings that a program chooses in code.

use crate::life::begin;
use crate::shared::settings::{Settings, SettingsError, require};

impl Settings {
    /// Begins recording with these settings.
    ///
    /// # Errors
    /// A value is out of range, or recording has already begun.
    pub fn install(self) -> Result<(), SettingsError> {
        let settings = self.checked()?;
        require(begin::begin(|| settings), "recording has already begun")
    }
}
