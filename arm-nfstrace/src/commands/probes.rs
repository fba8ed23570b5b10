//! `probes`: what serves each old probe name today.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::ValueEnum;

use crate::probes::{self, Hook, Layer, Probe, RETIRED, Volume};

type Row = [String; 5];

pub(super) fn probes() -> anyhow::Result<ExitCode> {
    // Unlike tracefs, this lists the kernel's functions for any user.
    let kallsyms = fs::read_to_string("/proc/kallsyms").unwrap_or_default();
    let symbols = kallsyms.lines().filter_map(|line| line.split_whitespace().nth(2)).collect();
    let rows = rows(&symbols, |module| Path::new("/sys/module").join(module).exists());
    write_table(&rows, &mut io::stdout().lock())?;
    Ok(ExitCode::SUCCESS)
}

fn rows(symbols: &HashSet<&str>, is_loaded: impl Fn(&str) -> bool) -> Vec<Row> {
    let mut rows = Vec::new();
    for probe in probes::all() {
        let layer = probe.layer.to_possible_value().unwrap_or_default();
        let (source, state) = (source(probe), state(probe, symbols, &is_loaded));
        let old_names = if probe.old_names.is_empty() { &["-"] } else { probe.old_names };
        let row = |old| [old, probe.name, layer.get_name(), &source, &state].map(String::from);
        rows.extend(old_names.iter().copied().map(row));
    }
    for retired in RETIRED {
        rows.push([retired.old_name, retired.instead, "-", "-", retired.reason].map(String::from));
    }
    // Probes that have no old name go last.
    rows.sort_by_key(|row| row[0] == "-");
    rows.insert(0, ["old name", "transaction", "layer", "source", "here"].map(String::from));
    rows
}

fn source(probe: &Probe) -> String {
    match probe.hook {
        Hook::Function { .. } => format!("{}()", probe.symbol),
        Hook::Tracepoints => format!("nfs:{}_enter", probe.symbol),
        Hook::Syscall => format!("syscalls:sys_enter_{}", probe.symbol),
    }
}

/// Whether the running kernel has the probe, and what switches it on.
fn state(probe: &Probe, symbols: &HashSet<&str>, is_loaded: impl Fn(&str) -> bool) -> String {
    let has = |name: String| symbols.contains(name.as_str());
    let (module, found) = match probe.hook {
        Hook::Function { module } => (module, has(probe.symbol.into())),
        Hook::Tracepoints => ("nfs", has(format!("__traceiter_{}_enter", probe.symbol))),
        Hook::Syscall => {
            let wrappers = ["__x64_", "__arm64_", "__s390x_", "__riscv_", ""];
            ("", wrappers.iter().any(|prefix| has(format!("{prefix}sys_{}", probe.symbol))))
        }
    };
    match (found, probe.volume) {
        _ if symbols.is_empty() => "unknown: /proc/kallsyms lists nothing".into(),
        (false, _) if !module.is_empty() && !is_loaded(module) => {
            format!("needs modprobe {module}")
        }
        (false, _) => "not in this kernel".into(),
        _ if probe.layer == Layer::Syscall => "yes, for chosen processes".into(),
        (true, Volume::PerCall) => "yes".into(),
        (true, Volume::Detail) => "yes, with --detail".into(),
        (true, Volume::NotOnlyNfs) => "yes, with --detail; not only NFS".into(),
    }
}

fn write_table(rows: &[Row], out: &mut impl Write) -> io::Result<()> {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths = [0, 1, 2, 3].map(width);
    for row in rows {
        for (cell, width) in row.iter().zip(widths) {
            write!(out, "{cell:width$}  ")?;
        }
        writeln!(out, "{}", row[4])?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_name_has_its_successor_or_a_reason() {
        let symbols = HashSet::from(["nfs_readahead", "nfs_write_begin", "__x64_sys_sync"]);
        let rows = rows(&symbols, |module| module == "nfs");
        let answer = |old: &str| rows.iter().find(|row| row[0] == old).unwrap()[1..].join("|");
        assert_eq!(answer("nfs.aop.readpages"), "nfs.aop.readahead|aop|nfs_readahead()|yes");
        assert!(answer("nfs.aop.prepare_write").ends_with("|yes, with --detail"));
        assert!(answer("nfs.aop.writepage").ends_with("|not in this kernel"));
        assert!(answer("nfsd.dispatch").ends_with("|needs modprobe nfsd"));
        assert!(answer("sys_sync").ends_with("|yes, for chosen processes"));
        assert!(answer("nfs.proc.read").starts_with("nfs.v3.read, nfs.v4.read|"));
    }
}
