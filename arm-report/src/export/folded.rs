//! Folded stacks, for flame graphs: a line for each path, with its self time in nanoseconds.

use std::collections::BTreeMap;
use std::io::{self, Write};

use arm_log::text::escape_hex;
use arm_read::catalog::{Catalog, PathId};

use crate::analysis::explained::Explained;
use crate::analysis::tree::Tree;
use crate::render::text::printable;
use crate::render::units::count;

/// A flame graph of more stacks than this is slow in a browser.
const COMFORTABLE_STACKS: u64 = 50_000;

/// Writes the paths of `tree` that have any self time, and gives what there is to warn of.
pub fn write(
    (tree, explained): &(Tree, Explained),
    catalog: &Catalog,
    mut out: impl Write,
) -> io::Result<Option<String>> {
    let mut states = states_by_path(explained);
    let frames: Vec<_> = catalog.classes().map(|(_, class)| frame(&class.name)).collect();
    let mut stacks = 0;
    for row in tree.rows(catalog, usize::MAX).0 {
        let Some(figures) = row.figures.filter(|it| it.self_ns > 0) else { continue };
        let frame = |path| frames[catalog.path(path).class.0 as usize].as_slice();
        let mut stack: Vec<&[u8]> = catalog.outwards(row.path).map(frame).collect();
        stack.reverse();
        let (stack, mut rest_ns) = (stack.join(&b';'), figures.self_ns);
        let states = states.remove(&row.path).into_iter().flatten();
        for (above, ns) in states.chain([(Vec::new(), u64::MAX)]) {
            let ns = ns.min(rest_ns);
            if ns > 0 {
                out.write_all(&[&stack[..], &above].concat())?;
                writeln!(out, " {ns}")?;
                (stacks, rest_ns) = (stacks + 1, rest_ns - ns);
            }
        }
    }
    Ok((stacks > COMFORTABLE_STACKS).then(|| {
        format!("A flame graph of {} stacks will be slow to open. Use the filters.", count(stacks))
    }))
}

/// The time under each of the frames that go on from a path: `;[lock];main;find_entry`.
fn states_by_path(explained: &Explained) -> BTreeMap<PathId, BTreeMap<Vec<u8>, u64>> {
    let mut paths = BTreeMap::<_, BTreeMap<_, u64>>::new();
    for (span, [_, own]) in explained.spans() {
        for state in own {
            let mut frames = format!(";[{}]", state.doing.kind.name()).into_bytes();
            for function in state.doing.stack.split_terminator(';') {
                frames.push(b';');
                frames.extend(frame(function));
            }
            let sum = paths.entry(span.path).or_default().entry(frames).or_default();
            *sum = sum.saturating_add(state.spent_ns);
        }
    }
    paths
}

/// The format has no quoting, so whatever its readers would act on is spelled `\xHH`.
fn frame(name: &str) -> Vec<u8> {
    if name.is_empty() {
        return b"(unnamed)".to_vec();
    }
    let name = printable(name);
    let without_number = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let has_annotation = ["_[k]", "_[w]", "_[i]", "_[j]"].iter().any(|it| name.ends_with(it));
    let mut frame = Vec::new();
    for (at, character) in name.char_indices() {
        let end = at + character.len_utf8();
        let is_syntax = match character {
            ';' => true,
            // No SVG may hold these.
            '\u{fffe}' | '\u{ffff}' => true,
            // It would begin a comment.
            '#' => at == 0,
            ']' => has_annotation && end == name.len(),
            // Lines are trimmed, and a number after a space is a count.
            _ => character.is_whitespace() && (at == 0 || end == without_number.len()),
        };
        match is_syntax {
            true => escape_hex(&name.as_bytes()[at..end], &mut frame),
            false => frame.extend_from_slice(&name.as_bytes()[at..end]),
        }
    }
    frame
}
