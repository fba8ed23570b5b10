//! Labels without end make few totals, which still name what is heavy and lose no sum.

use std::collections::BTreeMap;

use crate::log::Log;
use crate::thinned::{fast_requests, thin, thin_exactly};
use crate::{json, rows};

fn requests(count: u64, attrs: impl Fn(u64) -> String) -> String {
    let mut log = Log::new();
    fast_requests(&mut log, 0, count, attrs);
    log.close()
}

fn counts_by(key: &str, log: &str) -> Vec<String> {
    rows(&json(&["summary", "--transaction", "request", "--by", key], log), &[key, "count"])
}

#[test]
fn light_folders_fold_upwards_and_a_heavy_one_keeps_its_name_however_late_it_comes() {
    let full = requests(9_000, |at| match at >= 6_000 && at % 30 == 15 {
        true => format!(r#"file="projects/big/v{at}/report""#),
        false => format!(r#"file="projects/customer-{at}/report""#),
    });
    let thinned = thin_exactly(&full, "10ms", "pid");
    let counts = counts_by("file", &thinned);
    let under = |folder: &str| -> u64 {
        let rows = counts.iter().filter(|row| row.starts_with(folder));
        rows.map(|row| row.split(' ').nth(1).unwrap().parse::<u64>().unwrap()).sum()
    };
    assert_eq!((under("projects/big/"), under("projects/")), (100, 9_000));
    assert!(counts.len() <= 2_000 && under("projects/other") >= 7_000 - 100, "{}", counts[0]);
    assert!(thinned.len() < full.len() / 2, "{} of {} bytes", thinned.len(), full.len());
}

#[test]
fn a_few_hundred_folders_with_a_request_each_are_folded_too() {
    let full = requests(900, |at| format!(r#"file="home/u{at}/notes""#));
    let counts = counts_by("file", &thin_exactly(&full, "10ms", "pid"));
    assert_eq!((counts.len(), counts[0].as_str()), (201, "home/other 700"));
}

#[test]
fn ids_are_folded_before_hundreds_of_users() {
    let full = requests(9_000, |at| format!(r#"id="{at}" trace="t{at}" user="u{}""#, at % 900));
    thin_exactly(&full, "10ms", "user");
}

#[test]
fn an_id_is_folded_before_a_folder() {
    let full = requests(9_000, |at| format!(r#"file="d{}/f{at}" id="{at}""#, at % 150));
    let mut by_folder = BTreeMap::<_, u64>::new();
    for row in counts_by("file", &thin_exactly(&full, "10ms", "pid")) {
        let (folder, count) = (row.split('/').next().unwrap(), row.split(' ').nth(1).unwrap());
        *by_folder.entry(folder.to_owned()).or_default() += count.parse::<u64>().unwrap();
    }
    assert_eq!(by_folder.into_values().collect::<Vec<_>>(), [60; 150]);
}

#[test]
fn a_heavy_user_outlasts_ids_and_users_without_end() {
    let user = |at: u64| if at.is_multiple_of(50) { "ann".to_owned() } else { format!("u{at}") };
    let full = requests(9_000, |at| format!(r#"id="{at}" user="{}""#, user(at)));
    let counts = counts_by("user", &thin_exactly(&full, "10ms", "pid"));
    assert!(counts.len() <= 2_000 && counts.contains(&"ann 180".to_owned()), "{:?}", &counts[..3]);
}

#[test]
fn more_varied_keys_than_are_tried_one_by_one_are_all_folded() {
    let full = requests(5_000, |at| {
        (0..12).map(|key| format!(r#"k{key}="{at}""#)).collect::<Vec<_>>().join(" ")
    });
    let counts = counts_by("k9", &thin_exactly(&full, "10ms", "pid"));
    assert!(counts.len() <= 2_000 && counts[0].starts_with("other "), "{}", counts.len());
}

/// The sum of each quantity over the totals.
fn sums(thinned: &str) -> BTreeMap<&str, i128> {
    let mut sums = BTreeMap::new();
    for word in thinned.lines().filter(|it| it.starts_with("totals")).flat_map(|it| it.split(' ')) {
        if let Some((key, Ok(value))) = word.split_once('=').map(|it| (it.0, it.1.parse::<i128>()))
        {
            *sums.entry(key).or_default() += value;
        }
    }
    sums
}

#[test]
fn merged_totals_go_on_in_another_line_when_one_is_full_or_would_overflow() {
    let full = requests(3_000, |at| {
        let parts: String = (0..5).map(|part| format!(" part_{at}_{part}=1")).collect();
        format!(r#"id="{at}" large={}{parts}"#, i64::MAX / 500)
    });
    let thinned = thin(&full, "10ms", 0);
    let most_words = thinned.lines().map(|line| line.matches('=').count()).max();
    assert!(most_words <= Some(1_000 + 1), "{most_words:?}");
    let mut sums = sums(&thinned);
    assert_eq!(sums.remove("large"), Some(3_000 * i128::from(i64::MAX / 500)));
    assert_eq!(sums.remove("bytes"), Some(3_000 * 4096));
    assert_eq!(sums.into_values().collect::<Vec<_>>(), [1; 15_000]);
}
