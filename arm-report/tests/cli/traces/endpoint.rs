//! `export --to otlp --endpoint`.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use arm_report::export::otlp::messages::{
    ExportTracePartialSuccess, ExportTraceServiceResponse, RpcStatus,
};
use arm_report::render::units::count;
use rustix::net::{AddressFamily, SocketType};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::otlp::spans;
use super::receiver::{Answer, Receiver};
use super::{exported, requests};
use crate::{CLASSIC, Ran, command, report, run, saved};

fn sender(url: &str, args: &[&str]) -> Command {
    let mut command = command(&["export", "--to", "otlp", "--endpoint", url]);
    // A proxy of the environment must not get what is meant for loopback.
    command.env_clear().args(args);
    command
}

fn send(url: &str, args: &[&str], log: &str) -> Ran {
    run(sender(url, args).arg(saved(log).path()))
}

#[track_caller]
pub fn assert_says(ran: &Ran, code: i32, words: &[&str]) {
    assert!(ran.code == code && words.iter().all(|it| ran.stderr.contains(it)), "{ran:?}");
}

#[test]
fn batches_carry_the_headers_and_add_up_to_the_file() {
    let (receiver, log) = (Receiver::start([]), requests(12_000));
    let file = saved("\u{feff}Authorization: Bearer s3cret\r\n\r\n");
    let from_file = format!("@{}", file.path().display());
    let ran = send(&receiver.url(), &["--header", "X-Team:files", "--header", &from_file], &log);
    assert_says(&ran, 0, &["/v1/traces accepted 12,000 spans."]);
    let requests = receiver.requests();
    assert!(requests.len() > 1);
    for request in &requests {
        assert!(request.head.starts_with("POST /v1/traces HTTP/1.1\n"));
        let headers = [
            "x-team: files",
            "authorization: Bearer s3cret",
            "content-type: application/x-protobuf",
        ];
        assert!(headers.iter().all(|it| request.head.lines().any(|line| line == *it)));
        assert!(request.body.len() < 600_000);
    }
    let sent: Vec<u8> = requests.into_iter().flat_map(|it| it.body).collect();
    assert!(sent == exported("otlp", &[], &log));
}

#[test]
fn a_path_is_kept_secrets_are_not_shown_and_no_empty_batch_is_sent() {
    let receiver = Receiver::start([]);
    let url = format!("http://ann:s3cret@{}/in?key=s3cret", receiver.address);
    let ran = send(&url, &[], CLASSIC);
    assert!(ran.code == 0 && !ran.stderr.contains("s3cret"), "{ran:?}");
    assert_says(&send(&url, &["--where", "host=none"], CLASSIC), 0, &["accepted 0 spans"]);
    let [request] = &receiver.requests()[..] else { panic!() };
    assert!(request.head.starts_with("POST /in?key=s3cret "));
}

#[test]
fn the_four_retryable_statuses_and_a_hang_up_bring_the_same_batch_again() {
    let answers = ["429 Slow", "502 Bad", "503 Busy", "504 Late"].map(Answer::empty);
    for answer in answers.into_iter().chain([Answer::HangUp]) {
        let receiver = Receiver::start([answer]);
        assert_says(&send(&receiver.url(), &[], CLASSIC), 0, &["Trying again", "accepted 2 spans"]);
        let [first, second] = &receiver.requests()[..] else { panic!() };
        assert_eq!(first.body, second.body);
    }
}

#[test]
fn waits_double_and_are_at_least_what_retry_after_asks() {
    let heads = ["429 Slow\r\nretry-after: 1", "503 Busy\r\nretry-after: 0", "503 Busy"];
    let receiver = Receiver::start(heads.map(Answer::empty));
    assert_eq!(send(&receiver.url(), &[], CLASSIC).code, 0);
    let requests = receiver.requests();
    assert_eq!(requests.len(), 4);
    for (pair, least_ms) in requests.windows(2).zip([1000, 250, 500]) {
        assert!(pair[1].time - pair[0].time >= Duration::from_millis(least_ms));
    }
}

#[test]
fn a_wait_past_the_timeout_ends_it_at_once() {
    for wait in ["3600", "18446744073709551615", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        let receiver =
            Receiver::start([Answer::empty(&format!("503 Busy\r\nretry-after: {wait}"))]);
        assert_says(&send(&receiver.url(), &[], CLASSIC), 2, &["503", "past the --timeout of 30"]);
    }
}

#[test]
fn any_other_answer_ends_it_with_the_cause_and_how_much_was_sent() {
    let elsewhere = Receiver::start([]);
    let moved = format!("307 Moved\r\nlocation: {}", elsewhere.url());
    let status = RpcStatus { message: "bad\x1b[2J span".into() };
    let cases = [
        (Answer::protobuf("400 Bad", &status), r"400 Bad Request (bad\x1b[2J span)"),
        (Answer::With("401 No".into(), b"no token\n".into()), "401 Unauthorized (no token)"),
        (Answer::empty("500 Oops"), "500 Internal Server Error"),
        (Answer::empty(&moved), "307 Temporary Redirect (http://127.0.0.1:"),
        (Answer::empty("200 OK\r\ncontent-type: text/html"), "no OTLP receiver"),
        (Answer::empty("nonsense"), "not HTTP/1.1"),
    ];
    let log = requests(12_000);
    for (answer, cause) in cases {
        let receiver = Receiver::start([Answer::empty("200 OK"), answer]);
        let ran = send(&receiver.url(), &[], &log);
        let [taken, _] = &receiver.requests()[..] else { panic!("{ran:?}") };
        let sent = format!("accepted {} spans", count(spans(&taken.body).len() as u64));
        assert_says(&ran, 2, &[cause, &sent]);
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_partial_success_is_counted_and_not_sent_again() {
    let partial = |rejected_spans, message: &str| {
        let error_message = message.to_owned();
        let partial_success = Some(ExportTracePartialSuccess { rejected_spans, error_message });
        Answer::protobuf("200 OK", &ExportTraceServiceResponse { partial_success })
    };
    let receiver = Receiver::start([partial(0, "old client"), partial(7, "too old")]);
    let ran = send(&receiver.url(), &[], &requests(12_000));
    assert_says(&ran, 2, &["accepted 11,993 spans and rejected 7 spans (too old)"]);
    assert_eq!(receiver.requests().iter().map(|it| spans(&it.body).len()).sum::<usize>(), 12_000);

    let receiver = Receiver::start([partial(0, "old client")]);
    assert_says(&send(&receiver.url(), &[], CLASSIC), 0, &["accepted 2 spans (old client)"]);
}

#[test]
fn an_endpoint_that_stalls_or_refuses_connections_is_an_error() {
    let receiver = Receiver::start([Answer::Stall]);
    let ran = send(&receiver.url(), &["--timeout", "300ms"], CLASSIC);
    assert_says(&ran, 2, &["no answer within the --timeout of 300 ms", "accepted 0 spans"]);

    // The port stays ours, and nothing listens on it.
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
    rustix::net::bind(&socket, &std::net::SocketAddr::from(([127, 0, 0, 1], 0))).unwrap();
    let address = std::net::TcpStream::from(socket);
    let url = format!("http://{}", address.local_addr().unwrap());
    let ran = send(&url, &["--timeout", "1s"], CLASSIC);
    assert_says(&ran, 2, &["Connection refused", "accepted 0 spans"]);
}

#[test]
fn wrong_usage_sends_nothing_and_shows_no_header() {
    let receiver = Receiver::start([]);
    let (url, address) = (receiver.url(), receiver.address);
    for bad in [address.to_string(), format!("grpc://{address}"), "http://".into()] {
        assert_says(&send(&bad, &[], CLASSIC), 2, &["needs an http or https URL"]);
    }
    let ran = send(&url, &["--header", "Bearer s3cret"], CLASSIC);
    assert!(ran.code == 2 && !ran.stderr.contains("s3cret"), "{ran:?}");
    assert_says(&send(&url, &["-o", "/dev/null"], CLASSIC), 2, &["cannot be used with"]);
    let ran = report(&["export", "--to", "csv", "--endpoint", &url], CLASSIC);
    assert_says(&ran, 2, &["needs --to otlp"]);
    assert!(receiver.requests().is_empty());
}

#[test]
#[ignore = "needs openssl"]
fn https_needs_a_certificate_that_the_system_trusts() {
    let folder = tempfile::tempdir().unwrap();
    let [ours, other] = ["ours", "other"].map(|name| {
        let request = format!(
            "req -x509 -newkey ed25519 -nodes -keyout {name}.key -out {name}.pem -subj /CN={name} \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        );
        assert_eq!(
            run(Command::new("openssl").args(request.split(' ')).current_dir(&folder)).code,
            0
        );
        folder.path().join(name).with_extension("pem")
    });
    let chain = vec![CertificateDer::from_pem_file(&ours).unwrap()];
    let key = PrivateKeyDer::from_pem_file(ours.with_extension("key")).unwrap();
    #[allow(deprecated, reason = "the product has no other provider")]
    let provider = rustls::crypto::ring::default_provider().into();
    let builder = rustls::ServerConfig::builder_with_provider(provider);
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    let config = builder.with_no_client_auth().with_single_cert(chain, key);
    let config = Arc::new(config.unwrap());
    let secure = move |stream| {
        rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), stream)
    };
    let (receiver, log) = (Receiver::behind(secure, []), saved(CLASSIC));
    let url = format!("https://{}", receiver.address);
    let trusting = |file| run(sender(&url, &[]).arg(log.path()).env("SSL_CERT_FILE", file));
    assert_says(&trusting(&other), 2, &["TLS failed", "certificate", "accepted 0 spans"]);
    assert_says(&trusting(&ours), 0, &["accepted 2 spans"]);
    let naming = |file| {
        let mut sender = sender(&url, &["--send"]);
        sender.env("SSL_CERT_FILE", &ours).env("OTEL_EXPORTER_OTLP_CERTIFICATE", file);
        run(sender.arg(log.path()))
    };
    assert_says(&naming(other.clone()), 2, &["TLS failed"]);
    assert_says(&naming(ours.with_extension("key")), 2, &["no PEM certificate"]);
    assert_says(&naming(ours.clone()), 0, &["accepted 2 spans"]);
    assert_eq!(receiver.requests().len(), 2);
}
