//! What the settings come to under the changes that are in force.

use arm_log::control::{Change, FileNames, Keep, SET_KEY, Selector};
use arm_log::label_rules;
use arm_log::packed::{self, Value, Word};
use arm_log::thin::{Course, FILE_KEY};

use crate::shared::file_names;
use crate::shared::run::Setup;

pub(super) struct Plan {
    pub(super) courses: Vec<Course>,
    /// What the `process` lines say.
    pub(super) interval_ns: Option<u64>,
    pub(super) attrs: Vec<Word>,
}

impl Plan {
    /// Later `changes` win over earlier ones.
    pub(super) fn new(setup: &Setup, changes: &[Change]) -> Self {
        let mut courses = vec![course(setup, changes, None)];
        for only in changes.iter().filter_map(|change| change.only.as_ref()) {
            courses.retain(|course| course.only.as_ref() != Some(only));
            courses.push(course(setup, changes, Some(only)));
        }
        let thinned = courses.iter().filter(|course| matches!(course.keep, Keep::Slow(_)));
        // A label that no tree has is nothing to tell readers of.
        let kept_only =
            thinned.map(|it| it.kept_only.strip_suffix(it.unwritten).unwrap_or_default());
        let kept_only = kept_only.max_by_key(|keys| keys.len());
        let caseless = Vec::from_iter(setup.labels.caseless.iter().map(|key| key.as_bytes()));
        let mut attrs = label_rules::pack(kept_only.unwrap_or_default(), &caseless);
        for change in changes {
            packed::push(SET_KEY, Value::Label(change.to_string().as_bytes()), &mut attrs);
        }
        let is_thinned = setup.thinning.is_some() || kept_only.is_some();
        let interval_ns = is_thinned.then_some(setup.settings.interval.as_nanos() as u64);
        Self { courses, interval_ns, attrs }
    }
}

fn course(setup: &Setup, changes: &[Change], only: Option<&Selector>) -> Course {
    let latest_first =
        || changes.iter().rev().filter(|it| it.only.is_none() || it.only.as_ref() == only);
    let usual = setup.thinning.as_ref().map_or(Keep::All, |it| Keep::Slow(it.thresholds.clone()));
    let names = latest_first().find_map(|it| it.file_names).unwrap_or(setup.settings.file_names);
    let is_nameless = names == FileNames::Nowhere && file_names::are_supplied();
    let mut kept_only = Vec::from_iter(setup.labels.kept_only.iter().map(|key| key.as_bytes()));
    kept_only.extend((is_nameless || names == FileNames::OnKeptTrees).then_some(FILE_KEY));
    Course {
        only: only.cloned(),
        is_caseless: only.is_some_and(|only| setup.labels.caseless.contains(&&*only.key)),
        keep: latest_first().find_map(|change| change.keep.clone()).unwrap_or(usual),
        kept_only,
        unwritten: if is_nameless { &[FILE_KEY] } else { &[] },
    }
}
