//! The cubes as text, made coarser until they fit. `assets/page/cubes.js` reads them.

use arm_read::catalog::{Catalog, KeyId, PathId};
use serde_json::{Value, json};

use super::Index;
use super::document::{Data, name};
use crate::analysis::slices::{Cell, Cube, Cubes, Place, Shape};
use crate::analysis::summary::Row;
use crate::render::table;
use crate::render::units::{count, length};

const QUANTITIES: usize = 20;

/// Lists the quantities that the cells have.
pub(super) fn write_quantities(rows: &[&Row], catalog: &Catalog, data: &mut Data) -> Vec<KeyId> {
    let is_used = |key| rows.iter().any(|row| row.figures.quantity(key).is_some());
    let mut keys = Vec::from_iter(catalog.keys().filter(|it| it.1.is_quantity && is_used(it.0)));
    if keys.len() > QUANTITIES {
        let all = count(keys.len() as u64);
        data.notes.push(format!("The table of classes shows {QUANTITIES} of {all} quantities."));
        keys.sort_by_key(|key| !key.1.name.starts_with("bytes"));
        keys.truncate(QUANTITIES);
    }
    keys.sort_by_key(|key| &key.1.name);
    let quantities = keys.iter().map(|(_, key)| {
        let unit = match table::Cell::quantity(&key.name, Some(0)) {
            table::Cell::Duration(_) => "ns",
            table::Cell::Bytes(_) => "bytes",
            _ => "count",
        };
        json!({"name": name(&key.name), "unit": unit})
    });
    data.set("quantities", &Vec::from_iter(quantities));
    keys.into_iter().map(|key| key.0).collect()
}

/// Adds the cubes, so that `data` has no more than `bytes`.
pub(super) fn write(
    mut cubes: Cubes,
    quantities: &[KeyId],
    bytes: usize,
    index: &Index<'_>,
    data: &mut Data,
) {
    for cube in &mut cubes.all {
        let shape = cube.shape;
        *cube = cube.moved(shape, |place| {
            let node = if shape.has_paths { index.paths.node(place.path)? } else { 0 };
            let values = index.labels.renumbered(place.values);
            Some(Place { values, path: PathId(node as u32), ..place })
        });
    }
    let mut texts: Vec<(Shape, String)> = Vec::new();
    loop {
        let needed = Vec::from_iter((0..cubes.all.len()).filter(|&at| is_needed(at, &cubes.all)));
        let mut known = std::mem::take(&mut texts);
        for cube in needed.iter().map(|&at| &cubes.all[at]) {
            texts.push(match known.iter().position(|it| it.0 == cube.shape) {
                Some(at) => known.swap_remove(at),
                None => (cube.shape, cells(cube, quantities, index)),
            });
        }
        let is_too_large = data.len() + texts.iter().map(|it| it.1.len()).sum::<usize>() > bytes;
        let sizes =
            needed.into_iter().zip(&texts).filter(|it| cubes.can_shrink(it.0, index.timeline));
        match sizes.max_by_key(|(_, (shape, text))| text.len() * dispensability(*shape)) {
            Some((at, _)) if is_too_large => cubes.shrink(at, index.timeline),
            _ => break,
        }
    }
    data.notes.extend(note(&texts, index));
    let cube = |(shape, cells): (Shape, String)| {
        json!({
            "keys": Vec::from_iter(keys(shape, index).map(|key| key.0)),
            "hasPaths": shape.has_paths,
            "hasHistograms": shape.has_histograms,
            "edges": edges(shape, index),
            "cells": cells,
        })
    };
    data.set("cubes", &Value::from_iter(texts.into_iter().map(cube)));
}

/// False if another cube knows as much. Of two that know the same, the first is needed.
fn is_needed(at: usize, all: &[Cube]) -> bool {
    let own = all[at].shape;
    let mut others = all.iter().map(|cube| cube.shape).enumerate();
    !others.any(|(other, shape)| shape.covers(own) && (other < at || !own.covers(shape)))
}

/// How readily a cube gives up its bytes. Every view needs the classes' own figures.
fn dispensability(shape: Shape) -> usize {
    match () {
        _ if shape.is_whole() => 1,
        _ if !shape.has_paths => 2,
        _ if shape.is_joint => 6,
        _ => 4,
    }
}

/// Says what was given up.
fn note(cubes: &[(Shape, String)], index: &Index<'_>) -> Option<String> {
    let finest_ns = Some(index.timeline.interval_ns());
    let is_full = |it: Shape| it.has_paths && it.has_histograms && it.length_ns == finest_ns;
    if matches!(cubes, [(only, _)] if is_full(*only)) {
        return None;
    }
    let steps = |key: u16| {
        let with_key = cubes.iter().filter(|it| it.0.keys & key == key);
        let finest = with_key.filter_map(|it| it.0.length_ns).min();
        finest.map_or("for the whole log".to_owned(), |ns| format!("{} at a time", length(ns)))
    };
    let keys = index
        .labels
        .positions()
        .map(|at| format!(", by {} {}", index.labels.name(at), steps(1 << at)));
    Some(format!(
        "To fit, the page folds its figures: it has those by class {}{}. It lacks some of their \
         combinations and percentiles, and says so where they are missed. A page made with \
         --since, --until or --where has more detail.",
        steps(0),
        String::from_iter(keys)
    ))
}

/// The keys of `shape`: the position of each on the page, and in a place's values.
fn keys(shape: Shape, index: &Index<'_>) -> impl Iterator<Item = (usize, usize)> {
    index.labels.positions().enumerate().filter(move |key| shape.keys >> key.1 & 1 == 1)
}

/// The interval at which each of its stretches begins, and the number of intervals.
fn edges(shape: Shape, Index { timeline, .. }: &Index<'_>) -> Vec<u64> {
    let stretch = |at| shape.length_ns.map(|ns| timeline.start_of(timeline.start_unix_ns(at), ns));
    let inner = (1..timeline.intervals()).filter(|&at| stretch(at) != stretch(at - 1));
    [0].into_iter().chain(inner).chain([timeline.intervals()]).collect()
}

/// For each cell: its values, path and stretch; a bit for each figure that it has; those figures;
/// and its histogram, as the number of buckets and then the step to each with its count.
fn cells(cube: &Cube, quantities: &[KeyId], index: &Index<'_>) -> String {
    let (edges, keys) = (edges(cube.shape, index), Vec::from_iter(keys(cube.shape, index)));
    let mut cells = Vec::from_iter(&cube.cells);
    cells.sort_unstable_by_key(|cell| cell.0);
    let mut text = String::new();
    for (place, cell) in cells {
        let mut push = |number: u128| push_number(number, &mut text);
        keys.iter().for_each(|key| push(place.values[key.1].into()));
        push(place.path.0.into());
        let interval =
            cube.shape.length_ns.map_or(0, |_| index.timeline.index_of(place.start_unix_ns));
        push(edges[1..edges.len() - 1].partition_point(|&edge| edge <= interval) as u128);
        let figures = figures(cell, cube.shape, quantities);
        push(figures.iter().rev().fold(0, |bits, it| bits << 1 | u128::from(it.is_some())));
        figures
            .into_iter()
            .flatten()
            .for_each(|it| push(it.unsigned_abs() << 1 | u128::from(it < 0)));
        if cube.shape.has_histograms {
            let buckets = Vec::from_iter(cell.figures.tally.histogram.buckets());
            push(buckets.len() as u128);
            let mut before = 0;
            for (bucket, count) in buckets {
                push((bucket - std::mem::replace(&mut before, bucket)).into());
                push(count.into());
            }
        }
    }
    text
}

fn figures(
    Cell { figures, bytes }: &Cell,
    shape: Shape,
    quantities: &[KeyId],
) -> Vec<Option<i128>> {
    let tally = &figures.tally;
    // Only the views of classes show these.
    let [self_ns, min_ns] = [tally.self_ns, tally.min_ns].map(|ns| ns * u64::from(shape.has_paths));
    let counts = [tally.count, tally.failed, tally.aborted, figures.unfinished];
    let own = counts.into_iter().chain([tally.total_ns, self_ns, min_ns, tally.max_ns]);
    let own = own.map(|it| (it > 0).then_some(it.into())).chain([*bytes]);
    own.chain(quantities.iter().map(|&key| figures.quantity(key))).collect()
}

/// Five bits to a character, the lowest first. A sixth says that more follow, as in source maps.
fn push_number(mut number: u128, text: &mut String) {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    while number >= 32 {
        text.push(DIGITS[32 | (number & 31) as usize].into());
        number >>= 5;
    }
    text.push(DIGITS[number as usize].into());
}
