//! As much HTTP as a scrape needs: one request, one reply, and the connection closes.

use std::time::Duration;

use httparse::{EMPTY_HEADER, Error, Request, Status};

use crate::serve::listener::Protocol;
use crate::serve::{Figures, STILL_READING};

/// A browser sends the cookies of all that it has seen on the same host, whatever the port.
const HEAD_BYTES: usize = 32 << 10;
const HEADERS: usize = 128;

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

fn page(method: &str, target: &str, figures: Option<&Figures>) -> Result<String, Refusal> {
    if target.split('?').next() != Some("/metrics") {
        return Err(Refusal("404 Not Found", "the metrics are at /metrics"));
    }
    if !matches!(method, "GET" | "HEAD") {
        return Err(Refusal("405 Method Not Allowed", "use GET"));
    }
    // Part of a backlog would make the rest look like a burst of work.
    let late = Refusal("503 Service Unavailable", STILL_READING);
    figures.and_then(|figures| figures.metrics.as_ref()).map(ToString::to_string).ok_or(late)
}

/// The server's side.
pub struct Http;

impl Protocol for Http {
    fn final_silence(&self, received: &[u8]) -> Option<Duration> {
        (!matches!(parse(received), Ok(None))).then_some(Duration::ZERO)
    }

    fn reply(&self, request: &[u8], figures: Option<&Figures>) -> Vec<u8> {
        let cut_short = Refusal("400 Bad Request", "the request is cut short");
        let request = parse(request).and_then(|request| request.ok_or(cut_short));
        let wants_body = !matches!(request, Ok(("HEAD", _)));
        let (status, version, mut body) =
            match request.and_then(|(method, target)| page(method, target, figures)) {
                Ok(page) => ("200 OK", " version=0.0.4;", page),
                Err(Refusal(status, cause)) => (status, "", format!("{cause}\n")),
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
        if !wants_body {
            body.clear();
        }
        body.insert_str(0, &head);
        body.into_bytes()
    }

    /// A longer request is answered, with a refusal, before it has ended.
    fn request_bytes(&self) -> usize {
        2 * HEAD_BYTES
    }

    /// Each may be owed megabytes.
    fn clients(&self) -> usize {
        32
    }
}
