//! Imports in `src/` only go down, and never round in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// From the top. Those in one list stand side by side, and do not know each other.
const LAYERS: [&[&str]; 6] = [
    &["api", "disabled", "macros"],
    &["life"],
    &["caller", "writer"],
    &["shared"],
    &["os"],
    &["module"],
];

/// A module's path below the crate's root.
type Module = Vec<String>;

/// Each file's code, without its comments and its tests.
fn read_modules(folder: &Path, path: &[String], modules: &mut BTreeMap<Module, String>) {
    for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = file.file_stem().unwrap().to_str().unwrap();
        let module = [path, &[name.to_owned()][..usize::from(name != "mod")]].concat();
        if file.is_dir() {
            read_modules(&file, &module, modules);
        } else if !["lib", "tests"].contains(&name) {
            let text = fs::read_to_string(&file).unwrap();
            let code = text.split("\nmod tests {").next().unwrap().lines();
            modules.insert(module, code.flat_map(|line| line.split("//").next()).collect());
        }
    }
}

/// The paths at the beginning of `text`, which is one of them or a `use` tree, and the rest.
fn paths<'a>(text: &'a str, prefix: &[String], found: &mut Vec<Module>) -> &'a str {
    if let Some(mut rest) = text.strip_prefix('{') {
        while !rest.starts_with('}') {
            rest = paths(rest.trim_start(), prefix, found);
            rest = rest[rest.find([',', '}']).unwrap()..].trim_start_matches(',');
        }
        return &rest[1..];
    }
    let end = text.find(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let (name, rest) = text.split_at(end.unwrap_or(text.len()));
    let path = match name {
        "crate" => Vec::new(),
        "super" => prefix[..prefix.len() - 1].to_vec(),
        "self" | "" => prefix.to_vec(),
        _ => [prefix, &[name.to_owned()]].concat(),
    };
    match rest.strip_prefix("::") {
        Some(rest) => paths(rest, &path, found),
        None => {
            found.extend((!name.is_empty()).then_some(path));
            rest
        }
    }
}

/// The files that each file names, with the crate's root as the empty path.
fn imports(modules: &BTreeMap<Module, String>) -> BTreeMap<Module, BTreeSet<Module>> {
    let file_of = |mut path: Module| {
        while !modules.contains_key(&path) && path.pop().is_some() {}
        path
    };
    let of_one = |(module, code): (&Module, &String)| {
        let mut found = Vec::new();
        for (at, _) in code.match_indices("crate::").chain(code.match_indices("super::")) {
            // A macro's `$crate` is for the program, and an inline module's `super` is its file.
            let is_inline = code[..at].ends_with("    use ") && code[at..].starts_with("super");
            if !code[..at].ends_with(['$', ':']) && !is_inline {
                paths(&code[at..], module, &mut found);
            }
        }
        (module.clone(), found.into_iter().map(file_of).filter(|file| file != module).collect())
    };
    modules.iter().map(of_one).collect()
}

fn faults(modules: &BTreeMap<Module, String>) -> Vec<String> {
    let mut imports = imports(modules);
    let depth = |module: &Module| {
        module.first().and_then(|top| LAYERS.iter().position(|side| side.contains(&top.as_str())))
    };
    let mut faults = Vec::new();
    for (from, targets) in &imports {
        assert!(depth(from).is_some(), "{from:?} is in no layer");
        let goes_up = |to: &&Module| to.first() != from.first() && depth(to) <= depth(from);
        let describe = |to: &Module| format!("{} uses crate::{}", from.join("::"), to.join("::"));
        faults.extend(targets.iter().filter(goes_up).map(describe));
    }
    // What is left when every file that uses none of the rest has gone leads into a circle.
    while let Some((bottom, _)) =
        imports.iter().find(|(_, targets)| targets.iter().all(|to| !imports.contains_key(to)))
    {
        imports.remove(&bottom.clone());
    }
    faults.extend(imports.keys().map(|module| format!("{} leads to a circle", module.join("::"))));
    faults
}

#[test]
fn the_recorder_keeps_its_layers() {
    let mut modules = BTreeMap::new();
    read_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut modules);
    assert!(imports(&modules).values().flatten().count() > 100, "the imports were not found");
    assert_eq!(faults(&modules), [""; 0]);
}

#[test]
fn each_kind_of_wrong_import_is_found() {
    let faults_of = |files: [(&str, &str); 2]| {
        let module = |path: &str| path.split("::").map(String::from).collect();
        faults(&files.map(|(path, code)| (module(path), code.to_owned())).into())
    };
    let up = [("os::a", "use crate::{life::{b::B, self}};"), ("life::b", "")];
    assert_eq!(faults_of(up), ["os::a uses crate::", "os::a uses crate::life::b"]);
    let sideways = [("caller::a", "crate::writer::b::work()"), ("writer::b", "")];
    assert_eq!(faults_of(sideways), ["caller::a uses crate::writer::b"]);
    let circle = [("os::a", "use super::b;"), ("os::b", "use super::{a::A};")];
    assert_eq!(faults_of(circle), ["os::a leads to a circle", "os::b leads to a circle"]);
}
