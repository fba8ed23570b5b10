//! fastrace, with one root for each burst, and a reporter that only counts.

use std::cell::RefCell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use fastrace::Span;
use fastrace::collector::{Config, Reporter, SpanContext, SpanRecord};
use fastrace::local::{LocalParentGuard, LocalSpan};

use crate::drive::Contender;

/// With the default of a second, a short run would be collected only at its end, and would pay
/// for fresh memory all along.
const REPORT_INTERVAL: Duration = Duration::from_millis(10);

static ARRIVED: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// The guard comes first, as it must be dropped first.
    static ROOT: RefCell<Option<(LocalParentGuard, Span)>> = const { RefCell::new(None) };
}

struct Counter;

impl Reporter for Counter {
    fn report(&mut self, spans: Vec<SpanRecord>) {
        ARRIVED.fetch_add(spans.iter().filter(|span| span.name == "work").count() as u64, Relaxed);
    }
}

pub fn spans() -> Contender {
    extern "C" fn pairs(count: i32) {
        ROOT.with_borrow(|root| {
            let (_, root) = root.as_ref().unwrap();
            for _ in 0..count {
                let _span = Span::enter_with_parent("work", root);
            }
        });
    }
    under_a_root(pairs)
}

pub fn local_spans() -> Contender {
    extern "C" fn pairs(count: i32) {
        for _ in 0..count {
            let _span = LocalSpan::enter_with_local_parent("work");
        }
    }
    under_a_root(pairs)
}

fn under_a_root(pairs: extern "C" fn(i32)) -> Contender {
    extern "C" fn enter() {
        let root = Span::root("burst", SpanContext::random());
        ROOT.set(Some((root.set_local_parent(), root)));
    }
    extern "C" fn leave() {
        ROOT.set(None);
    }
    extern "C" fn finish() -> u64 {
        fastrace::flush();
        ARRIVED.load(Relaxed)
    }
    fastrace::set_reporter(Counter, Config::default().report_interval(REPORT_INTERVAL));
    Contender { pairs, enter: Some(enter), leave: Some(leave), finish }
}
