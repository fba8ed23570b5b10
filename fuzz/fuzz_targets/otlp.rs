//! Any URL, header or receiver's answer: a URL keeps its host, a header stays on one line, and only
//! a success counts as taken. Nothing is sent.

#![no_main]

use arm_report::export::otlp::reply::Reply;
use arm_report::export::otlp::request::{parse_header, parse_header_list, traces_url};
use http::{HeaderValue, Response, Uri};

const STATUSES: [u16; 6] = [200, 307, 400, 429, 500, 503];
const CONTENT_TYPES: [&str; 3] = ["application/x-protobuf", "text/html", "text/plain"];

libfuzzer_sys::fuzz_target!(|input: (u8, u8, &str, &[u8])| {
    let (status, content_type, text, body) = input;
    for text in [text, &format!("http://{text}")] {
        let Some(url) = traces_url(text) else { continue };
        assert_eq!(url.authority(), text.trim().parse::<Uri>().unwrap().authority());
        assert_eq!(traces_url(&url.to_string()).unwrap().path(), url.path());
    }
    let listed = parse_header_list(text).unwrap_or_default();
    for value in parse_header(text).iter().map(|header| &header.1).chain(listed.values()) {
        assert!(!value.as_bytes().iter().any(|byte| b"\r\n\0".contains(byte)));
    }

    let Ok(header) = HeaderValue::from_str(text) else { return };
    let status = STATUSES[usize::from(status) % STATUSES.len()];
    let response = Response::builder()
        .status(status)
        .header("content-type", CONTENT_TYPES[usize::from(content_type) % CONTENT_TYPES.len()])
        .header("location", &header)
        .header("retry-after", &header);
    let (head, ()) = response.body(()).unwrap().into_parts();
    let (is_right, words) = match Reply::of_response(&head, body) {
        Reply::Taken { message, .. } => (status == 200, message),
        Reply::Later { cause, .. } => (matches!(status, 429 | 503), cause),
        Reply::Refused(cause) => (!matches!(status, 429 | 503), cause),
    };
    assert!(is_right && words.chars().count() < 400, "{status}: {words}");
});
