//! As much HTTP as a scrape needs: one request, one reply, and the connection closes.

use std::sync::{Arc, Weak};
use std::time::Duration;

use httparse::{EMPTY_HEADER, Error, Request, Status};

use super::Metrics;
use crate::serve::listener::{Protocol, Reply};
use crate::serve::{Figures, STILL_READING};

/// A browser sends the cookies of all that it has seen on the same host, whatever the port.
const HEAD_BYTES: usize = 32 << 10;
const HEADERS: usize = 128;

/// A page can have many megabytes. While slow clients hold this many, others share the newest.
const PAGES: usize = 2;

const TOO_LARGE: Refusal =
    Refusal("431 Request Header Fields Too Large", "the request is too large");

/// The status, and the cause in words.
struct Refusal(&'static str, &'static str);

/// The method and the target. `None` if more must come.
fn parse(received: &[u8]) -> Result<Option<(&str, &str)>, Refusal> {
    let mut headers = [EMPTY_HEADER; HEADERS];
    let mut request = Request::new(&mut headers);
    match request.parse(&received[..received.len().min(HEAD_BYTES)]) {
        Ok(Status::Complete(_)) => Ok(request.method.zip(request.path)),
        Ok(Status::Partial) if received.len() < HEAD_BYTES => Ok(None),
        Ok(Status::Partial) | Err(Error::TooManyHeaders) => Err(TOO_LARGE),
        Err(_) => Err(Refusal("400 Bad Request", "this port speaks plain HTTP/1")),
    }
}

fn metrics<'a>(
    method: &str,
    target: &str,
    figures: Option<&'a Figures>,
) -> Result<&'a Metrics, Refusal> {
    if target.split('?').next() != Some("/metrics") {
        return Err(Refusal("404 Not Found", "the metrics are at /metrics"));
    }
    if !matches!(method, "GET" | "HEAD") {
        return Err(Refusal("405 Method Not Allowed", "use GET"));
    }
    // Part of a backlog would make the rest look like a burst of work.
    let late = Refusal("503 Service Unavailable", STILL_READING);
    figures.and_then(|figures| figures.metrics.as_ref()).ok_or(late)
}

/// The server's side.
#[derive(Default)]
pub struct Http {
    /// The pages that clients are still being sent, the newest last.
    in_transfer: Vec<Weak<String>>,
}

impl Http {
    fn page(&mut self, metrics: &Metrics) -> Arc<String> {
        self.in_transfer.retain(|page| page.strong_count() > 0);
        self.in_transfer.get(PAGES - 1).and_then(Weak::upgrade).unwrap_or_else(|| {
            let page = Arc::new(metrics.to_string());
            self.in_transfer.push(Arc::downgrade(&page));
            page
        })
    }
}

impl Protocol for Http {
    fn final_silence(&self, received: &[u8]) -> Option<Duration> {
        (!matches!(parse(received), Ok(None))).then_some(Duration::ZERO)
    }

    fn reply(&mut self, request: &[u8], figures: Option<&Figures>) -> Reply {
        let cut_short = Refusal("400 Bad Request", "the request is cut short");
        let request = parse(request).and_then(|request| request.ok_or(cut_short));
        let wants_body = !matches!(request, Ok(("HEAD", _)));
        let (status, version, body) =
            match request.and_then(|(method, target)| metrics(method, target, figures)) {
                Ok(metrics) => ("200 OK", " version=0.0.4;", self.page(metrics)),
                Err(Refusal(status, cause)) => (status, "", Arc::new(format!("{cause}\n"))),
            };
        let head = format!(
            "HTTP/1.1 {status}\r\n\
             Content-Type: text/plain;{version} charset=utf-8\r\n\
             Content-Length: {}\r\n\
             X-Content-Type-Options: nosniff\r\n\
             Allow: GET, HEAD\r\n\
             Connection: close\r\n\r\n",
            body.len()
        );
        Reply { head, body: if wants_body { body } else { Arc::default() } }
    }

    /// A longer request is answered, with a refusal, before it has ended.
    fn request_bytes(&self) -> usize {
        2 * HEAD_BYTES
    }

    /// Each may have megabytes waiting in its socket.
    fn clients(&self) -> usize {
        32
    }
}
