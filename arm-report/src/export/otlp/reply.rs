//! What a receiver's answer means, by the OTLP/HTTP specification.

use std::io::ErrorKind;
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use prost::Message;
use ureq::http::header::{CONTENT_TYPE, HeaderName, LOCATION, RETRY_AFTER};
use ureq::http::response::Parts;

use super::messages::{ExportTraceServiceResponse, RpcStatus};

/// How much of a receiver's own words is passed on.
const QUOTED_CHARACTERS: usize = 300;

/// The outcome of one request. Each text is for the user.
#[derive(Debug)]
pub enum Reply {
    /// It must not be sent again, even if some spans were rejected.
    Taken {
        /// How many were.
        rejected_spans: u64,
        /// Why, or a warning, or empty.
        message: String,
    },
    /// It may be sent again.
    Later {
        /// What went wrong.
        cause: String,
        /// The least time to wait.
        wait: Duration,
    },
    /// Sending it again would not help.
    Refused(String),
}

impl Reply {
    /// For an answer.
    pub fn of_response(head: &Parts, body: &[u8]) -> Self {
        let header = |name: HeaderName| head.headers.get(name).and_then(|it| it.to_str().ok());
        let content_type = header(CONTENT_TYPE).unwrap_or_default();
        let is_page = content_type.starts_with("text/html");
        let mut cause = format!("it answered {}", head.status);
        if head.status.is_success() {
            return match is_page {
                true => Self::Refused(cause + " with a web page, so it is no OTLP receiver"),
                false => Self::taken(body),
            };
        }
        let detail = match RpcStatus::decode(body) {
            _ if head.status.is_redirection() => quoted(header(LOCATION).unwrap_or_default()),
            _ if is_page => String::new(),
            Ok(status) if content_type.contains("protobuf") => quoted(&status.message),
            _ => quoted(&String::from_utf8_lossy(body)),
        };
        if !detail.is_empty() {
            cause += &format!(" ({detail})");
        }
        match head.status.as_u16() {
            429 | 502 | 503 | 504 => {
                let wait = header(RETRY_AFTER).and_then(retry_after).unwrap_or_default();
                Self::Later { cause, wait }
            }
            _ => Self::Refused(cause),
        }
    }

    fn taken(body: &[u8]) -> Self {
        let Ok(response) = ExportTraceServiceResponse::decode(body) else {
            let message =
                format!("its answer is not OTLP: {}", quoted(&String::from_utf8_lossy(body)));
            return Self::Taken { rejected_spans: 0, message };
        };
        let partial = response.partial_success.unwrap_or_default();
        let rejected_spans = partial.rejected_spans.try_into().unwrap_or(0);
        Self::Taken { rejected_spans, message: quoted(&partial.error_message) }
    }

    /// For a request that got no answer.
    pub(super) fn of_error(error: &ureq::Error) -> Self {
        use ureq::Error::{ConnectionFailed, HostNotFound, Io, Protocol};
        let later = |cause| Self::Later { cause, wait: Duration::ZERO };
        match error {
            // That is how a bad certificate comes.
            Io(error) if error.kind() == ErrorKind::InvalidData => {
                Self::Refused(format!("TLS failed: {error}"))
            }
            Io(error) => later(error.to_string()),
            ConnectionFailed | HostNotFound => later(error.to_string()),
            Protocol(error) => Self::Refused(format!(
                "its answer is not HTTP/1.1 ({error}). OTLP/HTTP is usually on port 4318; 4317 is gRPC"
            )),
            _ => Self::Refused(error.to_string()),
        }
    }
}

/// Seconds, or a date.
fn retry_after(text: &str) -> Option<Duration> {
    text.parse().map(Duration::from_secs).ok().or_else(|| {
        let time = DateTimeParser::new().parse_timestamp(text).ok()?;
        time.duration_since(Timestamp::now()).try_into().ok()
    })
}

fn quoted(text: &str) -> String {
    text.trim().chars().take(QUOTED_CHARACTERS).collect()
}
