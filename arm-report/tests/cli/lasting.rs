//! Classes that are open by design, in a log that does not say so.

use crate::log::Log;
use crate::{json, rows, text};

#[test]
fn people_get_a_note_and_programs_get_the_rows() {
    let mut log = Log::new();
    log.leaf("smb2.read", 0..100, "");
    log.leaf("smb2.change_notify", 200..9_000_000, "");
    let log = log.close();
    for command in
        ["summary", "tree", "slowest", "history", "histogram", "busiest --by=transaction"]
    {
        let args = Vec::from_iter(command.split(' '));
        let shown = text(&args, &log);
        let (table, notes) = shown.split_once("note:").unwrap();
        assert!(table.contains("smb2.read") && !table.contains("notify"), "{shown}");
        assert!(notes.contains("1 transaction open by design"), "{shown}");
        let named = text(&[&args[..], &["--transaction=smb2.change_notify"]].concat(), &log);
        assert!(named.contains("notify") && !named.contains("by design"), "{named}");
    }
    for command in ["summary", "slowest"] {
        assert_eq!(rows(&json(&[command], &log), &["transaction"])[0], "smb2.change_notify");
    }
    assert!(text(&["html", "-o-"], &log).contains("1 transaction open by design"));
}
