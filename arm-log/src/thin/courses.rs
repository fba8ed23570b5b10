//! Rules that change while the run goes on, for all its trees or for those with one label.
//!
//! The queue is emptied at each change, so every tree that is decided meets one set of courses.

use super::held::{Fate, HeldId};
use super::{Thinner, Thresholds};
use crate::control::{Keep, Selector};
use crate::label_rules::are_same_in_any_case;
use crate::packed::{Attrs, Body, Record, Value};
use crate::room::Room;

/// How often the count of what a pause has left out is written.
const PAUSED_COUNT_NS: u64 = 10_000_000_000;

/// How some of the trees are treated.
#[derive(Clone, Debug)]
pub struct Course {
    /// Which ones. The first course has none, and takes the rest.
    pub only: Option<Selector>,
    /// Whether the value of `only` means the same in any case.
    pub is_caseless: bool,
    /// What is written whole.
    pub keep: Keep,
    /// The labels that totals leave out.
    pub kept_only: Vec<&'static [u8]>,
    /// The labels that whole trees leave out.
    pub unwritten: &'static [&'static [u8]],
}

impl Course {
    fn selects(&self, mut attrs: Attrs<'_>) -> bool {
        let Some(only) = &self.only else { return false };
        attrs.any(|(key, value)| match value {
            Value::Label(label) if key == only.key.as_bytes() => {
                label == only.value.as_bytes()
                    || self.is_caseless
                        && str::from_utf8(label)
                            .is_ok_and(|it| are_same_in_any_case(it, &only.value))
            }
            _ => false,
        })
    }
}

/// The threshold of each class, by its id.
#[derive(Debug, Default)]
pub(super) struct ByClass(Vec<Option<u64>>);

impl ByClass {
    fn define(&mut self, body: &Body<'_>, thresholds: &Thresholds) {
        let Body::GetId { class, name, lasting, .. } = *body else { return };
        let more = (class as usize + 1).saturating_sub(self.0.len());
        self.0.room(more).extend(std::iter::repeat_n(None, more));
        self.0[class as usize] =
            if lasting { thresholds.lasting_slow_ns(name) } else { thresholds.slow_ns(name) };
    }

    /// `None` if it is never slow.
    #[inline(always)]
    pub(super) fn slow_ns(&self, class: u32) -> Option<u64> {
        *self.0.get(class as usize)?
    }
}

/// The transactions that a pause has left out, and that the log does not count yet.
#[derive(Debug, Default)]
pub(super) struct Paused {
    pub(super) count: u64,
    due_ns: u64,
}

impl Paused {
    pub(super) fn due_ns(&self) -> Option<u64> {
        (self.count > 0).then_some(self.due_ns)
    }

    pub(super) fn write(&mut self, now_ns: u64, out: &mut impl FnMut(Body<'_>)) {
        if self.count > 0 {
            out(Body::Paused { count: std::mem::take(&mut self.count) });
            self.due_ns = now_ns + PAUSED_COUNT_NS;
        }
    }
}

impl Thinner {
    /// Follows `courses` from now on. It must be new or just flushed. `definitions` are those of
    /// the run so far.
    pub fn change<'a>(
        &mut self,
        mut courses: Vec<Course>,
        definitions: impl Iterator<Item = Body<'a>>,
    ) {
        // Plain thinning keeps its short cuts.
        if let [Course { keep: Keep::Slow(thresholds), kept_only, .. }] = &mut courses[..] {
            self.rules.thresholds = thresholds.clone();
            self.rules.kept_only = std::mem::take(kept_only);
            courses.clear();
        }
        self.courses = courses.into_iter().map(|it| (it, ByClass::default())).collect();
        self.has_changed = true;
        definitions.for_each(|body| self.define(&body));
        // What is still open has been written. Parents come first, and pass their courses on.
        for id in self.held.in_order() {
            let Some(held) = self.held.get(id) else { continue };
            let course = self.selected_by(Attrs(&held.opening));
            self.set_course(id, course.unwrap_or_else(|| self.course_around(id)));
            if let Some(held) = self.held.get_mut(id).filter(|held| held.fate == Fate::Whole) {
                held.fate = Fate::Early { witness: false, allowance: 0 };
            }
        }
    }

    /// Whether it holds nothing, and keeps every tree, so that the run can do without it.
    pub fn is_needless(&self) -> bool {
        self.keeps_all() && self.queue.is_empty() && self.held.is_empty()
    }

    pub(super) fn keeps_all(&self) -> bool {
        matches!(self.courses[..], [(Course { keep: Keep::All, .. }, _)])
    }

    pub(super) fn define(&mut self, body: &Body<'_>) {
        self.by_class.define(body, &self.rules.thresholds);
        for (course, by_class) in &mut self.courses {
            if let Keep::Slow(thresholds) = &course.keep {
                by_class.define(body, thresholds);
            }
        }
    }

    /// The latest course that selects one of these labels.
    #[inline]
    pub(super) fn selected_by(&self, attrs: Attrs<'_>) -> Option<usize> {
        self.courses.iter().rposition(|(course, _)| course.selects(attrs))
    }

    /// The threshold of `class` on a course.
    #[inline(always)]
    pub(super) fn slow_ns_on(&self, course: usize, class: u32) -> Option<u64> {
        self.courses.get(course).map_or(&self.by_class, |it| &it.1).slow_ns(class)
    }

    pub(super) fn set_course(&mut self, id: HeldId, course: usize) {
        let slow_ns = self.held.get(id).and_then(|held| self.slow_ns_on(course, held.class));
        if let Some(held) = self.held.get_mut(id) {
            (held.course, held.slow_ns) = (course, slow_ns);
        }
    }

    /// Puts a member of the survey on its parent's course, unless its own labels chose one.
    pub(super) fn inherit_course(&mut self, id: HeldId, parent: Option<HeldId>) {
        if self.held.get(id).is_some_and(|held| held.course == 0) {
            let course = parent.and_then(|parent| self.held.get(parent)).map(|it| it.course);
            self.set_course(id, course.unwrap_or_else(|| self.course_around(id)));
        }
    }

    fn course_around(&self, id: HeldId) -> usize {
        let around = self.held.get(id).and_then(|held| self.written_around(held));
        around.and_then(|around| self.held.get(around)).map_or(0, |around| around.course)
    }

    /// Whether the course of `id` keeps just that.
    pub(super) fn keeps(&self, id: HeldId, keep: &Keep) -> bool {
        let course = self.held.get(id).and_then(|held| self.courses.get(held.course));
        course.is_some_and(|(course, _)| course.keep == *keep)
    }

    /// Whether `record` may be about a transaction that started before thinning did. It must not
    /// overtake its thread's earlier records.
    pub(super) fn may_be_older(&self, record: &Record<'_>) -> bool {
        self.has_changed
            && matches!(record.body, Body::Update { .. } | Body::Stop { .. } | Body::Discard { .. })
    }
}
