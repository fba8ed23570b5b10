use std::fs;

use arm_core::{Key, Settings, Status};
use arm_log::limits::STRING_BYTES;

use crate::child::{class, hold_writes, in_child, story};

#[test]
fn attributes_join_the_stop_when_nothing_comes_between() {
    let outcome = in_child(|| {
        hold_writes().install().unwrap();
        let outer = class("outer").build().label("client", "10.0.0.7").quantity("count", 1).start();
        outer.label("user", b"\xffann\n");
        drop(class("inner").start());
        outer.quantity("bytes", 4096);
        outer.label("a key", String::from("x"));
        outer.stop(Status::Good);
    });
    let expected = [
        r#"start 1 1 client="10.0.0.7" attr.count=1"#,
        r#"update 1 user="\xffann\x0a""#,
        "start 2 2",
        "stop 2 0",
        r#"stop 1 0 bytes=4096 a_key="x""#,
    ];
    assert_eq!(outcome.story(), expected);
}

#[test]
fn a_builder_takes_any_number_of_attributes() {
    let outcome = in_child(|| {
        drop((0..12).fold(class("work").build(), |builder, n| builder.quantity("n", n)).start());
    });
    let attributes: String = (0..12).map(|n| format!(" n={n}")).collect();
    assert_eq!(outcome.story()[0], format!("start 1 1{attributes}"));
}

#[test]
fn a_label_larger_than_the_buffer_is_recorded_up_to_the_limit() {
    let outcome = in_child(|| {
        Settings::default().buffer(16 << 10).install().unwrap();
        let work = class("work");
        assert!(arm_core::flush());
        drop(work.build().label("file", &"x".repeat(STRING_BYTES + 1)).start());
    });
    let path = "x".repeat(STRING_BYTES);
    assert_eq!(
        outcome.story(),
        [format!("start 1 1 file=\"{path}\" arm.cut=1"), "stop 1 0".into()]
    );
}

#[test]
fn updates_that_find_no_room_show_as_a_cut_on_the_stop() {
    let outcome = in_child(|| {
        Settings::default().log("later/arm.log").buffer(16 << 10).install().unwrap();
        let transaction = class("work").start();
        (0..100_000).for_each(|n| transaction.quantity("n", n));
        drop(transaction);
        fs::create_dir("later").unwrap();
    });
    let story = story(&fs::read_to_string(outcome.path("later/arm.log")).unwrap());
    let stop = story.last().unwrap();
    assert!(stop.starts_with("stop 1 0") && stop.ends_with(" arm.cut=1"), "{stop}");
}

#[test]
fn a_thread_that_is_under_way_records_the_same_as_at_its_first_call() {
    let outcome = in_child(|| {
        hold_writes().install().unwrap();
        for _ in 0..2 {
            let builder = class("work").build().root().linked();
            let transaction = builder.label("k", &[b'x'; 9]).quantity("n", -1).start();
            transaction.link();
            transaction.label("user", "ann");
            std::thread::scope(|scope| drop(scope.spawn(|| transaction.quantity("n", 2))));
            transaction.quantity("n", 3);
            transaction.stop(Status::Failed);
        }
    });
    let lines = |number| {
        [
            format!(r#"start {number} 1 parent=none link=1 k="xxxxxxxxx" n=-1"#),
            format!(r#"stop {number} 2 user="ann" n=2 n=3"#),
        ]
    };
    assert_eq!(outcome.story(), [lines(1), lines(2)].concat());
}

#[test]
fn keys_put_attributes_on_the_start_and_the_stop_themselves() {
    const CLIENT: Key = Key::new("client");
    const COUNT: Key = Key::new("count");
    let outcome = in_child(|| {
        let (work, long) = (class("work"), "x".repeat(STRING_BYTES + 1));
        // The first call of a thread takes another path than the later ones.
        for label in ["10.0.0.7", "a\"b", &long] {
            let transaction = work.start_with(&[CLIENT.label(label)]);
            transaction.stop_with(Status::Failed, &[COUNT.quantity(-1), CLIENT.label(b"")]);
        }
    });
    let cut = format!(r#""{}" arm.cut=1"#, "x".repeat(STRING_BYTES));
    let expected = (1..).zip([r#""10.0.0.7""#, r#""a\"b""#, &cut]).flat_map(|(number, label)| {
        [
            format!("start {number} 1 client={label}"),
            format!(r#"stop {number} 2 attr.count=-1 client="""#),
        ]
    });
    assert_eq!(outcome.story(), expected.collect::<Vec<_>>());
}

#[test]
fn a_builder_takes_a_key_s_attribute_and_a_stop_takes_a_list_of_any_length() {
    let outcome = in_child(|| {
        let start = class("work").build().root().attribute(Key::new("user").label("ann"));
        let sizes: Vec<_> = ["a", "b"].iter().map(|name| Key::new(name).quantity(7)).collect();
        start.quantity("n", 1).start().stop_with(Status::Good, &sizes);
    });
    assert_eq!(outcome.story(), [r#"start 1 1 parent=none user="ann" n=1"#, "stop 1 0 a=7 b=7"]);
}
