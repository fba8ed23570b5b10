//! OTLP's spans and their ids.

use arm_report::export::otlp::messages::{Span, TracesData};
use insta::assert_snapshot;
use prost::Message;

use super::{client_and_server, exported};
use crate::log::{EPOCH_NS, Log};
use crate::report;

pub fn spans(bytes: &[u8]) -> Vec<Span> {
    let resources = TracesData::decode(bytes).unwrap().resource_spans.into_iter();
    let spans = resources.flat_map(|it| it.scope_spans.spans);
    spans.map(|span| Span::decode(span.as_slice()).unwrap()).collect()
}

fn ids(spans: &[Span]) -> String {
    let hex = |id: &[u8]| id.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let line = |it: &Span| {
        let [trace, span, parent] =
            [&it.trace_id, &it.span_id, &it.parent_span_id].map(|id| hex(id));
        format!("{trace} {span} {parent:16} {}\n", it.name)
    };
    spans.iter().map(line).collect()
}

#[test]
fn one_trace_spans_hosts_and_its_ids_never_change() {
    let all = spans(&exported("otlp", &[], &client_and_server()));
    assert_snapshot!(ids(&all), @r"
    000000000000000105c13d56f9c5a95e 05c13d56f9c5a95e                  call
    000000000000000105c13d56f9c5a95e e298d3f69ba880c1 05c13d56f9c5a95e serve
    000000000000000105c13d56f9c5a95e c9a768a282095772 e298d3f69ba880c1 disk
    ");
    let filtered = spans(&exported("otlp", &["--where", "host=host2"], &client_and_server()));
    assert_eq!(filtered, all[1..]);
}

#[test]
fn a_tree_joins_its_callers_trace_which_is_no_attribute() {
    const SAMPLE: &str = include_str!("v1-trace.log");
    let all = spans(&exported("otlp", &[], SAMPLE));
    assert_snapshot!(ids(&all), @r"
    4bf92f3577b34da6a3ce929d0e0e4736 e298d3f69ba880c1 00f067aa0ba902b7 request
    4bf92f3577b34da6a3ce929d0e0e4736 c9a768a282095772 e298d3f69ba880c1 disk_read
    ");
    assert_eq!(spans(&exported("otlp", &["--where", "transaction=disk_read"], SAMPLE)), all[1..]);
    for format in ["otlp", "csv", "perfetto"] {
        assert!(!String::from_utf8_lossy(&exported(format, &[], SAMPLE)).contains("arm.trace"));
    }
    let damaged = spans(&exported("otlp", &[], &SAMPLE.replace("-00f0", "-")));
    assert!(ids(&damaged).starts_with("0000000000000002e298d3f69ba880c1 e298d3f69ba880c1   "));
}

#[test]
fn an_unfinished_span_has_no_length_and_says_how_long_it_was_open() {
    let mut log = Log::new();
    log.start("stuck", 5, "");
    log.record("exit", 105, "");
    let [span] = &spans(&exported("otlp", &[], &log.unclosed()))[..] else { panic!() };
    assert_eq!([span.start_time_unix_nano, span.end_time_unix_nano], [EPOCH_NS + 5; 2]);
    let value = |key| span.attributes.iter().find(|it| it.key == key).map(|it| it.value.clone());
    assert_eq!(value("status").unwrap().string_value.unwrap(), "unfinished");
    assert_eq!(value("open_ns").unwrap().int_value, Some(100));
    assert_eq!((value("self_ns"), &span.status), (None, &None));
}

#[test]
fn a_trace_of_very_many_spans_gets_a_warning() {
    let mut log = Log::new();
    log.span("session", 0..20_000, "", |log| {
        (0..10_000).for_each(|at| _ = log.leaf("request", at..at + 1, ""));
    });
    let (log, args) = (log.close(), ["export", "--to", "otlp", "-o", "/dev/null"]);
    assert!(report(&args, &log).stderr.contains("One trace has 10,001 spans"));
    assert_eq!(report(&[&args[..], &["--root", "request"]].concat(), &log).stderr, "");
}
