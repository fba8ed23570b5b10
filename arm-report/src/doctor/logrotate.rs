//! Which logs logrotate looks after.

use std::fs;
use std::path::{Path, PathBuf};

use arm_read::filter::is_match;

pub(super) fn is_installed() -> bool {
    ["/usr/sbin", "/usr/bin", "/sbin"].iter().any(|it| Path::new(it).join("logrotate").exists())
}

/// The file of its settings that has a rule for `log`.
pub(super) fn rule_for(log: &Path) -> Option<PathBuf> {
    let parts = fs::read_dir("/etc/logrotate.d").into_iter().flatten().flatten();
    let mut files = parts.map(|entry| entry.path()).chain(["/etc/logrotate.conf".into()]);
    files.find(|file| fs::read_to_string(file).is_ok_and(|rules| names(&rules, log)))
}

fn names(rules: &str, log: &Path) -> bool {
    let lines = Vec::from_iter(rules.lines().filter(|line| !line.trim_start().starts_with('#')));
    let (rules, log) = (lines.join("\n"), log.to_string_lossy());
    let heads = rules.split('}').filter_map(|rule| Some(rule.split_once('{')?.0));
    // Every second part stands in quotes.
    let parts = heads.flat_map(|head| head.split(['"', '\'']).enumerate());
    let mut globs =
        parts.flat_map(|(at, part)| part.split(move |c: char| at % 2 == 0 && c.is_whitespace()));
    let depth = |path: &str| path.matches('/').count();
    globs.any(|glob| depth(glob) == depth(&log) && is_match(glob, &log))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_head_of_a_rule_names_logs() {
        let rules = "# /old/*.log {\n/a/*.log \"/b c/x\"\n{\n olddir /d/e\n}\n/f/g{\n}";
        let logs = ["/a/x.log", "/b c/x", "/f/g", "/old/x.log", "/d/e", "/a/deeper/x.log"];
        assert_eq!(
            logs.map(|it| names(rules, it.as_ref())),
            [true, true, true, false, false, false]
        );
    }
}
