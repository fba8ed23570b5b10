//! Who asked, and for what.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use arm_tests::{Launch, Smbd};

use crate::rows::Rows;
use crate::{round_trip, smbclient};

#[test]
#[ignore = "needs Samba"]
fn requests_carry_their_user_share_client_sizes_and_wait() {
    for protection in ["off", "encrypt"] {
        let mut server = Smbd::measured().start();
        round_trip(&server, protection, 5000);
        smbclient(&server, protection, "rename payroll.xls old.xls");
        let rows = Rows::of(&mut server);
        let who = format!("{} data 127.0.0.1", server.user());
        for name in ["smb2.create", "smb2.read", "smb2.write", "smb2.close", "disk_read"] {
            assert_eq!(rows.distinct(name, &["user", "share", "client"]), [&*who], "{name}");
            assert!(rows.named(name).iter().all(|row| row.number("wait_ns") < 90_000_000_000));
        }
        assert_eq!(rows.distinct("smb2.negotiate", &["user", "share", "client"]), ["  127.0.0.1"]);
        assert_eq!(rows.distinct("smb2.session_setup", &["user"]), ["".into(), server.user()]);
        assert_eq!(rows.columns("smb2.read", &["bytes_in", "bytes_out"]), ["113 5080"]);
        assert_eq!(rows.columns("smb2.write", &["bytes_in", "bytes_out"]), ["5112 80"]);
        assert_eq!(rows.columns("smb2.set_info", &["subop"]), ["file.rename"]);
        assert_eq!(rows.distinct("smb2.ioctl", &["ioctl", "share"]), ["0x00060194 IPC$"]);
    }
}

#[test]
#[ignore = "needs Samba and root"]
fn the_user_is_who_logged_on_and_not_whom_the_share_forces() {
    let mut server = Smbd::measured().setting("force user = daemon").start();
    fs::set_permissions(server.scratch.path("share"), PermissionsExt::from_mode(0o777)).unwrap();
    round_trip(&server, "off", 5000);
    let owner = |path| fs::metadata(server.scratch.path(path)).unwrap().uid();
    assert_ne!(owner("share/payroll.xls"), owner("share"));
    let rows = Rows::of(&mut server);
    for name in ["smb2.tree_connect", "smb2.create", "smb2.read", "smb2.tree_disconnect"] {
        assert_eq!(rows.distinct(name, &["user"]), [server.user()], "{name}");
    }
}

#[test]
#[ignore = "needs Samba"]
fn a_share_is_one_row_however_clients_spell_it_and_either_spelling_selects_it() {
    let mut server = Smbd::measured().setting("[Büro]").setting("path = /tmp").start();
    for share in ["BÜRO", "büro"] {
        server.client_of("smbclient", share).args(["-c", "ls absent"]).launch().finish();
    }
    let rows = Rows::of(&mut server);
    assert_eq!(rows.distinct("smb2.tree_connect", &["share"]), ["Büro", "IPC$"]);
    assert_eq!(rows.distinct("smb2.create", &["share"]), ["Büro"]);
    for filter in ["share=BÜRO", "share=Büro"] {
        let selected = server.scratch.table(&["summary", "--where", filter, "arm.log"]);
        assert_eq!(selected.cell("smb2.tree_connect", "count"), 2, "{filter}");
    }
}

#[test]
#[ignore = "needs Samba"]
fn an_open_says_what_it_is_for() {
    let mut server = Smbd::measured().env("ARM_FILE_NAMES", "1").start();
    for name in ["share/doomed", "share/read"] {
        fs::write(server.scratch.path(name), "text").unwrap();
    }
    smbclient(&server, "off", "put smb.conf written; get read copy; mkdir made; del doomed");
    let mut opens = Rows::of(&mut server).distinct("smb2.create", &["file", "subop"]);
    opens.retain(|open| !open.starts_with(' '));
    assert_eq!(opens, ["doomed delete", "made create", "read open", "written truncate"]);
}

#[test]
#[ignore = "needs Samba"]
fn no_file_name_is_logged_by_default() {
    let mut server = Smbd::measured().start();
    round_trip(&server, "off", 5000);
    server.client("smbclient").args(["-c", "ls pay*; get payslip"]).launch().finish();
    assert_eq!(Rows::of(&mut server).distinct("smb2.create", &["file"]), [""]);
    assert!(!fs::read_to_string(server.scratch.path("arm.log")).unwrap().contains("pay"));
}

#[test]
#[ignore = "needs Samba"]
fn file_names_are_logged_on_request() {
    let mut server = Smbd::measured().env("ARM_FILE_NAMES", "1").start();
    smbclient(&server, "encrypt", "mkdir Büro; put smb.conf \"Büro/a b\"; get \"Büro/a b\" copy");
    let rows = Rows::of(&mut server);
    assert_eq!(rows.distinct("smb2.create", &["file"]), ["Büro", "Büro/a b"]);
    for name in ["smb2.read", "smb2.write", "disk_read"] {
        assert_eq!(rows.distinct(name, &["file"]), ["Büro/a b"], "{name}");
    }
}

/// Reads 3,000 files once each, and among them one file 100 times.
fn read_many_files(settings: &[(&str, &str)]) -> Smbd {
    let setup = settings.iter().fold(Smbd::measured(), |setup, it| setup.env(it.0, it.1));
    let (mut server, mut commands) = (setup.start(), String::new());
    fs::create_dir(server.scratch.path("share/docs")).unwrap();
    for name in (0..3100).map(|at| if at % 31 == 30 { "hot".into() } else { format!("f{at}") }) {
        fs::write(server.scratch.path(&format!("share/docs/{name}")), "text").unwrap();
        commands += &format!("get docs/{name} /dev/null;");
    }
    smbclient(&server, "off", &commands);
    server.stop();
    server
}

#[test]
#[ignore = "needs Samba"]
fn a_thinned_log_with_file_names_is_smaller_than_a_full_one_and_names_the_hot_file() {
    let [full, thinned] =
        ["", "20ms"].map(|slow| read_many_files(&[("ARM_FILE_NAMES", "1"), ("ARM_SLOW", slow)]));
    let [full_bytes, thinned_bytes] =
        [&full, &thinned].map(|it| fs::metadata(it.scratch.path("arm.log")).unwrap().len());
    assert!(thinned_bytes < full_bytes, "{thinned_bytes} bytes, and {full_bytes} in full");
    let view = ["summary", "--transaction", "smb2.read", "--by", "file", "arm.log"];
    let table = thinned.scratch.table(&view);
    let reads_of = |is_wanted: fn(&str) -> bool| -> u64 {
        let rows = table.rows().iter().filter(|row| row["file"].as_str().is_some_and(is_wanted));
        rows.map(|row| row["count"].as_u64().unwrap()).sum()
    };
    assert_eq!(reads_of(|file| file == "docs/hot"), 100);
    assert_eq!(reads_of(|file| file.starts_with("docs/")), 3100);
}

#[test]
#[ignore = "needs Samba"]
fn names_can_be_kept_to_the_trees_that_are_slow_or_failed() {
    let setup = Smbd::measured().env("ARM_FILE_NAMES", "slow");
    let mut server = setup.env("ARM_SLOW", "smb2.write=0ns,*=never").start();
    smbclient(&server, "off", "put smb.conf written; mkdir unnamed");
    server.client("smbclient").args(["-c", "get missing"]).launch().finish();
    server.stop();
    let log = fs::read_to_string(server.scratch.path("arm.log")).unwrap();
    let named =
        ["written", "missing", "unnamed"].map(|name| log.contains(&format!("file={name:?}")));
    assert_eq!(named, [true, true, false]);
}
