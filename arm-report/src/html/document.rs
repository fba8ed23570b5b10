//! The file itself: the data, the script and the styles, under a policy that allows nothing else.

use std::io::{self, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::render::text::printable;

macro_rules! assets {
    ($($name:literal),+ $(,)?) => {
        concat!($(include_str!(concat!("../../assets/page/", $name))),+)
    };
}

/// Each module comes after those that it imports. They share one scope, so their names must differ.
const MODULES: &str = assets![
    "dom.js",
    "units.js",
    "data.js",
    "figures.js",
    "cubes.js",
    "selection.js",
    "question.js",
    "heading.js",
    "bar.js",
    "findings.js",
    "cursor.js",
    "scales.js",
    "plot.js",
    "history.js",
    "waterfalls.js",
    "table.js",
    "who.js",
    "why.js",
    "frames.js",
    "flame.js",
    "summary.js",
    "main.js",
];

/// The page's data, as the text of an object's fields. A `Value` would take thirty times the memory.
#[derive(Debug, Default)]
pub(super) struct Data {
    fields: Vec<String>,
    /// What there is to say about the logs, and about what was folded.
    pub(super) notes: Vec<String>,
}

impl Data {
    pub(super) fn set(&mut self, field: &str, value: &impl Serialize) {
        self.fields.push(format!(r#""{field}":{}"#, embedded(value)));
    }

    /// Sets `field` to the first of `values`, as many as fit in `bytes`, and gives their number.
    pub(super) fn list(
        &mut self,
        field: &str,
        bytes: usize,
        values: impl Iterator<Item = Value>,
    ) -> usize {
        let texts = within(bytes, values.map(|value| embedded(&value)), String::len);
        self.fields.push(format!(r#""{field}":[{}]"#, texts.join(",")));
        texts.len()
    }

    pub(super) fn len(&self) -> usize {
        self.fields.iter().map(String::len).sum()
    }
}

/// Writes the page that shows `data`.
pub(super) fn write(data: &Data, out: &mut impl Write) -> io::Result<()> {
    // A browser hashes what it has parsed, and parsing drops the CRs that a checkout may add.
    let style = assets!["page.css", "parts.css", "media.css"].replace('\r', "");
    let script = Vec::from_iter(MODULES.lines().filter(|it| !it.starts_with("import "))).join("\n");
    let [style_hash, script_hash] =
        [&style, &script].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    write!(
        out,
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>arm-report</title>
<style>{style}</style>
</head>
<body>
{body}<footer class="hint">Made by arm-report {version}.</footer>
<script id="report" type="application/json">{{{data}}}</script>
<script type="module">{script}</script>
</body>
</html>
"#,
        body = assets!["body.html"],
        version = env!("CARGO_PKG_VERSION"),
        data = data.fields.join(","),
    )
}

/// JSON for a `script` element. Without a `<` nothing in it can close that, or open a comment.
pub(super) fn embedded(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("its keys are text").replace('<', "\\u003c")
}

/// The first of `values`, as many as take up no more than `bytes` of the page.
pub(super) fn fitting(bytes: usize, values: impl Iterator<Item = Value>) -> Vec<Value> {
    within(bytes, values, |value| embedded(value).len())
}

fn within<T>(mut bytes: usize, all: impl Iterator<Item = T>, size: fn(&T) -> usize) -> Vec<T> {
    let fits = |it: T| {
        bytes = bytes.checked_sub(size(&it) + 1)?;
        Some(it)
    };
    all.map_while(fits).collect()
}

/// Users' text, on one line and of a bounded length. Names that differ still do when shortened.
pub(super) fn name(text: &str) -> String {
    let text = printable(text);
    let Some(short) = shortened(&text, 200) else { return text.into_owned() };
    let digest = Sha256::digest(text.as_bytes());
    format!("{short} #{:02x}{:02x}{:02x}", digest[0], digest[1], digest[2])
}

/// The same for a sentence that quotes users' text.
pub(super) fn sentence(text: &str) -> String {
    let text = printable(text);
    shortened(&text, 1000).unwrap_or_else(|| text.into_owned())
}

fn shortened(text: &str, most_characters: usize) -> Option<String> {
    let (length, half) = (text.chars().count(), most_characters / 2);
    (length > most_characters).then(|| {
        text.chars().take(half).chain(['…']).chain(text.chars().skip(length - half)).collect()
    })
}
