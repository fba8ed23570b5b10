//! How quickly, and in how much memory, a long kernel trace becomes a log.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufWriter, Write};

use arm_tests::{Launch, Scratch, release, repository};

use crate::contest::{self, Contender};
use crate::report::measure;

/// A real trace of all layers, and the RPCs that `mountstats` counted for it.
const SAMPLE: &str = "arm-nfstrace/tests/import/samples/v42-linux-6.12.txt.gz";
const SAMPLE_RPCS: u64 = 34;
const COPIES: u64 = 2000;

/// Counts the RPCs, and pairs nothing.
const AWK: &str = r#"$5 == "rpc_stats_latency:" { rpcs++ } END { print rpcs }"#;

pub fn compare() {
    let scratch = Scratch::default();
    let events = write_trace(&scratch);
    let run = |command: &[&OsStr]| {
        let ([seconds, peak_mb], printed) = measure(&scratch, command, &["trace.txt"]);
        ([events as f64 / seconds / 1e6, peak_mb], printed)
    };
    let counts = |command: &[&str], wanted: u64| {
        let (figures, printed) = run(&command.iter().map(OsStr::new).collect::<Vec<_>>());
        assert_eq!(printed.split_whitespace().next(), Some(&*wanted.to_string()));
        figures
    };
    let import = || {
        let program = release("arm-nfstrace");
        let (figures, _) = run(&[program.as_ref(), "import".as_ref(), "-oarm.log".as_ref()]);
        let rpcs = scratch.table(&["summary", "--transaction", "nfs.v4.*", "arm.log"]);
        assert_eq!((rpcs.sum("count"), rpcs.lost()), (SAMPLE_RPCS * COPIES, 0));
        figures
    };
    let contenders = [
        Contender { name: "arm-nfstrace import", run: &import },
        Contender {
            name: "mawk, counting RPCs",
            run: &|| counts(&["mawk", AWK], SAMPLE_RPCS * COPIES),
        },
        Contender { name: "wc -l", run: &|| counts(&["wc", "-l"], events) },
    ];
    release("arm-nfstrace");
    let title = format!("A kernel trace of {events} events");
    contest::hold(&title, ["million events a second", "MB at the peak"], 5, &contenders);
}

/// Writes the sample again and again, each time 100 seconds later. Gives the number of events.
fn write_trace(scratch: &Scratch) -> u64 {
    let sample = scratch.command("gzip").arg("-dc").arg(repository().join(SAMPLE)).succeed().stdout;
    let around_time = |line| {
        let time = str::find(line, "] ").unwrap() + "] ..... ".len();
        (&line[..time], line[time..].trim_start())
    };
    let lines: Vec<_> = sample.lines().filter(|it| !it.starts_with('#')).map(around_time).collect();
    let mut trace = BufWriter::new(File::create(scratch.path("trace.txt")).unwrap());
    for copy in 1..=COPIES {
        lines.iter().for_each(|(head, rest)| writeln!(trace, "{head}{copy}{rest}").unwrap());
    }
    trace.flush().unwrap();
    lines.len() as u64 * COPIES
}
