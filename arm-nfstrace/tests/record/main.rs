//! What `record` refuses before it touches a kernel. A plain folder stands in for tracefs.

use std::fs;
use std::process::Command;

/// The message for these flags, where tracefs holds these folders.
fn refusal(folders: &[&str], flags: &str) -> String {
    let scratch = tempfile::tempdir().unwrap();
    for folder in folders {
        fs::create_dir_all(scratch.path().join("tracing").join(folder)).unwrap();
    }
    let mut record = Command::new(env!("CARGO_BIN_EXE_arm-nfstrace"));
    record.current_dir(&scratch).args(["record", "--tracefs", "tracing"]);
    let output = record.args(flags.split(' ')).output().unwrap();
    assert_eq!(output.status.code(), Some(2), "{output:?}");
    assert!(!scratch.path().join("nfs.log").exists());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn each_refusal_names_its_cause() {
    let client = ["instances", "events/nfs"];
    for (folders, flags, cause) in [
        (&client[..0], "-o nfs.log", "mount -t tracefs tracefs tracing"),
        (&client[..1], "-o nfs.log", "modprobe -a nfs nfsd"),
        (&client, "-o nfs.log --layers vfs", "modprobe -a nfsd"),
        (&client, "-o nfs.log --side client --layers vfs", "--side leaves none of the layers"),
        (&client, "-o nfs.log --pid 5000000", "--pid 5000000: there is no such process"),
        (&client, "-o nfs.log --deepen 5s", "--slow"),
        (&client, "-o nfs.log --slow 1s --deepen 5", "such as 30s"),
        (&client, "-o nfs.log --slow 1s --deepen 5s --layers fop", "must include rpc or request"),
        (&client, "-o nowhere/nfs.log", "cannot open nowhere/nfs.log"),
    ] {
        let message = refusal(folders, flags);
        assert!(message.contains(cause), "{flags}: {message}");
    }
}
