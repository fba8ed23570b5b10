//! The two guides, followed from start to end by their own blocks.

use std::fs;
use std::ops::Range;

use arm_tests::{Launch, Scratch, Smbd, release, repository, wait_until};

use crate::programs::source_tree;

/// What a reader of `page` does, as shell commands. A block that begins with a comment which names
/// a file is saved as that file.
fn steps(page: &str) -> Vec<String> {
    let text = fs::read_to_string(repository().join(page)).unwrap();
    let mut steps = Vec::new();
    for block in text.split("```").skip(1).step_by(2) {
        let (language, body) = block.split_once('\n').unwrap();
        let heading = body.strip_prefix("/* ").or_else(|| body.strip_prefix("# "));
        match (language, heading.and_then(|it| it.split_whitespace().next())) {
            (_, Some(file)) => steps.push(format!("cat >{file} <<'END'\n{body}END")),
            ("sh", _) => steps.extend(body.lines().map(String::from)),
            ("console", _) => {
                steps.extend(body.lines().filter_map(|it| it.strip_prefix("$ ")).map(String::from));
            }
            _ => {}
        }
    }
    steps
}

/// Its gate compares times. By this name, the Makefile runs it with nothing beside it.
mod watched {
    use super::*;

    #[test]
    fn the_programmers_gate_passes_and_then_fails_the_slower_build() {
        let script = steps("docs/guide-programmer.md").join("\n");
        let printed = source_tree().command("sh").args(["-ec", &script]).succeed().stdout;
        // Which causes are found depends on what else the machine is doing.
        let mut rest = printed.as_str();
        for words in [
            "key server: 400 transactions",
            "└─ disk_read",
            "www-data",
            "The slow lookup transactions",
            "No regression",
            "2 budgets kept.",
            "FAILED: disk_read is slower",
            "The exit status is 1.",
        ] {
            rest =
                rest.split_once(words).unwrap_or_else(|| panic!("no {words:?} in:\n{printed}")).1;
        }
    }
}

/// Links are much quicker to make than files.
fn fill_the_inbox(smbd: &Smbd) {
    smbd.client("smbclient").args(["-c", "mkdir scans; mkdir scans/inbox"]).succeed();
    let (page, inbox) = (smbd.scratch.path("page"), smbd.scratch.path("share/scans/inbox"));
    fs::write(&page, "a scan").unwrap();
    for number in 0..60_000 {
        fs::hard_link(&page, inbox.join(format!("scan-{number}.pdf"))).unwrap();
    }
}

fn save_scans(smbd: &Smbd, numbers: Range<u32>) {
    let puts: String = numbers.map(|it| format!("put page scans/inbox/new-{it}.pdf;")).collect();
    smbd.client("smbclient").args(["-c", &puts]).succeed();
}

#[test]
#[ignore = "needs Samba"]
fn the_administrators_commands_name_the_huge_folder() {
    let logs = Scratch::default();
    let (folder, log) = (logs.path("arm"), logs.path("arm/smbd.log"));
    fs::create_dir(&folder).unwrap();
    // The folder is half the guide's size, and no logrotate rule covers this log.
    let setup = Smbd::shipped().env("ARM_SLOW", "5ms").env("ARM_LOG_MAX", "10M");
    let smbd = setup.env("ARM_LOG", &log).start();
    let logged = |words: &str| fs::read_to_string(&log).unwrap().matches(words).count();
    fill_the_inbox(&smbd);
    save_scans(&smbd, 0..12);
    wait_until("the scans are in the log", || logged(" entries=600") >= 12);

    let (mut outputs, mut saved) = (Vec::<String>::new(), 12);
    for step in steps("docs/guide-admin.md") {
        let Some(mut arguments) = step.strip_prefix("sudo arm-report ") else {
            // `make test-deb` covers these.
            let installing = ["make deb", "sudo apt-get ", "sudo install ", "sudo systemctl "];
            assert!(installing.iter().any(|it| step.starts_with(it)), "{step} is not tested");
            continue;
        };
        if arguments.starts_with("slowest ") {
            // The reader copies this one from the finding before it.
            let findings = outputs.last().unwrap();
            let finding = findings.split_once("through a folder").expect(findings).1;
            let evidence = finding.split_once("Evidence: arm-report ").expect(finding).1;
            arguments = evidence.lines().next().unwrap();
        }
        let command = format!("arm-report {arguments}")
            .replace("/var/log/arm", folder.to_str().unwrap())
            .replace("user=mail", &format!("user={}", smbd.user()));
        let mut shell = logs.command("/bin/sh");
        let output = shell.env("PATH", release("")).args(["-c", &command]).launch().finish();
        assert!(output.status.success(), "{command}: {output:?}");
        outputs.push(output.stdout);
        if command.contains("--file-names") {
            // A finding names the folder once most of its slow requests do.
            wait_until("the folder is named", || {
                save_scans(&smbd, saved..saved + 24);
                saved += 24;
                logged("file=\"scans/inbox\"") >= 24
            });
        }
    }

    let printed = outputs.concat();
    for words in ["runs with the library", "─ disk_list", "entries, scans/inbox", "No change is in"]
    {
        assert!(printed.contains(words), "no {words:?} in:\n{printed}");
    }
    assert!(logs.path("report.html").exists());
}
