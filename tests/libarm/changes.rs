//! Hosts that change their user, root folder, descriptors and limits while they record.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use arm_log::{Body, Record, parse_line};
use arm_tests::{Launch, Log, Output, Scratch, wait_until};

use crate::assert_one_warning;
use crate::privileges::NOBODY;

/// A folder that anyone may change, with a jail in which the folder's own path exists too.
fn open_folder_with_jail() -> Scratch {
    let scratch = Scratch::default();
    let twin = format!("jail{}", scratch.path("logs").display());
    for folder in ["", "logs", &twin] {
        fs::create_dir_all(scratch.path(folder)).unwrap();
        fs::set_permissions(scratch.path(folder), Permissions::from_mode(0o777)).unwrap();
    }
    scratch
}

fn change(name: &str, settings: &[(&str, &str)]) -> (Scratch, Output) {
    let scratch = open_folder_with_jail();
    let output = scratch.host("changes").arg(name).envs(settings.iter().copied()).succeed();
    assert_eq!(scratch.command("find").args(["jail", "-type", "f"]).succeed().stdout, "", "{name}");
    (scratch, output)
}

fn owner(scratch: &Scratch, name: &str) -> (u32, u32) {
    let file = fs::metadata(scratch.path(name)).unwrap();
    (file.uid(), file.gid())
}

#[test]
#[ignore = "needs root"]
fn a_new_log_belongs_to_the_process_and_not_to_the_client_that_it_is_serving() {
    for (name, user) in [
        ("rotate_as_client", 0),
        ("rotate_with_saved_root", 0),
        ("begin_as_client", 0),
        ("begin_with_a_clients_file_rights", 0),
        ("rotate_after_giving_up_root", NOBODY),
    ] {
        let (scratch, output) = change(name, &[]);
        assert_eq!((owner(&scratch, "arm.log"), &*output.stderr), ((user, user), ""), "{name}");
        assert_eq!(scratch.table(&["summary", "."]).sum("count"), 11, "{name}");
    }
    let (scratch, _) = change("begin_as_client", &[("ARM_SPOOL", "spool")]);
    assert_eq!((owner(&scratch, "spool"), scratch.list("spool").len()), ((0, 0), 0));
}

#[test]
#[ignore = "needs root"]
fn each_way_round_the_limit_on_kept_capabilities_works() {
    for name in
        ["groups_before_user", "capabilities_before_recording", "capabilities_before_a_fork"]
    {
        assert_eq!(change(name, &[]).0.log().count("work"), 11, "{name}");
    }
}

#[test]
#[ignore = "needs root"]
fn a_jailed_host_that_has_no_log_left_says_that_records_are_lost() {
    for name in ["jail_without_descriptors", "jail_with_deleted_log"] {
        assert_one_warning(&change(name, &[]).1, "the root folder has changed; records are lost");
    }
}

#[test]
#[ignore = "needs root"]
fn a_jailed_child_makes_no_log_or_spool_of_its_own_and_rotates_nothing() {
    let settings = [("ARM_LOG", "logs/%p"), ("ARM_SPOOL", "spool"), ("ARM_LOG_MAX", "1K")];
    let (scratch, _) = change("jailed_child", &settings);
    assert_eq!(scratch.table(&["summary", "logs"]).sum("count"), 101);
}

#[test]
fn a_log_on_stdout_never_goes_to_a_file_that_the_host_opened_there() {
    for (name, recorded) in [
        ("replace_stdout", 11),
        ("replace_stdout_and_close_the_log", 1),
        ("keep_stdout_and_close_the_log", 11),
        ("replace_stdout_first", 0),
        ("close_stdout_first", 0),
    ] {
        for (log, stdout) in
            [("/dev/stdout", ">arm.log"), ("/proc/self/fd/1", ""), ("/dev/fd/1", "")]
        {
            let scratch = Scratch::default();
            let mut host = scratch.command("sh");
            host.args(["-c", &format!("\"$0\" {name} {stdout}")]).env("ARM_LOG", log);
            let output = host.arg(scratch.host("changes").get_program()).succeed();
            fs::write(scratch.path("piped.log"), &output.stdout).unwrap();

            let logs = Log::read(&["arm.log", "piped.log"].map(|name| scratch.path(name)));
            assert_eq!(logs.count("work"), recorded, "{name} {log}");
            assert_eq!(fs::read_to_string(scratch.path("data")).unwrap_or_default(), "");
            assert_eq!(output.stderr.contains("records are lost"), recorded < 11, "{name} {log}");
        }
    }
}

#[test]
fn a_stream_that_was_replaced_or_deleted_is_no_silent_loss() {
    for (script, log) in
        [("replace_third_first 3>arm.log", "/dev/fd/3"), ("delete_stdout >arm.log", "/dev/stdout")]
    {
        let scratch = Scratch::default();
        let mut host = scratch.command("sh");
        host.args(["-c", &format!("\"$0\" {script}")]).env("ARM_LOG", log);
        assert_one_warning(
            &host.arg(scratch.host("changes").get_program()).succeed(),
            "records are lost",
        );
        assert_eq!(fs::read_to_string(scratch.path("data")).unwrap_or_default(), "");
    }
}

#[test]
fn a_child_inherits_no_descriptor_of_a_rotation() {
    let (scratch, _) = change("fork_during_rotations", &[("ARM_LOG_MAX", "4K")]);
    assert!(scratch.path("arm.log.5").exists());
}

#[test]
fn a_warning_never_goes_to_a_file_that_the_host_opened_in_place_of_stderr() {
    for name in ["replace_stderr", "replace_stderr_first"] {
        let (scratch, _) = change(name, &[("ARM_BUFFER", "16K"), ("ARM_LOG_KEEP", "bad")]);
        assert!(scratch.log().lost() > 0);
        assert_eq!(fs::read_to_string(scratch.path("data")).unwrap(), "", "{name}");
    }
}

#[test]
fn idle_processes_let_go_of_a_deleted_log() {
    let scratch = Scratch::default();
    let mut host = scratch.host("changes").arg("idle_family").launch();
    let pids = [host.pid().to_string(), host.read_line(), host.read_line()];
    let holders = || {
        let descriptors =
            pids.iter().flat_map(|pid| fs::read_dir(format!("/proc/{pid}/fd")).unwrap());
        let files = descriptors.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
        files.filter(|file| file.starts_with(scratch.path(""))).count()
    };
    assert_eq!(holders(), 3);
    fs::remove_file(scratch.path("arm.log")).unwrap();
    wait_until("nobody holds the log", || holders() == 0);
    assert_eq!(scratch.list(""), [""; 0]);
    assert_eq!(host.succeed().stderr, "");
    assert_eq!(scratch.log().count("work"), 10);
}

/// The transactions that one file has recorded or counted as lost.
fn counted_in(scratch: &Scratch, name: &str) -> u64 {
    let log = fs::read(scratch.path("logs").join(name)).unwrap();
    // A limit on the file's size may have torn a line, which is then written again.
    let records =
        log.split_inclusive(|&byte| byte == b'\n').filter_map(|line| parse_line(line).ok()?);
    let count = |record: Record<'_>| match record.body {
        Body::Stop { .. } => 1,
        Body::Lost { count } => count,
        Body::Totals(totals) => totals.decode().unwrap().tally.count,
        _ => 0,
    };
    records.map(count).sum()
}

/// `SEEDS=2000` makes a longer run.
#[test]
#[ignore = "needs root"]
fn random_changes_harm_no_host_and_everything_is_counted() {
    let seeds = std::env::var("SEEDS").map_or(60, |seeds| seeds.parse().unwrap());
    let mut wholly_written = 0;
    for seed in 0..seeds {
        let scratch = open_folder_with_jail();
        let mut host = scratch.host("restless");
        host.arg(seed.to_string()).env("ARM_LOG", "logs/arm.log").env("ARM_FLUSH", "1ms");
        let ways = [
            ("ARM_SLOW", "1ms"),
            ("ARM_SPOOL", "spool"),
            ("ARM_BUFFER", "64K"),
            ("ARM_LOG_MAX", "200K"),
        ];
        host.envs(ways.get(seed % 5).copied()).env("ARM_LOG_KEEP", "500");
        let [started, flushed, gave_up_root] = host.succeed().numbers()[..] else { panic!() };

        let own = fs::read_to_string(scratch.path("own")).unwrap();
        assert_eq!(own.trim_matches('h'), "", "seed {seed}");
        assert_eq!(scratch.command("find").args(["jail", "-type", "f"]).succeed().stdout, "");
        let is_roots = |name: &String| owner(&scratch, &format!("logs/{name}")) == (0, 0);
        assert!(gave_up_root == 1 || scratch.list("logs").iter().all(is_roots), "seed {seed}");
        let counted = scratch.list("logs").iter().map(|name| counted_in(&scratch, name)).sum();
        assert!((flushed..=started).contains(&counted), "seed {seed}: {counted} of {started}");
        wholly_written += usize::from(flushed == started);
    }
    assert!(wholly_written > seeds / 3, "only {wholly_written} hosts could write to the end");
}
