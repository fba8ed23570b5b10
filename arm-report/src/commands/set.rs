//! `arm-report set`: changes the settings of running processes.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use arm_core::raw::unix_ns;
use arm_log::control::{Change, FILE_BYTES, FileNames, Keep, Selector};
use arm_log::thin::Thresholds;
use arm_read::dimension::{DURATION, FOLDER, SIZE};
use clap::{ArgGroup, Args};

use crate::control::Target;
use crate::render::text::printable;

/// A change that has ended stays in the file for this long, so that a writer with a backlog can
/// still apply it to the right records.
const ENDED_KEPT_NS: u64 = 30_000_000_000;

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("keep").args(["slow", "full", "pause"])))]
#[command(group(ArgGroup::new("change").args(["slow", "full", "pause", "file_names"]).multiple(true)))]
pub(super) struct SetArgs {
    /// A log, a path with %p as in ARM_LOG, or a folder for all the logs in it
    log: PathBuf,
    /// Writes whole only the slow and failed trees, as ARM_SLOW does
    #[arg(long, value_name = "SPEC")]
    slow: Option<Thresholds>,
    /// Writes every transaction
    #[arg(long)]
    full: bool,
    /// Where the names of files are logged, as ARM_FILE_NAMES says
    #[arg(long, value_name = "0|1|slow")]
    file_names: Option<FileNames>,
    /// Writes no transactions, and only counts how many are left out
    #[arg(long)]
    pause: bool,
    /// Only for the transactions with this label, such as user=ann
    #[arg(long = "where", value_name = "KEY=VALUE", requires = "change")]
    only: Option<Selector>,
    /// Ends the change after this time, such as 5m [default: at --reset]
    #[arg(long = "for", value_name = "TIME", requires = "change", value_parser = super::length_ns)]
    length_ns: Option<i64>,
    /// Ends all changes
    #[arg(long, conflicts_with_all = ["change", "only", "length_ns"])]
    reset: bool,
}

pub(super) fn set(args: SetArgs) -> anyhow::Result<ExitCode> {
    let target = Target::find(&args.log)?;
    let keep = args.slow.map(Keep::Slow).or(args.full.then_some(Keep::All));
    let keep = keep.or(args.pause.then_some(Keep::Nothing));
    if args.reset {
        reset(&target)?;
    } else if keep.is_some() || args.file_names.is_some() {
        let _lock = target.lock()?;
        let from_unix_ns = unix_ns();
        let until_unix_ns = args.length_ns.map(|ns| from_unix_ns + ns as u64);
        let (file_names, only) = (args.file_names, args.only);
        if let Some(key @ (FOLDER | SIZE | DURATION)) = only.as_ref().map(|it| &*it.key) {
            let warning = "only a label of that name counts here, not what reports work out";
            let _ = writeln!(io::stderr(), "arm-report: --where {key}: {warning}");
        }
        add(&target, Change { from_unix_ns, until_unix_ns, keep, file_names, only })?;
    }
    show(&target)?;
    Ok(ExitCode::SUCCESS)
}

fn add(target: &Target, new: Change) -> anyhow::Result<()> {
    let read_back = new.to_string().parse::<Change>().map_err(|cause| anyhow!(cause));
    ensure!(read_back.context("cannot make this change")? == new, "a threshold holds \" --\"");
    // What the writers ignore is replaced.
    let (now_ns, mut changes) = (new.from_unix_ns, target.read(&target.name).unwrap_or_default());
    for old in changes.iter_mut().filter(|old| old.holds_at(now_ns) && hides(&new, old)) {
        old.until_unix_ns = Some(now_ns);
    }
    changes.push(new);
    store(target, &target.name, changes, now_ns)
}

/// Whether nothing of `old` would ever show again.
fn hides(new: &Change, old: &Change) -> bool {
    let end = |change: &Change| change.until_unix_ns.unwrap_or(u64::MAX);
    end(new) >= end(old)
        && (new.only.is_none() || new.only == old.only)
        && (new.keep.is_some() || old.keep.is_none())
        && (new.file_names.is_some() || old.file_names.is_none())
}

fn store(
    target: &Target,
    name: &OsStr,
    mut changes: Vec<Change>,
    now_ns: u64,
) -> anyhow::Result<()> {
    let text_of =
        |changes: &[Change]| String::from_iter(changes.iter().map(|it| format!("{it}\n")));
    changes.retain(|it| it.until_unix_ns.is_none_or(|until| until + ENDED_KEPT_NS > now_ns));
    if text_of(&changes).len() > FILE_BYTES {
        changes.retain(|change| change.holds_at(now_ns));
    }
    let text = text_of(&changes);
    ensure!(
        text.len() <= FILE_BYTES,
        "the changes would take over {FILE_BYTES} bytes; shorten this one, or --reset first"
    );
    target.write(name, Some(&*text).filter(|text| !text.is_empty()))
}

fn reset(target: &Target) -> anyhow::Result<()> {
    let _lock = target.lock()?;
    let now_ns = unix_ns();
    let mut names = target.control_files()?;
    names.retain(|name| target.is_folder() || *name == target.name);
    names.iter().try_for_each(|name| {
        let mut changes = target.read(name).unwrap_or_default();
        // One from the future, after a step of the clock, must not come back.
        for change in &mut changes {
            change.until_unix_ns = Some(change.until_unix_ns.map_or(now_ns, |ns| ns.min(now_ns)));
        }
        store(target, name, changes, now_ns)
    })
}

fn show(target: &Target) -> anyhow::Result<()> {
    let (in_force, ignored) = target.in_force()?;
    let mut lines = Vec::from_iter(ignored.iter().map(|error| format!("Ignored: {error:#}.")));
    lines.extend(in_force.iter().map(ToString::to_string));
    if in_force.is_empty() {
        lines.push(
            "No change is in force: each process has the settings that it began with.".into(),
        );
    }
    lines.iter().try_for_each(|line| Ok(writeln!(io::stdout(), "{}", printable(line))?))
}
