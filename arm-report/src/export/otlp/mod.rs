//! OpenTelemetry's protocol: a span for each transaction, and a trace for each tree.

pub(crate) mod endpoint;
mod ids;
pub mod messages;
pub mod reply;
pub mod request;
pub(crate) mod settings;

use arm_log::{RunId, Status, trace};
use arm_read::catalog::Catalog;
use arm_read::stream::{Item, Measure, TransactionId, View};
use prost::Message;
use rustc_hash::FxHashMap;

use super::span::{self, Time, Value};
use crate::render::text::printable;
use crate::render::units::{bytes, count};
use ids::Ids;
use messages::{
    AnyValue, InstrumentationScope, KeyValue, Resource, ResourceSpans, SPAN_KIND_INTERNAL,
    STATUS_CODE_ERROR, STATUS_CODE_OK, ScopeSpans, Span, SpanStatus, TracesData,
};

/// A batch is passed on once it has this many bytes.
const BATCH_BYTES: usize = 512 << 10;

/// What the specification advises receivers to take in one request.
const REQUEST_BYTES: u64 = 20 << 20;

/// A trace of more spans than this is slow in a browser, and some stores cut it.
const COMFORTABLE_SPANS: u64 = 10_000;

/// Gives `deliver` each batch, encoded, and the number of its spans.
pub struct OtlpExport<F> {
    deliver: F,
    batch: TracesData,
    /// Where the batch has each application of each run.
    resources: FxHashMap<(RunId, String), usize>,
    batch_bytes: usize,
    batch_spans: u64,
    /// The root of the latest trace, and its spans so far.
    trace: Option<(TransactionId, u64)>,
    largest_trace_spans: u64,
}

impl<F: FnMut(&[u8], u64) -> anyhow::Result<()>> OtlpExport<F> {
    /// An export with no spans.
    pub fn new(deliver: F) -> Self {
        Self {
            deliver,
            batch: TracesData::default(),
            resources: FxHashMap::default(),
            batch_bytes: 0,
            batch_spans: 0,
            trace: None,
            largest_trace_spans: 0,
        }
    }

    /// Delivers the rest, and gives what there is to warn of.
    pub fn finish(mut self) -> anyhow::Result<Option<String>> {
        if self.batch_spans > 0 {
            self.deliver_batch()?;
        }
        Ok((self.largest_trace_spans > COMFORTABLE_SPANS).then(|| {
            format!(
                "One trace has {} spans, which a viewer may cut or fail to open. Use the filters, \
                 or --root to make traces of its parts.",
                count(self.largest_trace_spans)
            )
        }))
    }

    fn deliver_batch(&mut self) -> anyhow::Result<()> {
        let encoded = std::mem::take(&mut self.batch).encode_to_vec();
        self.resources.clear();
        self.batch_bytes = 0;
        (self.deliver)(&encoded, std::mem::take(&mut self.batch_spans))
    }
}

impl<F: FnMut(&[u8], u64) -> anyhow::Result<()>> View for OtlpExport<F> {
    fn wants_labels(&self) -> bool {
        true
    }

    fn wants_traces(&self) -> bool {
        true
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        let Some(time) = Time::of(item) else { return Ok(()) };
        let key = (item.id.run, catalog.class(item.class).application.clone());
        let at = *self.resources.entry(key).or_insert_with(|| {
            let resource = resource(item, catalog);
            self.batch_bytes += resource.encoded_len();
            self.batch.resource_spans.push(resource);
            self.batch.resource_spans.len() - 1
        });
        let span = span(item, time, catalog).encode_to_vec();
        self.batch_bytes += span.len();
        self.batch_spans += 1;
        self.batch.resource_spans[at].scope_spans.spans.push(span);

        let spans = 1 + self.trace.filter(|it| it.0 == item.root).map_or(0, |it| it.1);
        self.trace = Some((item.root, spans));
        self.largest_trace_spans = self.largest_trace_spans.max(spans);
        if self.batch_bytes >= BATCH_BYTES { self.deliver_batch() } else { Ok(()) }
    }
}

/// What there is to warn of about a file of this size.
pub(crate) fn file_warning(file_bytes: u64) -> Option<String> {
    (file_bytes > REQUEST_BYTES).then(|| {
        let size = bytes(file_bytes as f64);
        format!("A collector may refuse {size} in one request. --endpoint sends it in batches.")
    })
}

fn resource(item: &Item<'_>, catalog: &Catalog) -> ResourceSpans {
    let attributes = [
        ("service.name", Value::Text(printable(&catalog.class(item.class).application))),
        ("service.instance.id", Value::Text(item.id.run.to_string().into())),
        ("host.name", Value::Text(printable(catalog.host(item.origin.host)))),
        ("process.pid", Value::Number(item.origin.pid.into())),
    ];
    let (name, version) = (env!("CARGO_PKG_NAME").into(), env!("CARGO_PKG_VERSION").into());
    ResourceSpans {
        resource: Resource { attributes: attributes.map(key_value).into() },
        scope_spans: ScopeSpans { scope: InstrumentationScope { name, version }, spans: vec![] },
    }
}

fn span(item: &Item<'_>, time: Time, catalog: &Catalog) -> Span {
    let ids = Ids::of(item, catalog);
    let attributes = span::attributes(item, catalog).filter(|it| it.0.as_bytes() != trace::KEY);
    Span {
        trace_id: ids.trace.to_be_bytes().into(),
        span_id: ids.span.to_be_bytes().into(),
        parent_span_id: ids.parent.map(|id| id.to_be_bytes().into()).unwrap_or_default(),
        name: printable(&catalog.class(item.class).name).into_owned(),
        kind: SPAN_KIND_INTERNAL,
        start_time_unix_nano: time.start,
        // The protocol demands an end.
        end_time_unix_nano: time.stop.unwrap_or(time.start),
        attributes: attributes.map(key_value).collect(),
        status: status(item.measure),
    }
}

fn status(measure: Measure<'_>) -> Option<SpanStatus> {
    let Measure::Finished(finished) = measure else { return None };
    let (code, message) = match finished.status {
        Status::Good => (STATUS_CODE_OK, ""),
        Status::Aborted | Status::Failed => (STATUS_CODE_ERROR, finished.status.name()),
        Status::Unknown => return None,
    };
    Some(SpanStatus { code, message: message.to_owned() })
}

fn key_value((key, value): (&str, Value<'_>)) -> KeyValue {
    let (int_value, string_value) = value.into_fields();
    KeyValue { key: key.to_owned(), value: AnyValue { int_value, string_value } }
}

#[cfg(test)]
mod tests {
    use super::file_warning;

    #[test]
    fn only_a_file_too_large_for_one_request_gets_a_warning() {
        assert_eq!(file_warning(20 << 20), None);
        assert!(file_warning(300_000_000).unwrap().contains("may refuse 300 MB"));
    }
}
