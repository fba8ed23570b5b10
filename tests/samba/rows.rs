//! A server's transactions, as `arm-report export` gives them.

use std::collections::BTreeMap;

use arm_tests::{Launch, Scratch, Smbd};

#[derive(Debug)]
pub struct Row(BTreeMap<String, String>);

impl Row {
    /// Empty where the transaction has no such attribute.
    pub fn text(&self, column: &str) -> &str {
        self.0.get(column).map_or("", String::as_str)
    }

    #[track_caller]
    pub fn number(&self, column: &str) -> u64 {
        self.text(column).parse().unwrap_or_else(|_| panic!("no {column} in {self:?}"))
    }
}

pub struct Rows(pub Vec<Row>);

impl Rows {
    /// Stops the server, which must have said nothing, lost nothing and left nothing unfinished.
    #[track_caller]
    pub fn of(server: &mut Smbd) -> Self {
        server.stop();
        let said = std::fs::read_to_string(server.scratch.path("log/output")).unwrap();
        assert!(!said.contains("arm: "), "{said}");
        for run in server.scratch.log().runs.values() {
            let faults = (run.lost, run.open.len(), run.stops_without_start);
            assert_eq!(faults, (0, 0, 0), "lost, unfinished, stops without a start");
        }
        Self::read(&server.scratch)
    }

    #[track_caller]
    pub fn read(scratch: &Scratch) -> Self {
        let csv = scratch.arm_report(&["export", "--to", "csv", "--strict", "arm.log"]).succeed();
        let mut reader = csv::Reader::from_reader(csv.stdout.as_bytes());
        Self(reader.deserialize().map(|row| Row(row.unwrap())).collect())
    }

    pub fn named(&self, name: &str) -> Vec<&Row> {
        self.0.iter().filter(|row| row.text("transaction") == name).collect()
    }

    /// Some columns of each transaction with this name, joined by spaces, and sorted.
    pub fn columns(&self, name: &str, columns: &[&str]) -> Vec<String> {
        let line = |row: &Row| columns.iter().map(|it| row.text(it)).collect::<Vec<_>>().join(" ");
        let mut lines: Vec<_> = self.named(name).into_iter().map(line).collect();
        lines.sort();
        lines
    }

    /// Like [`Self::columns`], with each line once.
    pub fn distinct(&self, name: &str, columns: &[&str]) -> Vec<String> {
        let mut lines = self.columns(name, columns);
        lines.dedup();
        lines
    }

    pub fn bytes(&self, name: &str) -> u64 {
        self.named(name).iter().filter_map(|row| row.text("bytes").parse::<u64>().ok()).sum()
    }

    /// The names of its reads, writes and syncs. On a busy machine it may have other children.
    pub fn transfers(&self, parent: &Row) -> Vec<&str> {
        let names = self.children(parent).into_iter().map(|row| row.text("transaction"));
        names.filter(|name| ["disk_read", "disk_write", "disk_sync"].contains(name)).collect()
    }

    pub fn children(&self, parent: &Row) -> Vec<&Row> {
        let id = (parent.text("run"), parent.text("id"));
        self.0.iter().filter(|row| (row.text("parent_run"), row.text("parent_id")) == id).collect()
    }

    /// Requires that each read and write moved just what its own disk calls did, and that there
    /// are no other disk reads and writes.
    #[track_caller]
    pub fn assert_disk_calls_match(&self) {
        for (request, call) in [("smb2.read", "disk_read"), ("smb2.write", "disk_write")] {
            for row in self.named(request).into_iter().filter(|it| !it.text("bytes").is_empty()) {
                let own =
                    self.children(row).into_iter().filter(|it| it.text("transaction") == call);
                let moved: u64 = own.map(|it| it.number("bytes")).sum();
                assert_eq!(moved, row.number("bytes"), "{row:?}");
            }
            let path = format!("{request};{call}");
            self.named(call).iter().for_each(|row| assert_eq!(row.text("path"), path));
        }
    }
}
