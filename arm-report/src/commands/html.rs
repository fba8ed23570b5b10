//! `html`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use arm_cli::Destination;
use clap::{ArgMatches, Args, Command, FromArgMatches};

use super::reading::Logs;
use super::tables::by_key;
use crate::analysis::slices::keys::KEYS;
use crate::html::{self, Page};
use crate::render::{notes, report};
use crate::selection::names::check_label;

#[derive(Debug, Args)]
pub(super) struct HtmlArgs {
    /// The page to write; `-` is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Give figures by these keys [default: user, client, share, export, mount, folder, host and
    /// any other label with few values]
    #[arg(long, value_name = "KEY,…", value_delimiter = ',', value_parser = by_key)]
    by: Vec<String>,
    // Before `logs`, which takes the values away.
    #[command(flatten)]
    typed: Typed,
    #[command(flatten)]
    logs: Logs,
}

/// The flags that choose what is read, each with its value as it was typed.
#[derive(Debug)]
struct Typed(Vec<[String; 2]>);

impl FromArgMatches for Typed {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let flags = [
            ("since", "--since"),
            ("until", "--until"),
            ("conditions", "--where"),
            ("globs", "--transaction"),
            ("roots", "--root"),
        ];
        let typed = flags.into_iter().flat_map(|(id, flag)| {
            let values = matches.get_raw(id).into_iter().flatten();
            values.map(move |value| [flag.to_owned(), value.to_string_lossy().into_owned()])
        });
        Ok(Self(typed.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|typed| *self = typed)
    }
}

impl Args for Typed {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

pub(super) fn html(args: &HtmlArgs) -> anyhow::Result<ExitCode> {
    let mut keys = Vec::new();
    for key in &args.by {
        keys.extend((!keys.contains(key)).then(|| key.clone()));
    }
    ensure!(keys.len() <= KEYS, "--by takes at most {KEYS} keys for a page");
    args.logs.check_is_not_read(Some(&args.output))?;
    let mut out = Destination::open(Some(&args.output))?;
    let paired =
        args.logs.read_with_lasting(true, Page::new(&args.logs.reading.selection, &keys))?;
    keys.iter().try_for_each(|key| check_label(key, &paired.catalog))?;
    let notes = notes::sentences(&paired.health, &paired.catalog);
    let exit_code = args.logs.exit_code(&paired.health);
    html::write(paired, &args.logs.paths, &args.typed.0, &mut out)?;
    out.finish()?;
    report::print_notes(&notes);
    Ok(exit_code)
}
