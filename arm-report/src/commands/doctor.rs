//! `doctor`: checks a set-up.

use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;
use clap::Args;

use crate::doctor::examine;

#[derive(Debug, Args)]
#[command(after_help = "Run it as root on the server. It changes nothing, and exits with \
    status 1 if something is wrong.")]
pub(super) struct DoctorArgs {
    /// The logs that this machine's servers should be writing, or folders of them
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,
}

pub(super) fn doctor(args: &DoctorArgs) -> anyhow::Result<ExitCode> {
    let is_stdin = args.logs.iter().any(|log| log == Path::new("-"));
    ensure!(!is_stdin, "doctor cannot check standard input; name the log or its folder");
    let logs: Vec<_> = args.logs.iter().map(path::absolute).collect::<Result<_, _>>()?;
    let examined = Vec::from_iter(logs.iter().map(|log| examine(log)));
    let text = Vec::from_iter(examined.iter().map(ToString::to_string)).join("\n");
    match io::stdout().write_all(text.as_bytes()) {
        // A reader that leaves early must not turn a problem into status 0.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::from(u8::from(examined.iter().any(|it| it.has_problem())))),
    }
}
