//! Boots a guest, and reads what its job left.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use arm_tests::{Launch, Log, Table, release, repository};
use serde_json::Value;

/// The files of a finished job. They stay under the target folder, for a look after a failure.
pub struct Guest(PathBuf);

impl Guest {
    pub fn run(job: &str, cpus: u32) -> Self {
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("nfs");
        let out = cache.join(job);
        if out.exists() {
            fs::remove_dir_all(&out).unwrap();
        }
        // The script has its own time limit, which allows for a download.
        let booted = Command::new("tests/nfs/boot.sh")
            .current_dir(repository())
            .args([&cache, &out])
            .args([cpus.to_string(), format!("tests/nfs/guest/{job}.sh")])
            .args([release("arm-nfstrace"), release("arm-report")])
            .arg("tests/support/stat_client.pl")
            .output()
            .unwrap();
        assert!(booted.status.success(), "{}", String::from_utf8_lossy(&booted.stderr));
        Self(out)
    }

    #[track_caller]
    pub fn text(&self, file: &str) -> String {
        fs::read_to_string(self.0.join(file)).unwrap_or_else(|error| panic!("{file}: {error}"))
    }

    pub fn words(&self, file: &str) -> Vec<String> {
        self.text(file).split_whitespace().map(String::from).collect()
    }

    pub fn has(&self, file: &str) -> bool {
        self.0.join(file).exists()
    }

    /// The log, as the strict reader sees it.
    pub fn log(&self, file: &str) -> Log {
        Log::read(&[self.0.join(file)])
    }

    /// The sorted rows of a table, as these columns, with `-` for nothing.
    #[track_caller]
    pub fn rows(&self, words: &str, columns: &str) -> Vec<String> {
        let cell = |cell: &Value| match cell.as_str() {
            _ if cell.is_null() || cell == "" => "-".to_owned(),
            text => text.map_or_else(|| cell.to_string(), str::to_owned),
        };
        let row =
            |row: &Value| Vec::from_iter(columns.split(' ').map(|it| cell(&row[it]))).join("|");
        let mut rows = Vec::from_iter(self.table(words).rows().iter().map(row));
        rows.sort();
        rows
    }

    /// The table that `arm-report` gives for these words.
    #[track_caller]
    pub fn table(&self, words: &str) -> Table {
        let mut report = Command::new(release("arm-report"));
        report.current_dir(&self.0).args(words.split(' ')).args(["--strict", "--format=json"]);
        Table::parse(&report.succeed().stdout)
    }
}

/// One text column of a table's rows.
pub fn column<'a>(table: &'a Table, name: &str) -> Vec<&'a str> {
    table.rows().iter().map(|row| row[name].as_str().unwrap_or_default()).collect()
}

/// The sum of a column over the rows whose `key` begins with `prefix`.
pub fn sum(table: &Table, key: &str, prefix: &str, column: &str) -> u64 {
    let chosen = |row: &&Value| row[key].as_str().is_some_and(|it| it.starts_with(prefix));
    table.rows().iter().filter(chosen).filter_map(|row| row[column].as_u64()).sum()
}
