//! Measures the product beside its peers, in one run. Only the ratios carry to other machines.
//!
//! A comparison is a module with a list of contenders, whose programs are in `contenders/`.

mod contest;
mod ganesha;
mod import;
mod office_log;
mod pair;
mod report;
mod samba;
mod sample_log;
mod watch;

use std::env;
use std::process::ExitCode;

const COMPARISONS: [(&str, fn()); 6] = [
    ("pair", pair::compare),
    ("report", report::compare),
    ("samba", samba::compare),
    ("ganesha", ganesha::compare),
    ("watch", watch::compare),
    ("import", import::compare),
];

fn main() -> ExitCode {
    let wanted: Vec<_> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let names = COMPARISONS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("no comparison named {unknown}: choose from {}", names.join(", "));
        return ExitCode::from(2);
    }
    for (name, compare) in COMPARISONS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            compare();
        }
    }
    ExitCode::SUCCESS
}
