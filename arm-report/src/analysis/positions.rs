//! Finds the row of a class or path within a group.

use rustc_hash::FxHashMap;

use super::groups::GroupId;

/// Row positions, by group and by the id of a class or a path.
#[derive(Clone, Debug, Default)]
pub(super) struct Positions {
    /// The first group, which without `--by` is the only one, needs no hashing.
    first_group: Vec<Option<u32>>,
    other_groups: FxHashMap<(GroupId, u32), Option<u32>>,
}

impl Positions {
    /// The row of `id` in `group`, which `new` makes where `rows` has none.
    #[inline(always)]
    pub(super) fn row<'a, R>(
        &mut self,
        rows: &'a mut Vec<R>,
        group: GroupId,
        id: u32,
        new: impl FnOnce() -> R,
    ) -> &'a mut R {
        match self.first_group.get(id as usize) {
            Some(&Some(position)) if group == GroupId(0) => &mut rows[position as usize],
            _ => self.rarer_row(rows, group, id, new),
        }
    }

    #[inline(never)]
    fn rarer_row<'a, R>(
        &mut self,
        rows: &'a mut Vec<R>,
        group: GroupId,
        id: u32,
        new: impl FnOnce() -> R,
    ) -> &'a mut R {
        let position = match group {
            GroupId(0) => {
                if self.first_group.len() <= id as usize {
                    self.first_group.resize(id as usize + 1, None);
                }
                &mut self.first_group[id as usize]
            }
            _ => self.other_groups.entry((group, id)).or_default(),
        };
        let position = *position.get_or_insert_with(|| {
            rows.push(new());
            rows.len() as u32 - 1
        });
        &mut rows[position as usize]
    }
}
