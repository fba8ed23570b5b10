//! The `STAT_EXPORTER` block of a Ganesha configuration, in whichever of its files that stands.

pub mod syntax;
mod tokens;

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use arm_read::filter::is_match;
use rustc_hash::FxHashSet;

use crate::serve::access::entry::Entry;
use syntax::{Block, Statement};

const FILE_BYTES: u64 = 16 << 20;
const DEPTH: usize = 32;

/// What a configuration says.
#[derive(Debug, Default)]
pub struct Config {
    /// `Port`.
    pub port: Option<u16>,
    /// `Access`, each entry after the file and line that it is on.
    pub access: Vec<(String, Entry)>,
}

impl Config {
    /// Reads `path` and what it includes. They must have exactly one such block.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let folder = path.parent().unwrap_or(Path::new("")).to_owned();
        let mut search = Search { folder, ..Search::default() };
        search.visit(path, None, 0)?;
        let Some((file, block)) = search.found else {
            let skipped = search.url.map(|place| format!("; the %url at {place} is not followed"));
            let skipped = skipped.unwrap_or_default();
            bail!("{}: it has no STAT_EXPORTER block at the top level{skipped}", path.display());
        };
        let access = block.access.into_iter().map(|(line, it)| (format!("{file}:{line}"), it));
        Ok(Self { port: block.port, access: access.collect() })
    }
}

#[derive(Default)]
struct Search {
    /// As in Ganesha, every relative name starts from the first file's folder.
    folder: PathBuf,
    /// As in Ganesha, a file that is named again is skipped.
    seen: FxHashSet<PathBuf>,
    found: Option<(String, Block)>,
    url: Option<String>,
}

impl Search {
    fn visit(
        &mut self,
        path: &Path,
        included_at: Option<&str>,
        depth: usize,
    ) -> anyhow::Result<()> {
        // A pipe has no name of its own.
        if !self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
            return Ok(());
        }
        let file = path.display().to_string();
        let text = text_of(path, depth).with_context(|| match included_at {
            Some(place) => format!("{place}: cannot include {file}"),
            None => file.clone(),
        })?;
        let statements = syntax::parse(&text);
        let statements = statements.or_else(|it| bail!("{file}:{}: {}", it.line, it.cause))?;
        for (line, statement) in statements {
            let place = format!("{file}:{line}");
            match statement {
                Statement::Include(name) => {
                    self.visit(&self.folder.join(name), Some(&place), depth + 1)?
                }
                Statement::Folder(name) => {
                    let files = files_in(&self.folder.join(&name));
                    for path in files.with_context(|| format!("{place}: cannot list {name}"))? {
                        self.visit(&path, Some(&place), depth + 1)?;
                    }
                }
                Statement::Url => self.url = Some(place),
                Statement::Block(block) => {
                    if let Some((first, _)) = &self.found {
                        bail!("{place}: a second STAT_EXPORTER block; the first is in {first}");
                    }
                    self.found = Some((file.clone(), block));
                }
            }
        }
        Ok(())
    }
}

fn text_of(path: &Path, depth: usize) -> anyhow::Result<String> {
    ensure!(depth <= DEPTH, "files are nested more than {DEPTH} deep");
    let mut bytes = Vec::new();
    File::open(path)?.take(FILE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= FILE_BYTES, "it is larger than {} MiB", FILE_BYTES >> 20);
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The files in a folder, or those that match the pattern at the end of `path`.
fn files_in(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let (folder, pattern) = match name(path) {
        pattern if pattern.contains(['*', '?']) => (&*path.with_file_name("."), pattern),
        _ => (path, "*".to_owned()),
    };
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        files
            .extend(Some(entry?.path()).filter(|it| it.is_file() && is_match(&pattern, &name(it))));
    }
    files.sort();
    Ok(files)
}
