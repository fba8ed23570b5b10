//! `arm-report set`, on an smbd that is serving.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use arm_tests::{Launch, Scratch, Smbd, compiler, wait_until};

use crate::notes;
use crate::rows::Rows;

#[track_caller]
fn set(server: &Smbd, flags: &str) -> String {
    server.scratch.arm_report(&["set", "arm.log"]).args(flags.split_whitespace()).succeed().stdout
}

fn now_ns() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64
}

#[test]
#[ignore = "needs Samba and root"]
fn one_users_every_request_is_kept_for_a_while_and_counts_stay_exact() {
    let mut server = Smbd::shipped().env("ARM_SLOW", "1h").start();
    server.admit("daemon");
    fs::set_permissions(server.scratch.path("share"), PermissionsExt::from_mode(0o777)).unwrap();
    fs::write(server.scratch.path("share/a"), "text").unwrap();
    let mut clients =
        ["daemon", &server.user()].map(|user| server.client_as(user, "smbclient", "data").launch());
    // Each client reads ten times. It gives the time before and after.
    let mut rounds = 0;
    let mut round = || {
        rounds += 1;
        let began = now_ns();
        for (at, client) in clients.iter_mut().enumerate() {
            // smbclient reads ahead and then waits for more, so it gets one line at a time.
            for line in 0..10 {
                let copy = format!("copy-{rounds}-{at}-{line}");
                client.tell(&format!("get a {copy}"));
                let has_come =
                    || fs::read(server.scratch.path(&copy)).is_ok_and(|it| it == b"text");
                wait_until("the file has come", has_come);
            }
        }
        [began, now_ns()]
    };
    round();
    set(&server, "--full --where user=daemon --for 2s");
    let control = fs::read_to_string(server.scratch.path(".arm.log.arm-set")).unwrap();
    let until: u64 = control.split(' ').nth(1).unwrap().parse().unwrap();
    let (mut within, mut begun_within) = (0, 0);
    while let [began, ended] = round()
        && began < until
    {
        within += 10 * usize::from(ended < until);
        begun_within += 10;
    }
    for mut client in clients {
        client.close_input();
        client.succeed();
    }
    server.stop();
    assert!(set(&server, "").starts_with("No change"));
    let summary = server.scratch.summary();
    assert_eq!([summary.cell("smb2.read", "count"), summary.lost()], [20 * rounds, 0]);
    assert_eq!(summary.cell("disk_read", "count"), 20 * rounds);
    let rows = Rows::read(&server.scratch);
    for name in ["smb2.read", "disk_read"] {
        let (kept, others): (Vec<_>, Vec<_>) =
            rows.named(name).into_iter().partition(|row| row.text("user") == "daemon");
        // Whatever is open as the change begins or ends is written whole.
        assert!((within..=begun_within + 1).contains(&kept.len()), "{} of {within}", kept.len());
        assert!(others.len() <= 2, "{} of another user", others.len());
    }
    assert!(notes(&server.scratch).contains("set --full --where user=daemon` changed"));
}

#[test]
#[ignore = "needs Samba"]
fn file_names_come_and_go_on_an_idle_connection() {
    let own = Scratch::default();
    let (module, seen) = (own.path("module.so"), own.path("seen"));
    compiler("cc").args(["-shared", "-fPIC", "tests/c/file_labels.c", "-o"]).arg(&module).succeed();
    let setup = Smbd::measured().share("other").env("ARM_MODULE", module).env("SEEN", &seen);
    let mut server = setup.start();
    let mut client = server.client("smbclient").launch();
    let mut put = |name: &str| {
        let closes = || server.scratch.log().count("smb2.close");
        let before = closes();
        client.tell(&format!("put smb.conf {name}"));
        wait_until("the file is closed", || closes() > before);
    };
    let change = |flags| {
        set(&server, flags);
        // The time that is promised. The writer falls asleep in it.
        std::thread::sleep(std::time::Duration::from_secs(1));
    };
    fs::write(server.scratch.path("other/secret-elsewhere"), "text").unwrap();
    put("secret-before");
    change("--file-names 1 --where share=DATA");
    put("named");
    server.client_of("smbclient", "other").args(["-c", "get secret-elsewhere"]).succeed();
    change("--file-names 1");
    put("public");
    set(&server, "--reset");
    put("secret-after");
    client.close_input();
    client.succeed();
    assert_eq!(Rows::of(&mut server).distinct("smb2.create", &["file"]), ["", "named", "public"]);
    assert!(!fs::read_to_string(server.scratch.path("arm.log")).unwrap().contains("secret"));
    let seen = fs::read_to_string(seen).unwrap();
    assert_eq!(BTreeSet::from_iter(seen.lines()), ["public"].into());
}

#[test]
#[ignore = "needs Samba"]
fn thresholds_and_a_pause_can_be_for_one_client() {
    let mut server = Smbd::measured().start();
    fs::write(server.scratch.path("share/a"), "text").unwrap();
    let others = "--pause --where client=10.0.0.7";
    for flags in [others, "--slow 1h --where client=127.0.0.1", "--pause --where client=127.0.0.1"]
    {
        set(&server, flags);
        // Its goodbye comes after the read has been recorded.
        server.client("smbclient").args(["-c", "get a copy"]).succeed();
    }
    server.stop();
    let summary = server.scratch.summary();
    assert_eq!(["smb2.read", "disk_read"].map(|name| summary.cell(name, "count")), [2, 2]);
    assert_eq!(Rows::read(&server.scratch).named("smb2.read").len(), 1);
    assert!(notes(&server.scratch).contains("while recording was paused"));
}
