//! The README and the pages under `docs/`: their examples work, and their links lead somewhere.

mod commands;
mod formats;
mod guides;
mod programs;

use std::fs;
use std::path::PathBuf;

use arm_tests::repository;

/// Each page's path and text, the README first.
fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut docs: Vec<_> = docs.filter(|path| path.extension() == Some("md".as_ref())).collect();
    docs.sort();
    let paths = [repository().join("README.md")].into_iter().chain(docs);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_link_leads_to_a_file() {
    for (path, text) in pages() {
        for link in text.split("](").skip(1).filter(|link| !link.starts_with("http")) {
            let file = link.split([')', '#']).next().unwrap();
            assert!(path.parent().unwrap().join(file).exists(), "{}: {file}", path.display());
        }
    }
}

#[test]
fn the_readme_lists_every_page() {
    let pages = pages();
    for (path, _) in &pages[1..] {
        let row_link = format!("](docs/{}) |", path.file_name().unwrap().display());
        assert!(pages[0].1.contains(&row_link), "{}", path.display());
    }
}
