//! The examples of our commands.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use arm_tests::{Launch, Scratch, blocks, release};

use crate::pages;

/// Commands with these words need more than a log: a terminal, a peer, a kernel or a time of day.
/// They have tests of their own, so here only their arguments are checked.
const NEEDS_MORE: [&str; 12] = [
    "arm-watch",
    "doctor",
    "serve",
    "stat",
    "top",
    "run",
    "recover",
    "record",
    "import",
    "--endpoint",
    "--at",
    "--before",
];

/// Our own program's part of a line.
fn our_command(line: &str) -> Option<&str> {
    let line = line.split(" # ").next()?.trim_start_matches(['$', '#', ' ']);
    let is_ours = |part: &&str| {
        ["arm-report ", "arm-nfstrace ", "arm-watch "].iter().any(|it| part.starts_with(it))
    };
    let command = line.trim_start_matches("sudo ").split(" | ").find(is_ours)?;
    Some(command.split(" -- ").next()?.trim_end_matches(['&', ' ']))
}

/// Holds each class and label that an example names.
fn sample_log() -> String {
    const CLASSES: [&str; 6] =
        ["read", "nfs.v3.read", "lookup", "e2e_read", "smb2.read", "syscall.read"];
    let mut log = "process 7 7 0 1 0000000000000007 1798195111000000000 \"fs1\" \"server\"\n\
                   init 7 7 0 1 \"server\" \"\"\n"
        .to_owned();
    for (class, name) in (1..).zip(CLASSES) {
        writeln!(log, "getid 7 7 0 {class} 1 \"{name}\" \"\"").unwrap();
    }
    for number in 1..=1_000u64 {
        let (start_ns, class) = (number * 1_000_000, number % 6 + 1);
        let user = if number % 5 == 0 { "backup" } else { "nobody" };
        let labels = r#"share="data" client="10.0.0.7" subop="read" command="dd" file="a/b""#;
        writeln!(log, "start 7 7 {start_ns} {number} {class} user=\"{user}\" {labels}").unwrap();
        writeln!(log, "stop 7 7 {} {number} 0 bytes=4096", start_ns + 5_000 + number).unwrap();
    }
    log + "exit 7 7 2000000000\n"
}

/// Puts a log wherever `command` reads one.
fn provide_logs(command: &str, scratch: &Scratch) {
    for word in command.split(' ') {
        let log = match word {
            "./var/log/arm" => scratch.path("var/log/arm/arm.log"),
            _ if word.ends_with(".log") => scratch.path(word),
            _ => continue,
        };
        fs::create_dir_all(log.parent().unwrap()).unwrap();
        fs::write(log, sample_log()).unwrap();
    }
}

fn try_out(command: &str, page: &Path, scratch: &Scratch) {
    let mut command = command.replace(" /", " ./");
    if command.split(' ').any(|word| NEEDS_MORE.contains(&word)) {
        command += " --help";
    } else {
        provide_logs(&command, scratch);
    }
    let mut shell = scratch.command("/bin/sh");
    shell.env("PATH", release("arm-report").parent().unwrap()).args(["-c", &command]);
    let output = shell.launch().finish();
    assert!(output.status.success(), "{}: {command}: {}", page.display(), output.stderr);
}

#[test]
fn every_command_works() {
    let mut tried = 0;
    // The guides are followed from start to end, in `guides`.
    let is_guide =
        |page: &Path| page.file_name().unwrap().as_encoded_bytes().starts_with(b"guide-");
    for (page, text) in pages().into_iter().filter(|(page, _)| !is_guide(page)) {
        // An example may read what an earlier one on its page wrote.
        let scratch = Scratch::default();
        let lines = blocks(&text, "sh").chain(blocks(&text, "console")).flat_map(str::lines);
        for command in lines.filter_map(our_command) {
            try_out(command, &page, &scratch);
            tried += 1;
        }
    }
    assert!(tried >= 20, "only {tried} commands were found");
}
