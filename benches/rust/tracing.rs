//! `tracing`, which writes one line when a span closes, through its non-blocking writer.

use std::fs::File;
use std::io::BufWriter;
use std::sync::Mutex;

use tracing_appender::non_blocking::WorkerGuard;
use tracing_subscriber::fmt::format::FmtSpan;

use crate::drive::{Contender, attributes};

static WORKER: Mutex<Option<WorkerGuard>> = Mutex::new(None);

pub fn spans() -> Contender {
    extern "C" fn pairs(count: i32) {
        for _ in 0..count {
            let _span = tracing::info_span!("work").entered();
        }
    }
    extern "C" fn finish() -> u64 {
        // Dropping the guard waits for the worker.
        *WORKER.lock().unwrap() = None;
        0
    }
    let file = BufWriter::new(File::create("tracing.log").unwrap());
    let (writer, worker) = tracing_appender::non_blocking(file);
    *WORKER.lock().unwrap() = Some(worker);
    let format = tracing_subscriber::fmt().with_span_events(FmtSpan::CLOSE).with_target(false);
    format.with_ansi(false).with_writer(writer).init();
    Contender::new(pairs, finish)
}

pub fn with_attributes() -> Contender {
    extern "C" fn pairs(count: i32) {
        let (client, bytes) = attributes();
        for _ in 0..count {
            let _span = tracing::info_span!("work", client, bytes).entered();
        }
    }
    Contender { pairs, ..spans() }
}
