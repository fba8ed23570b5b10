//! What all commands that read logs share: their flags, the pass itself, and what follows it.

use std::env;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::bail;
use arm_read::input;
use arm_read::pairing::{self, Health, Paired, Pairing};
use arm_read::stream::View;
use clap::Args;

use super::TROUBLE;
use super::listener::StderrListener;
use crate::render::notes;
use crate::selection::names::check_class;
use crate::selection::{Selection, conclude};

/// The logs, and how to read them.
#[derive(Clone, Debug, Args)]
pub(super) struct Logs {
    /// Log files or folders of them: plain, gzip, zstd, xz or bzip2; `-` is standard input
    #[arg(required = true, value_name = "LOG")]
    pub(super) paths: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) reading: Reading,
}

/// How to read logs.
#[derive(Clone, Debug, Args)]
pub(super) struct Reading {
    /// Give this class no parent unless the log names one: for event loops (repeatable)
    #[arg(long = "root", value_name = "NAME")]
    roots: Vec<String>,
    /// Exit with status 2 if any line had to be skipped
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    pub(super) selection: Selection,
}

impl Reading {
    /// How to pair the records.
    pub(super) fn pairing(&self) -> pairing::Options {
        pairing::Options { roots: self.roots.clone(), ..Default::default() }
    }
}

/// Where the XDG Base Directory Specification puts it, which has no use for relative paths.
fn cache_folder() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    Some(chosen.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("arm-report"))
}

impl Logs {
    /// Feeds `view` with all that the logs hold and the filters select.
    pub(super) fn read<V: View>(&self, view: V) -> anyhow::Result<Paired<V>> {
        let options = self.reading.pairing();
        let mut listener =
            StderrListener::new(!(view.prints_as_it_goes() && io::stdout().is_terminal()));
        let mut pairing = Pairing::new(options, self.reading.selection.apply(view)?);
        let options = input::Options { cache: cache_folder(), ..Default::default() };
        input::read(&self.paths, &options, &mut pairing, &mut listener)?;
        let skipped_lines = listener.finish();
        let mut paired = pairing.finish()?;
        paired.health.skipped_lines = skipped_lines;
        if let Some(cause) = notes::on_disorder(&paired.health) {
            bail!(cause);
        }
        for root in &self.reading.roots {
            check_class(root, &paired.catalog)?;
        }
        conclude(paired)
    }

    /// The same, with the classes that are open by design only counted in a note if `apart`.
    pub(super) fn read_with_lasting<V: View>(
        &self,
        apart: bool,
        view: V,
    ) -> anyhow::Result<Paired<V>> {
        let mut logs = self.clone();
        logs.reading.selection.sets_lasting_apart = apart;
        logs.read(view)
    }

    /// Fails if writing `output` would replace a log.
    pub(super) fn check_is_not_read(&self, output: Option<&Path>) -> anyhow::Result<()> {
        let Some(output) = output.and_then(|path| path.canonicalize().ok()) else { return Ok(()) };
        if self.paths.iter().any(|log| log.canonicalize().is_ok_and(|log| log == output)) {
            bail!("{} is one of the logs; write to another file", output.display());
        }
        // Such as one in a folder that is being read.
        if input::is_log(&output) {
            bail!("{} is an ARM log; write to another file", output.display());
        }
        Ok(())
    }

    /// The exit status of a command that has otherwise done its work.
    pub(super) fn exit_code(&self, health: &Health) -> ExitCode {
        match self.reading.strict && health.skipped_lines > 0 {
            true => ExitCode::from(TROUBLE),
            false => ExitCode::SUCCESS,
        }
    }
}
