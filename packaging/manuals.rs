//! Writes man pages and shell completions from the commands' own definitions.

#![forbid(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

fn main() -> anyhow::Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).context("usage: arm-manuals FOLDER")?);
    let programs = [
        arm_report::commands::Cli::command(),
        arm_nfstrace::commands::Cli::command(),
        arm_watch::command::Cli::command(),
    ];
    programs
        .into_iter()
        .try_for_each(|program| write_manuals(program, &folder))
        .with_context(|| format!("cannot write in {}", folder.display()))
}

fn write_manuals(program: Command, folder: &Path) -> io::Result<()> {
    let name = program.get_name().to_owned();
    fs::write(folder.join(format!("{name}.bash")), bash_completions(&program))?;
    for shell in [Shell::Zsh, Shell::Fish] {
        clap_complete::generate_to(shell, &mut program.clone(), &name, folder)?;
    }
    let mut program = program.disable_help_subcommand(true);
    program.build();
    write_pages(&program, ".BR arm (3)", folder)
}

/// With a hyphen in the program's name, `clap_complete`'s script completes nothing after a
/// subcommand. So it is made for a name without one, and registered for the real name.
fn bash_completions(program: &Command) -> String {
    let (name, mut script) = (program.get_name(), Vec::new());
    let plain = name.replace('-', "_");
    clap_complete::generate(Shell::Bash, &mut program.clone(), &plain, &mut script);
    String::from_utf8_lossy(&script).replace(&format!(" {plain}\n"), &format!(" {name}\n"))
}

/// The page of `command`, and one for each of its subcommands.
fn write_pages(command: &Command, see_also: &str, folder: &Path) -> io::Result<()> {
    let name = command.get_display_name().unwrap_or(command.get_name());
    let page = Man::new(command.clone())
        .title(name.to_uppercase())
        // An empty date is written unquoted, which shifts the fields after it.
        .date(" ")
        .source(concat!("ARM SDK ", env!("CARGO_PKG_VERSION")))
        .manual("User Commands");
    let mut file = File::create(folder.join(format!("{name}.1")))?;
    page.render_title(&mut file)?;
    writeln!(file, ".nh\n.ad l")?;
    page.render_name_section(&mut file)?;
    write_synopsis(command, &mut file)?;
    page.render_description_section(&mut file)?;
    page.render_options_section(&mut file)?;
    if command.has_subcommands() {
        page.render_subcommands_section(&mut file)?;
    }
    if command.get_after_help().or(command.get_after_long_help()).is_some() {
        page.render_extra_section(&mut file)?;
    }
    writeln!(file, ".SH \"SEE ALSO\"\n{see_also}")?;

    let see_also = format!(".BR {name} (1),\n{see_also}");
    command
        .get_subcommands()
        .filter(|subcommand| !subcommand.is_hide_set())
        .try_for_each(|subcommand| write_pages(subcommand, &see_also, folder))
}

/// The usage lines of `--help`. `Man`'s own synopsis leaves out the options' values.
fn write_synopsis(command: &Command, file: &mut File) -> io::Result<()> {
    let usage = command.clone().render_usage().to_string();
    let mut roff = Roff::new();
    roff.control("SH", ["SYNOPSIS"]).control("nf", []);
    for line in usage.trim_start_matches("Usage:").lines() {
        roff.text([roman(line.trim())]);
    }
    roff.control("fi", []).to_writer(file)
}
