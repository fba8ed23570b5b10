//! `recover`.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use arm_core::spool;
use clap::Args;

use super::TROUBLE;
use crate::render::text::printable;

#[derive(Debug, Args)]
pub(super) struct RecoverArgs {
    /// The folder that ARM_SPOOL named, or files in it. They are left as they are
    #[arg(value_name = "SPOOL", required = true)]
    spools: Vec<PathBuf>,
}

pub(super) fn recover(args: &RecoverArgs) -> anyhow::Result<ExitCode> {
    let mut out = BufWriter::new(io::stdout().lock());
    let mut code = ExitCode::SUCCESS;
    for given in &args.spools {
        let files = spool_files(given).with_context(|| given.display().to_string())?;
        if files.is_empty() {
            note(given, "no spool files; a process removes its own at a clean exit");
        }
        for path in files {
            let mut written = Ok(());
            let recovered = recover_file(&path, &mut |lines| {
                if written.is_ok() {
                    written = out.write_all(lines);
                }
            });
            written?;
            // One bad file does not cost the others.
            if let Err(error) = recovered {
                note(&path, &error.to_string());
                code = ExitCode::from(TROUBLE);
            }
        }
    }
    out.flush()?;
    Ok(code)
}

fn spool_files(given: &Path) -> io::Result<Vec<PathBuf>> {
    if !fs::metadata(given)?.is_dir() {
        return Ok(vec![given.into()]);
    }
    let paths = fs::read_dir(given)?.map(|entry| Ok(entry?.path()));
    let mut paths: Vec<_> = paths.collect::<io::Result<_>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == spool::EXTENSION));
    paths.sort();
    Ok(paths)
}

fn recover_file(path: &Path, out: &mut impl FnMut(&[u8])) -> anyhow::Result<()> {
    anyhow::ensure!(fs::metadata(path)?.is_file(), spool::NotASpool::Foreign);
    let file = File::open(path)?;
    if let Err(TryLockError::WouldBlock) = file.try_lock_shared() {
        note(path, "skipped, as its process is still running");
        return Ok(());
    }
    Ok(spool::recover(&spool::read(&file)?, out)?)
}

fn note(path: &Path, message: &str) {
    let line = format!("{}: {message}", path.display());
    // With standard error closed there is nobody to tell.
    let _ = writeln!(io::stderr(), "arm-report: {}", printable(&line));
}
