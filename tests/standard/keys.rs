//! `arm_key`, `arm_start_with` and `arm_stop_with`.

use crate::{attributes, scenario, tree};

#[test]
fn keys_and_labels_of_every_length_are_the_same_however_they_are_given() {
    const LETTERS: &str = "abcdefghijklmnopqrstuvwxyz";
    let lengths = (1..=18).flat_map(|key| (0..=18).flat_map(move |label| [(key, label); 4]));
    let expected =
        lengths.map(|(key, label)| format!("N=7 {}={:?}", &LETTERS[..key], &LETTERS[..label]));
    assert_eq!(attributes(&scenario("keys", "every_length").0), expected.collect::<Vec<_>>());
}

#[test]
fn a_start_with_attributes_takes_any_kind_of_parent() {
    let scratch = scenario("keys", "parents").0;
    assert_eq!(
        tree(&scratch, &["arm.log"]),
        ["outer 1", "outer;child 1", "outer;inferred 1", "root 1"]
    );
    assert_eq!(attributes(&scratch)[2], r#"bytes=5 user="ann""#);
    assert_eq!(scratch.summary().cell("child", "failed"), 1);
}

#[test]
fn a_call_takes_any_number_of_attributes() {
    let all = (0..100).map(|at| format!("k{at:02}={at}")).collect::<Vec<_>>().join(" ");
    assert_eq!(attributes(&scenario("keys", "many").0), [format!("bytes=5 {all}"), all]);
}

#[test]
fn a_bad_attribute_shows_as_a_cut_and_its_transaction_still_counts() {
    let mut expected = vec![r#"arm.cut=1 user="ann""#; 16];
    expected.push("");
    assert_eq!(attributes(&scenario("keys", "mistakes").0), expected);
}
