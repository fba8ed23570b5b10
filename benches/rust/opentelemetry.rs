//! The OpenTelemetry SDK, with its batch processor and an exporter that only counts.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use opentelemetry::KeyValue;
use opentelemetry::trace::{Tracer, TracerProvider};
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{
    BatchConfigBuilder, BatchSpanProcessor, SdkTracer, SdkTracerProvider, SpanData, SpanExporter,
};

use crate::drive::{Contender, attributes};

/// The default holds two bursts. The SDK advises a larger queue where spans are dropped.
const QUEUE_SPANS: usize = 32_768;

static ARRIVED: AtomicU64 = AtomicU64::new(0);
static TRACER: LazyLock<SdkTracer> = LazyLock::new(|| PROVIDER.tracer("bench"));
static PROVIDER: LazyLock<SdkTracerProvider> = LazyLock::new(|| {
    let config = BatchConfigBuilder::default().with_max_queue_size(QUEUE_SPANS).build();
    let processor = BatchSpanProcessor::builder(Counter).with_batch_config(config).build();
    SdkTracerProvider::builder().with_span_processor(processor).build()
});

#[derive(Debug)]
struct Counter;

impl SpanExporter for Counter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        ARRIVED.fetch_add(batch.len() as u64, Relaxed);
        Ok(())
    }
}

pub fn spans() -> Contender {
    extern "C" fn pairs(count: i32) {
        let tracer = &*TRACER;
        for _ in 0..count {
            // Dropping ends it.
            let _span = tracer.start("work");
        }
    }
    extern "C" fn finish() -> u64 {
        PROVIDER.shutdown().unwrap();
        ARRIVED.load(Relaxed)
    }
    LazyLock::force(&TRACER);
    Contender::new(pairs, finish)
}

pub fn with_attributes() -> Contender {
    extern "C" fn pairs(count: i32) {
        let (tracer, (client, bytes)) = (&*TRACER, attributes());
        for _ in 0..count {
            let attributes = [KeyValue::new("client", client), KeyValue::new("bytes", bytes)];
            let _span = tracer.span_builder("work").with_attributes(attributes).start(tracer);
        }
    }
    Contender { pairs, ..spans() }
}
