use arm_log::attrs::{push_key, push_label, push_quantity};
use arm_log::text::escape;
use arm_log::totals::{Place, Totals};
use arm_log::write::write_record;
use arm_log::{Attrs, Body, Parent, Record, RunId, Status, Tally, Text, Value, parse_line};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

/// Every length in digits is about as likely as any other.
fn number() -> impl Strategy<Value = u64> {
    (any::<u64>(), 0..64u32).prop_map(|(bits, shift)| bits >> shift)
}

fn id() -> impl Strategy<Value = u32> {
    (any::<u32>(), 0..32u32).prop_map(|(bits, shift)| bits >> shift)
}

fn bytes() -> impl Strategy<Value = Vec<u8>> {
    let words = vec!["parent", "link", "self", "count", "a\" parent=1", "\\", "\n", "\u{2028}"];
    prop_oneof![
        vec(any::<u8>(), 0..20),
        vec(b' '..=b'~', 0..20),
        any::<String>().prop_map(String::into_bytes),
        select(words).prop_map(|word| word.as_bytes().to_vec()),
    ]
}

#[derive(Clone, Debug, PartialEq)]
enum Given {
    Quantity(i64),
    Label(Vec<u8>),
}

fn attributes() -> impl Strategy<Value = Vec<(Vec<u8>, Given)>> {
    let value = prop_oneof![
        number().prop_map(|number| Given::Quantity(number as i64)),
        select(vec![i64::MIN, -1, 0, i64::MAX]).prop_map(Given::Quantity),
        bytes().prop_map(Given::Label),
    ];
    vec((bytes(), value), 0..3)
}

fn written(attributes: &[(Vec<u8>, Given)]) -> Vec<u8> {
    let mut text = Vec::new();
    for (key, value) in attributes {
        match value {
            Given::Quantity(quantity) => push_quantity(key, *quantity, &mut text),
            Given::Label(label) => push_label(key, label, &mut text),
        }
    }
    text
}

fn through(write: fn(&[u8], &mut Vec<u8>), bytes: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    write(bytes, &mut text);
    text
}

fn parent() -> impl Strategy<Value = Parent> {
    prop_oneof![
        Just(Parent::Inferred),
        Just(Parent::None),
        number().prop_map(Parent::Local),
        (number(), number()).prop_map(|(run, number)| Parent::Remote(RunId(run), number)),
    ]
}

fn status() -> impl Strategy<Value = Status> {
    select(vec![Status::Good, Status::Aborted, Status::Failed, Status::Unknown])
}

/// Checks the general parser, and the reader's quick one.
fn survives(record: Record<'_>) {
    let mut line = Vec::new();
    write_record(&record, &mut line);
    let text = str::from_utf8(&line).expect("a log is UTF-8");
    assert_eq!(text.find(char::is_control), Some(text.len() - 1), "{text}");
    assert_eq!(parse_line(&line), Ok(Some(record)), "{text}");
    let mut seen = 0;
    arm_read::input::for_each_record(&line.repeat(2), |_, decoded| {
        assert_eq!(decoded, record, "{text}");
        seen += 1;
    });
    assert_eq!(seen, 2, "{text}");
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn every_kind_survives_writing_and_parsing(
        (pid, thread, time_ns) in (id(), id(), number()),
        (number, other, class, application) in (number(), number(), id(), id()),
        (first, second, attributes) in (bytes(), bytes(), attributes()),
        (parent, status) in (parent(), status()),
        (link, flag) in any::<(bool, bool)>(),
    ) {
        let number = number.max(1);
        let escaped = [&first, &second].map(|bytes| through(escape, bytes));
        let [name, detail] = escaped.each_ref().map(|text| Text::from_escaped(text));
        prop_assert_eq!(name.unescape(), first);
        let text = written(&attributes);
        let attrs = Attrs::from_text(&text);
        let run = RunId(number);
        let interval_ns = [10_000_000_000, 300_000_000_000, 1_000_000 + other % 1_000_000_000][class as usize % 3];
        let interval_ns = flag.then_some(interval_ns);
        let rules = Attrs::from_text(if link { br#" kept_only="xid" caseless="share""# } else { b"" });
        for body in [
            Body::Process { run, unix_ns: other, host: name, program: detail, interval_ns, attrs: rules },
            Body::Init { application, name, user: detail },
            Body::GetId { class, application, name, detail, lasting: flag },
            Body::Blind { what: name },
            Body::Start { number, class, parent, link, backdated: flag, attrs },
            Body::Update { number, link, attrs },
            Body::Stop { number, status, self_ns: flag.then_some(other), attrs },
            Body::Discard { number },
            Body::Lost { count: other },
            Body::End { application },
            Body::Exit,
        ] {
            survives(Record { pid, thread, time_ns, body });
        }
    }

    #[test]
    fn attributes_come_back_as_given(attributes in attributes()) {
        let text = written(&attributes);
        let read: Vec<_> = Attrs::from_text(&text)
            .map(|(key, value)| match value {
                Value::Quantity(quantity) => (key.to_vec(), Given::Quantity(quantity)),
                Value::Label(label) => (key.to_vec(), Given::Label(label.unescape().into())),
            })
            .collect();
        let given: Vec<_> =
            attributes.into_iter().map(|(key, value)| (through(push_key, &key), value)).collect();
        prop_assert_eq!(read, given);
    }

    #[test]
    fn totals_survive_writing_and_parsing(
        (first_start_ns, last_stop_ns) in (number(), number()),
        path in vec(id(), 1..5),
        transactions in vec((number(), status()), 1..40),
        place in prop_oneof![
            Just(Place::Root),
            Just(Place::Orphan),
            number().prop_map(Place::Parent),
            number().prop_map(Place::Within),
        ],
        attributes in attributes(),
    ) {
        let mut tally = Tally::default();
        for (duration_ns, status) in transactions {
            tally.record(duration_ns, duration_ns / 3, status);
        }
        let text = written(&attributes);
        let attrs = Attrs::from_text(&text);
        let totals = Totals { first_start_ns, last_stop_ns, path, tally, place, attrs };
        let mut buffer = Vec::new();
        let encoded = totals.encode(&mut buffer);
        survives(Record { pid: 1, thread: 2, time_ns: 3, body: Body::Totals(encoded) });
        prop_assert_eq!(encoded.decode(), Some(totals));
    }
}
