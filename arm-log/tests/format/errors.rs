use arm_log::totals::Place;
use arm_log::{Body, Parent, Value, parse_line};

fn body(line: &str) -> Body<'_> {
    parse_line(line.as_bytes()).unwrap().unwrap().body
}

#[test]
fn a_bad_line_names_its_cause() {
    let cases: &[(&[u8], &str)] = &[
        (b"Log of fs1", "not a record: `Log of fs1`"),
        (b"start of the log", "bad pid `of`: expected a whole number below 2^32"),
        (b"stop 1 4294967296 5 1 0", "bad thread `4294967296`"),
        (b"stop 1 1 18446744073709551616 1 0", "bad time `18446744073709551616`"),
        (b"stop 1 1 +5 1 0", "bad time `+5`"),
        (b"stop 1 1 5 1", "the line ends before its status"),
        (b"stop 1 1 5 1 4", "bad status `4`: expected 0, 1, 2 or 3"),
        (b"start 1 1 5 0 1", "bad transaction number `0`"),
        (b"start 1 1 5 1 1 parent=abc:1", "bad parent `abc:1`"),
        (b"start 1 1 5 1 1 bytes", "bad attribute `bytes`"),
        (b"start 1 1 5 1 1 9k=1", "bad attribute `9k=1`"),
        (b"start 1 1 5 1 1 k=\"open", "with a closing quote"),
        (b"start 1 1 5 1 1 k=\"a\"b", "a space after its closing quote"),
        (b"init 1 1 5 1 name \"\"", "bad name `name \"\"`: expected a string in double quotes"),
        (b"init 1 1 5 1 \"a\\n\" \"\"", "that escapes only"),
        (b"init 1 1 5 1 \"\x1b[2J\" \"\"", "bad name `\"\\x1b[2J\" \"\"`"),
        (b"init 1 1 5 1 \"caf\xe9\" \"\"", "bad name `caf\\xe9`: expected UTF-8"),
        (b"exit 1 1 5 6", "bad attribute `6`"),
        (b"process 1 1 5 1 abc 9 \"\" \"\"", "bad run `abc`: expected 16 hex digits"),
        (b"process 1 1 5 2 anything", "format version 2, and this program reads version 1"),
        (b"totals 1 1 5 1 2 1;x 1 0 0 5 5 5 5 5:1", "bad path `1;x`"),
        (b"totals 1 1 5 1 2 1 1 0 0 5 5 5 5 9999:1", "bad histogram `9999:1`"),
        (b"totals 1 1 5 1 2 1 2 0 0 5 5 5 5 5:1", "does not add up to the count"),
        (b"totals 1 1 5 1 2 1 1 0 0 5 5 5 5 5:1 k=\"", "with a closing quote"),
    ];
    for (line, cause) in cases {
        let message = parse_line(line).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn blank_lines_and_unknown_kinds_are_nothing() {
    for line in ["", " \t\r\n", "\0\0", "\u{feff}", "gauge 1 1 5", "gauge 1 1 5 \"any\" thing"] {
        assert_eq!(parse_line(line.as_bytes()), Ok(None), "{line:?}");
    }
}

#[test]
fn what_editors_add_changes_nothing() {
    for line in ["\u{feff}lost 1 1 5 7\r\n", "\0\0lost 1 1 5 7 \t", "  lost  1\t1 5 7"] {
        assert_eq!(body(line), Body::Lost { count: 7 }, "{line:?}");
    }
}

#[test]
fn any_kind_may_have_unknown_keys() {
    assert_eq!(body("exit 1 1 5 code=0 why=\"a b\" ratio=0.5"), Body::Exit);
    let process = body("process 1 1 5 1 00000000000000ff 9 \"h\" \"p\" new=x thinned=1");
    assert!(matches!(process, Body::Process { interval_ns: Some(_), .. }));
}

#[test]
fn an_interval_that_no_recorder_could_have_is_refused() {
    for interval in ["0s", "10", "2d", "\"10s\""] {
        let line =
            format!("process 1 1 5 1 00000000000000ff 9 \"h\" \"p\" thinned=1 interval={interval}");
        let error = arm_log::parse_line(line.as_bytes()).unwrap_err().to_string();
        assert!(error.contains("a time from 1ms to 24h"), "{error}");
    }
}

#[test]
fn reserved_keys_count_anywhere_and_the_last_wins() {
    let line = "start 1 1 5 2 1 parent=7 a=1 link=1 b=0.5 parent=none c=\" parent=9\"";
    let Body::Start { parent, link, attrs, .. } = body(line) else { panic!() };
    assert_eq!((parent, link), (Parent::None, true));
    assert_eq!(attrs.map(|(key, _)| key).collect::<Vec<_>>(), [b"a", b"c"]);

    let Body::Stop { self_ns, attrs, .. } = body("stop 1 1 5 2 0 a=-3 self=12ns") else { panic!() };
    assert_eq!(self_ns, Some(12));
    assert_eq!(attrs.collect::<Vec<_>>(), [(&b"a"[..], Value::Quantity(-3))]);

    let Body::Totals(text) = body("totals 1 1 5 1 2 1 1 0 0 5 5 5 5 5:1 a=1 within=4") else {
        panic!()
    };
    assert_eq!(text.decode().unwrap().place, Place::Within(4));
}
