//! An administrator's usual tickets: each wait shows in the log that the shipped settings leave.

use std::fs::{self, File};
use std::process::Command;

use arm_tests::{Launch, Smbd, SmbdSetup, kill, wait_until};

use crate::rows::{Row, Rows};
use crate::{smbclient, torture};

const MS: u64 = 1_000_000;

fn thinned() -> SmbdSetup {
    Smbd::shipped().env("ARM_FILE_NAMES", "slow")
}

fn slow(calls: &str, setup: SmbdSetup) -> Smbd {
    let server = setup.faults(&[]).env("SLOW_CALLS", calls).start();
    File::create(server.scratch.path("slow")).unwrap();
    server
}

#[track_caller]
fn longest<'a>(rows: &'a Rows, path: &str) -> &'a Row {
    let all = rows.0.iter().filter(|row| row.text("path") == path);
    all.max_by_key(|row| row.number("duration_ns")).unwrap_or_else(|| panic!("no {path}"))
}

#[test]
#[ignore = "needs Samba"]
fn a_missing_name_shows_the_pass_through_its_folder() {
    let mut server = thinned().start();
    let folder = server.scratch.path("share/scans/inbox");
    fs::create_dir_all(&folder).unwrap();
    File::create(folder.join("0")).unwrap();
    (1..5000)
        .for_each(|name| fs::hard_link(folder.join("0"), folder.join(name.to_string())).unwrap());
    server.client("smbclient").args(["-c", "get scans/inbox/missing"]).launch().finish();
    let rows = Rows::of(&mut server);
    let pass = longest(&rows, "smb2.create;disk_list");
    assert_eq!((pass.text("file"), pass.number("entries")), ("scans/inbox", 5000));
    let shown = server.scratch.arm_report(&["slowest", "arm.log"]).succeed().stdout;
    assert!(shown.lines().any(|it| it.contains("disk_list") && it.contains("file=scans/inbox")));
}

#[test]
#[ignore = "needs Samba"]
fn each_kind_of_slow_metadata_is_a_child_of_its_request() {
    let mut server = slow("open stat xattr rename unlink mkdir", thinned());
    smbclient(&server, "encrypt", "mkdir a; put smb.conf a/b; ls a/*; rename a/b c; del c");
    let rows = Rows::of(&mut server);
    let paths = [
        "smb2.create;disk_open",
        "smb2.create;disk_stat",
        "smb2.create;disk_xattr",
        "smb2.create;disk_change",
        "smb2.set_info;disk_rename",
        "smb2.close;disk_unlink",
        "smb2.query_directory;disk_list;disk_open",
    ];
    for path in paths {
        let row = longest(&rows, path);
        assert!(row.number("duration_ns") >= 30 * MS && row.number("calls") >= 1, "{row:?}");
    }
    // Sums do not overlap, and lie inside their request.
    for create in rows.named("smb2.create") {
        let children: u64 = rows.children(create).iter().map(|it| it.number("duration_ns")).sum();
        assert_eq!(create.number("self_ns") + children, create.number("duration_ns"));
    }
}

#[test]
#[ignore = "needs Samba"]
fn a_slow_look_up_of_the_client_is_inside_its_connect() {
    let mut server = slow("host", thinned().setting("hostname lookups = yes"));
    smbclient(&server, "off", "ls");
    let rows = Rows::of(&mut server);
    let look_up = longest(&rows, "smb.connect;name_lookup");
    assert!(look_up.number("duration_ns") >= 30 * MS && look_up.text("client") == "127.0.0.1");
    assert_eq!(rows.columns("smb.connect", &["status"]), ["good"]);
}

#[test]
#[ignore = "needs Samba"]
fn a_wait_for_a_hung_holder_names_it_while_it_lasts() {
    const HELD: &str = "oplock_test/notshared_close";
    let mut server = thinned().start();
    let mut holder = server.client("smbtorture").arg("smb2.hold-oplock").launch();
    while !holder.read_error_line().contains("Waiting for oplock events") {}
    let mut status = server.scratch.command("smbstatus");
    let locks = status.args(["--configfile=smb.conf", "--locks"]).succeed().stdout;
    let lock = locks.lines().find(|line| line.contains(HELD)).unwrap();
    let its_smbd = lock.split(' ').next().unwrap().parse().unwrap();
    kill(its_smbd, libc::SIGSTOP);

    let waiter = server.client("smbclient").args(["-c", &format!("get {HELD} copy")]).launch();
    let who = [server.user(), "127.0.0.1".into()];
    wait_until("the wait shows", || {
        let open = server.scratch.table(&["unfinished", "arm.log"]);
        open.rows().iter().any(|row| {
            row["transaction"] == "lease_break"
                && [&row["holder_user"], &row["holder_client"]] == [&who[0], &who[1]]
        })
    });
    kill(its_smbd, libc::SIGCONT);
    waiter.finish();
    drop(holder);
    let rows = Rows::of(&mut server);
    let wait = longest(&rows, "smb2.create;lease_break");
    assert!(wait.number("duration_ns") >= 20 * MS && wait.text("file") == HELD, "{wait:?}");
}

#[test]
#[ignore = "needs Samba"]
fn only_a_break_that_is_waited_for_is_a_child() {
    // The second breaks read oplocks, which nobody waits for. The third breaks its own lease.
    let waits =
        [("smb2.oplock.exclusive2", 1), ("smb2.oplock.levelii500", 0), ("smb2.lease.breaking1", 1)];
    for (test, count) in waits {
        let mut server = Smbd::measured().start();
        torture(&server, &[test]);
        let breaks = Rows::of(&mut server).columns("lease_break", &["path", "holder_user"]);
        assert_eq!(
            breaks,
            vec![format!("smb2.create;lease_break {}", server.user()); count],
            "{test}"
        );
    }
}

#[test]
#[ignore = "needs Samba"]
fn replies_to_a_client_that_does_not_read_wait_for_room() {
    // In order, so that the first reply fills the pipe while others are still to come.
    let setup = thinned().setting("aio read size = 0").setting("smb2 max read = 1048576");
    let mut server = setup.setting("socket options = SO_SNDBUF=65536 SO_RCVBUF=65536").start();
    File::create(server.scratch.path("share/big")).unwrap().set_len(40 << 20).unwrap();
    // It stops reading its socket while the pipe is full.
    let command = "get big -";
    let mut client = server.client("smbclient");
    let client = client.args(["-c", command]).stdout(std::process::Stdio::piped());
    let client = client.stderr(std::process::Stdio::null()).spawn().unwrap();
    wait_until("a reply waits", || {
        let open = server.scratch.table(&["unfinished", "arm.log"]);
        open.rows().iter().any(|row| row["transaction"] == "send_wait")
    });
    assert!(client.wait_with_output().unwrap().status.success());
    let rows = Rows::of(&mut server);
    assert!(longest(&rows, "smb2.read;send_wait").number("duration_ns") >= 20 * MS);
}

#[test]
#[ignore = "needs Samba, iproute2 and root"]
fn small_replies_on_a_slow_link_are_a_wait_and_on_a_good_one_not() {
    // SAFETY: it takes no pointers. This thread, and what it starts, gets a network of its own.
    assert_eq!(unsafe { libc::unshare(libc::CLONE_NEWNET) }, 0);
    let run = |program, line: &str| Command::new(program).args(line.split(' ')).succeed();
    run("ip", "link set lo up mtu 1500 gso_max_segs 1");
    let waits = || {
        let mut server = thinned().start();
        fs::write(server.scratch.path("share/small"), [7; 32_768]).unwrap();
        smbclient(&server, "off", &"get small /dev/null; !sleep 0.06;".repeat(6));
        let who = format!("127.0.0.1 {} data", server.user());
        let waits = Rows::of(&mut server).columns("send_wait", &["client", "user", "share"]);
        assert!(waits.iter().all(|labels| *labels == who), "{waits:?}");
        waits.len()
    };
    // A client that gets no processor for a moment does make a reply wait.
    assert!(waits() <= 1);
    run("tc", "qdisc add dev lo root handle 1: htb default 1");
    run("tc", "class add dev lo parent 1: classid 1:1 htb rate 2mbit quantum 1500");
    assert!(waits() >= 5);
}
