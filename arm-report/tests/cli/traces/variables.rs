//! `export --to otlp --send`.

use std::io::Read;

use flate2::read::GzDecoder;

use super::endpoint::assert_says;
use super::exported;
use super::receiver::{Answer, Receiver, Request};
use crate::{CLASSIC, Ran, command, run, saved};

/// `ENDPOINT` is always set, so that nothing goes to the default address.
fn export(receiver: &Receiver, args: &[&str], variables: &[(&str, &str)]) -> Ran {
    let mut command = command(&["export", "--to", "otlp"]);
    command.env_clear().env("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url());
    command.envs(variables.iter().map(|it| (format!("OTEL_EXPORTER_OTLP_{}", it.0), it.1)));
    run(command.args(args).arg(saved(CLASSIC).path()))
}

#[track_caller]
fn sent(receiver: &Receiver, args: &[&str], variables: &[(&str, &str)]) -> Request {
    assert_says(&export(receiver, args, variables), 0, &["accepted 2 spans"]);
    receiver.requests().pop().unwrap()
}

fn header<'a>(request: &'a Request, name: &str) -> Vec<&'a str> {
    request.head.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).collect()
}

#[test]
fn a_base_url_gets_the_path_and_one_for_traces_is_used_as_it_is() {
    let receiver = Receiver::start([]);
    for (variable, path, posted) in [
        ("ENDPOINT", "", "/v1/traces"),
        ("ENDPOINT", "/in", "/in/v1/traces"),
        ("ENDPOINT", "/in/", "/in/v1/traces"),
        ("TRACES_ENDPOINT", "", "/"),
        ("TRACES_ENDPOINT", "/in/", "/in/"),
    ] {
        let request = sent(&receiver, &["--send"], &[(variable, &(receiver.url() + path))]);
        assert!(request.head.starts_with(&format!("POST {posted} ")), "{}", request.head);
    }
}

#[test]
fn headers_are_decoded_and_a_batch_is_gzipped() {
    let variables = [
        ("HEADERS", "x-other=1"),
        ("TRACES_HEADERS", "Authorization=Basic%20YQ==, x-team = a%2Cb,"),
        ("COMPRESSION", "GZIP"),
        ("TRACES_COMPRESSION", ""),
        ("PROTOCOL", "grpc"),
        ("TRACES_PROTOCOL", "http/protobuf"),
        ("TIMEOUT", "0"),
    ];
    let request = sent(&Receiver::start([]), &["--send"], &variables);
    let names = ["authorization", "x-team", "x-other", "content-encoding"];
    assert_eq!(
        names.map(|name| header(&request, name).concat()),
        ["Basic YQ==", "a,b", "", "gzip"]
    );
    let mut body = Vec::new();
    GzDecoder::new(&request.body[..]).read_to_end(&mut body).unwrap();
    assert_eq!(body, exported("otlp", &[], CLASSIC));
}

#[test]
fn flags_override_the_variables_which_count_only_with_send() {
    let (named, given) = (Receiver::start([]), Receiver::start([]));
    let (url, variables) = (given.url(), [("HEADERS", "x-a=1,x-b=2"), ("COMPRESSION", "gzip")]);
    let args = ["--send", "--endpoint", &url, "--header", "X-A: 3", "--compression", "none"];
    let headers = |args: &[&str]| {
        assert_says(&export(&named, args, &variables), 0, &["accepted 2 spans"]);
        let request = given.requests().pop().unwrap();
        ["x-a", "x-b", "content-encoding"].map(|name| header(&request, name).concat())
    };
    assert_eq!(headers(&args), ["3", "2", ""]);
    assert_eq!(headers(&["--endpoint", &url]), ["", "", ""]);
    assert_eq!(headers(&["--endpoint", &url, "--compression", "gzip"]), ["", "", "gzip"]);
    assert_eq!(export(&named, &["-o", "/dev/null"], &variables).code, 0);
    assert_says(&export(&named, &["--send", "-o", "/dev/null"], &[]), 2, &["cannot be used with"]);
    assert_says(&export(&named, &["--compression", "gzip"], &[]), 2, &["--send"]);
    assert!(named.requests().is_empty());
}

#[test]
fn the_timeout_is_in_milliseconds() {
    let ran = export(&Receiver::start([Answer::Stall]), &["--send"], &[("TIMEOUT", "100")]);
    assert_says(&ran, 2, &["no answer within", "100 ms"]);
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name_and_never_shown() {
    let receiver = Receiver::start([]);
    for variable in [
        ("PROTOCOL", "grpc"),
        ("TRACES_PROTOCOL", "http/json"),
        ("CLIENT_KEY", "s3cret.pem"),
        ("TRACES_CLIENT_CERTIFICATE", "client.pem"),
        ("COMPRESSION", "zstd"),
        ("TIMEOUT", "10s"),
        ("HEADERS", "Bearer s3cret"),
        ("HEADERS", "a=s3cret%0d%0ab: c"),
        ("TRACES_ENDPOINT", "s3cret"),
    ] {
        let ran = export(&receiver, &["--send"], &[variable]);
        assert_says(&ran, 2, &[&format!("OTEL_EXPORTER_OTLP_{} ", variable.0)]);
        assert!(!ran.stderr.contains("s3cret"), "{ran:?}");
    }
    assert!(receiver.requests().is_empty());
}
