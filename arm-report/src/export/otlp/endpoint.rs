//! Sends batches to an OTLP/HTTP receiver, one at a time.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::bail;
use flate2::Compression;
use flate2::write::GzEncoder;
use rustls::pki_types::CertificateDer;
use ureq::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use ureq::http::{HeaderMap, HeaderValue, Uri};
use ureq::tls::{Certificate, TlsConfig};
use ureq::{Agent, Error};

use super::reply::Reply;
use super::settings::Settings;
use crate::render::report::print_notes;
use crate::render::text::printable;
use crate::render::units::{counted, duration};

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
const ANSWER_BYTES: u64 = 4 << 20;

/// A receiver, and what it has taken so far.
#[derive(Debug)]
pub struct Endpoint {
    agent: Agent,
    url: Uri,
    /// The URL without what may be secret.
    name: String,
    headers: HeaderMap,
    gzip: bool,
    timeout: Duration,
    accepted_spans: u64,
    rejected_spans: u64,
    /// Why spans were first rejected, or else its first warning.
    message: String,
    has_retried: bool,
}

impl Endpoint {
    /// Sends nothing yet.
    pub fn new(Settings { url, mut headers, gzip, timeout, roots }: Settings) -> Self {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-protobuf"));
        if gzip {
            headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        }
        let (scheme, host) = (url.scheme_str().unwrap_or_default(), url.host().unwrap_or_default());
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .tls_config(tls(roots))
            // A redirect would take the data, and the headers, where the user did not send them.
            .max_redirects(0)
            .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")));
        Self {
            agent: config.build().into(),
            name: format!("{scheme}://{host}{port}{}", url.path()),
            url,
            headers,
            gzip,
            timeout,
            accepted_spans: 0,
            rejected_spans: 0,
            message: String::new(),
            has_retried: false,
        }
    }

    /// Sends one batch, again and again where the specification says so.
    pub fn send(&mut self, batch: &[u8], spans: u64) -> anyhow::Result<()> {
        let packed = self.gzip.then(|| gzipped(batch)).transpose()?;
        let batch = packed.as_deref().unwrap_or(batch);
        let (began, mut backoff) = (Instant::now(), FIRST_BACKOFF);
        let limit = format!("the --timeout of {}", duration(self.timeout.as_nanos() as f64));
        let mut tries = 0;
        let cause = loop {
            tries += 1;
            let reply = match self.post(batch, self.timeout.saturating_sub(began.elapsed())) {
                Ok(reply) => reply,
                Err(Error::Timeout(_)) => {
                    let batch = counted(spans, "span");
                    break format!("no answer within {limit} to {batch}, which may have arrived");
                }
                Err(error) => Reply::of_error(&error),
            };
            let (cause, asked) = match reply {
                Reply::Taken { rejected_spans, message } => {
                    self.count(spans, rejected_spans.min(spans), message);
                    return Ok(());
                }
                Reply::Refused(cause) => break cause,
                Reply::Later { cause, wait } => (cause, wait),
            };
            let left = self.timeout.saturating_sub(began.elapsed());
            let wait = backoff.mul_f64(0.5 + fastrand::f64() / 2.0).max(asked);
            if asked > left {
                let asked = duration(asked.as_nanos() as f64);
                break format!("{cause}, and asks for a wait of {asked}, which is past {limit}");
            }
            // A try with no time left would hide the cause behind a timeout.
            if wait + FIRST_BACKOFF > left {
                break format!(
                    "{cause}; gave up after {} within {limit}",
                    counted(tries, "attempt")
                );
            }
            if !std::mem::replace(&mut self.has_retried, true) {
                let note = format!("{}: {cause}. Trying again, within {limit}.", self.name);
                print_notes(&[printable(&note).into_owned()]);
            }
            std::thread::sleep(wait);
            backoff = LONGEST_BACKOFF.min(backoff * 2);
        };
        bail!("cannot send to {}: {cause}", self.name)
    }

    fn post(&self, batch: &[u8], timeout: Duration) -> Result<Reply, Error> {
        let mut request = self.agent.post(&self.url);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let request = request.config().timeout_global(Some(timeout)).build();
        let (head, mut body) = request.send(batch)?.into_parts();
        let body = body.with_config().limit(ANSWER_BYTES).read_to_vec();
        // The status is enough to act on, unless the body may tell of rejected spans.
        let body = if head.status.is_success() { body? } else { body.unwrap_or_default() };
        Ok(Reply::of_response(&head, &body))
    }

    fn count(&mut self, spans: u64, rejected_spans: u64, message: String) {
        if self.message.is_empty() || (self.rejected_spans == 0 && rejected_spans > 0) {
            self.message = message;
        }
        self.accepted_spans += spans - rejected_spans;
        self.rejected_spans += rejected_spans;
    }

    /// Whether it has rejected any span.
    pub fn has_rejected(&self) -> bool {
        self.rejected_spans > 0
    }

    /// How much was sent, as a sentence.
    pub fn progress(&self) -> String {
        let mut text = format!("{} accepted {}", self.name, counted(self.accepted_spans, "span"));
        if self.has_rejected() {
            text += &format!(" and rejected {}", counted(self.rejected_spans, "span"));
        }
        if !self.message.is_empty() {
            text += &format!(" ({})", printable(&self.message));
        }
        text + "."
    }
}

fn gzipped(batch: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(batch)?;
    encoder.finish()
}

/// Trusts `roots` or else what the system trusts, since a fleet's collector often has a private
/// authority.
#[allow(
    deprecated,
    reason = "rustls deprecates ring only for its lack of post-quantum key exchange; its other \
              provider, aws-lc, is a far larger C library to build"
)]
fn tls(roots: Option<Vec<CertificateDer<'static>>>) -> TlsConfig {
    let roots = roots.unwrap_or_else(|| rustls_native_certs::load_native_certs().certs);
    TlsConfig::builder()
        .root_certs(roots.iter().map(|root| Certificate::from_der(root).to_owned()).into())
        .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into())
        .build()
}
