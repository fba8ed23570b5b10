//! Finds the row of a class or path within a group.

use rustc_hash::FxHashMap;

use super::groups::GroupId;

/// Past the first group, only ids below this have a place in their group's list.
const LISTED_IDS: usize = 64;

/// Row positions, by group and by the id of a class or a path.
#[derive(Clone, Debug, Default)]
pub(super) struct Positions {
    /// A group's items come in bursts, and then all find their rows in one piece of memory.
    listed: Vec<Vec<Option<u32>>>,
    others: FxHashMap<(GroupId, u32), Option<u32>>,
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
        let listed = self.listed.get(group.0 as usize).and_then(|list| *list.get(id as usize)?);
        let position = listed.unwrap_or_else(|| {
            *self.place(group, id).get_or_insert_with(|| {
                rows.push(new());
                rows.len() as u32 - 1
            })
        });
        &mut rows[position as usize]
    }

    #[inline(never)]
    fn place(&mut self, group: GroupId, id: u32) -> &mut Option<u32> {
        let (list, at) = (group.0 as usize, id as usize);
        if list > 0 && at >= LISTED_IDS {
            return self.others.entry((group, id)).or_default();
        }
        self.listed.resize_with(self.listed.len().max(list + 1), Vec::new);
        let list = &mut self.listed[list];
        list.resize(list.len().max(at + 1), None);
        &mut list[at]
    }
}
