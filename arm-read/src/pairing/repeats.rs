//! Knows a run's records again that have no number: `lost` and `totals`.

use std::collections::VecDeque;

/// How many of a run's latest `lost` records are known again when `recover` repeats them.
const LOSSES: usize = 64;

/// How many of a run's latest files are known again by their first totals.
const FILES: usize = 64;

#[derive(Debug, Default)]
pub(super) struct LossesRead(VecDeque<(u32, u64, u64)>);

impl LossesRead {
    /// False for a `lost` record that has been read before.
    pub(super) fn add(&mut self, thread: u32, time_ns: u64, count: u64) -> bool {
        let loss = (thread, time_ns, count);
        let is_new = !self.0.contains(&loss);
        if is_new {
            self.0.truncate(LOSSES - 1);
            self.0.push_front(loss);
        }
        is_new
    }
}

/// Totals come a second time where a file is joined to its own copy, and then in the same order.
#[derive(Debug, Default)]
pub(super) struct TotalsRead {
    /// The times in each file's first totals, and how many it has had. The latest file is first.
    files: VecDeque<([u64; 4], u64)>,
    /// How many there have been since that file began, or began again.
    position: u64,
}

impl TotalsRead {
    pub(super) fn begin_file(&mut self) {
        self.position = 0;
    }

    /// Takes a record's `TIME`, first start, last stop and total time. False if it has been read.
    #[inline]
    pub(super) fn add(&mut self, times: [u64; 4]) -> bool {
        if self.position == 0 {
            let known = self.files.iter().position(|file| file.0 == times);
            let file = known.and_then(|at| self.files.remove(at)).unwrap_or((times, 0));
            self.files.truncate(FILES - 1);
            self.files.reserve_exact(1);
            self.files.push_front(file);
        }
        self.position += 1;
        let read = &mut self.files[0].1;
        self.position > std::mem::replace(read, self.position.max(*read))
    }
}
