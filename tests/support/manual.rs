//! The examples in the README and under `docs/`, for tests to run.

use std::fs;

use crate::repository;

/// The fenced blocks in `language`, which is empty for those that name none.
pub fn blocks<'a>(text: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    let fenced = text.split("```").skip(1).step_by(2);
    fenced.filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// The first block of `page` that is in `language` and has the words `about`.
#[track_caller]
pub fn example(page: &str, language: &str, about: &str) -> String {
    let text = fs::read_to_string(repository().join(page)).unwrap();
    let block = blocks(&text, language).find(|block| block.contains(about));
    block.unwrap_or_else(|| panic!("{page} has no {language} block with {about:?}")).to_owned()
}
