//! fastrace, with one root for each burst, and a reporter that only counts.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use fastrace::Span;
use fastrace::collector::{Config, Reporter, SpanContext, SpanRecord};
use fastrace::local::{LocalParentGuard, LocalSpan};

use crate::drive::{Contender, attributes};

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

/// A property is a string, so the number must become one. The label is not even copied.
fn properties((client, bytes): (&'static str, i64)) -> [(&'static str, Cow<'static, str>); 2] {
    [("client", client.into()), ("bytes", bytes.to_string().into())]
}

pub fn spans<const WITH_ATTRIBUTES: bool>() -> Contender {
    extern "C" fn pairs<const WITH_ATTRIBUTES: bool>(count: i32) {
        let attributes = attributes();
        ROOT.with_borrow(|root| {
            let (_, root) = root.as_ref().unwrap();
            for _ in 0..count {
                let span = Span::enter_with_parent("work", root);
                if WITH_ATTRIBUTES {
                    let _span = span.with_properties(|| properties(attributes));
                }
            }
        });
    }
    under_a_root(pairs::<WITH_ATTRIBUTES>)
}

pub fn local_spans<const WITH_ATTRIBUTES: bool>() -> Contender {
    extern "C" fn pairs<const WITH_ATTRIBUTES: bool>(count: i32) {
        let attributes = attributes();
        for _ in 0..count {
            let span = LocalSpan::enter_with_local_parent("work");
            if WITH_ATTRIBUTES {
                let _span = span.with_properties(|| properties(attributes));
            }
        }
    }
    under_a_root(pairs::<WITH_ATTRIBUTES>)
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
