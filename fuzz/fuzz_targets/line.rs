//! Any line: both parsers agree on it, and what they accept survives writing and parsing again.

#![no_main]

use arm_log::write::write_record;
use arm_log::{Attrs, Body, Record, Value, parse_line};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    arm_read::input::for_each_record(data, |line, record| {
        assert_eq!(Ok(Some(record)), parse_line(line));
    });
    for line in data.split(|&byte| byte == b'\n') {
        match parse_line(line) {
            Ok(Some(record)) => check(&record),
            Ok(None) => {}
            Err(error) => assert!(!error.to_string().contains(char::is_control)),
        }
    }
});

fn check(record: &Record<'_>) {
    let mut line = Vec::new();
    write_record(record, &mut line);
    assert_eq!(parse_line(&line), Ok(Some(*record)));
    match record.body {
        Body::Start { attrs, .. } | Body::Update { attrs, .. } | Body::Stop { attrs, .. } => {
            check_attributes(attrs);
        }
        Body::Totals(text) => {
            let totals = text.decode().expect("the parser checked it");
            check_attributes(totals.attrs);
            assert_eq!(totals.encode(&mut Vec::new()).decode().as_ref(), Some(&totals));
        }
        _ => {}
    }
}

fn check_attributes(attrs: Attrs<'_>) {
    for (key, value) in attrs {
        assert!(!key.is_empty());
        assert!(key.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(byte)));
        if let Value::Label(label) = value {
            assert!(str::from_utf8(label.escaped()).is_ok());
            assert!(label.unescape().len() >= label.escaped().len() / 4);
        }
    }
}
