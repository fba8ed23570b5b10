//! Each NFS procedure's requests, added up.

use std::fmt;

use arm_read::catalog::Catalog;
use arm_read::stream::{Item, Measure, View};

/// A version of NFS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[allow(missing_docs)]
pub enum Version {
    #[value(name = "2")]
    Two = 2,
    #[value(name = "3")]
    Three = 3,
    #[value(name = "4")]
    Four = 4,
}

impl Version {
    /// In rising order.
    pub(crate) const ALL: [Self; 3] = [Self::Two, Self::Three, Self::Four];

    /// The names of its procedures, in the order of their numbers.
    pub fn procedures(self) -> impl Iterator<Item = &'static str> {
        let names = match self {
            Self::Two => {
                "null getattr setattr root lookup readlink read writecache write create remove \
                 rename link symlink mkdir rmdir readdir statfs"
            }
            Self::Three => {
                "null getattr setattr lookup access readlink read write create mkdir symlink mknod \
                 remove rmdir rename link readdir readdirplus fsstat fsinfo pathconf commit"
            }
            Self::Four => "null compound",
        };
        names.split(' ')
    }

    /// What logs call a request for `procedure`.
    pub(crate) fn transaction(self, procedure: &str) -> String {
        format!("nfsd.v{self}.{procedure}")
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        (*self as u8).fmt(out)
    }
}

/// The requests for one procedure that have ended, in whatever way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Count {
    /// How many.
    pub requests: u64,
    /// Their time in a queue, before they were started.
    pub wait_ns: u128,
    /// Their time from start to stop.
    pub process_ns: u128,
}

/// The count and the times of each procedure of each version.
#[derive(Clone, Debug)]
pub struct Requests {
    rows: Vec<(Version, &'static str, Count)>,
    /// By class id: its row, if it is a request.
    classes: Vec<Option<usize>>,
}

impl Default for Requests {
    fn default() -> Self {
        let rows = |it: Version| it.procedures().map(move |name| (it, name, Count::default()));
        Self { rows: Version::ALL.into_iter().flat_map(rows).collect(), classes: Vec::new() }
    }
}

impl Requests {
    /// Every procedure of `version`, in order.
    pub(super) fn of(&self, version: Version) -> impl Iterator<Item = (&'static str, Count)> {
        self.rows.iter().filter(move |row| row.0 == version).map(|row| (row.1, row.2))
    }
}

impl View for Requests {
    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        let Self { rows, classes } = self;
        if classes.len() <= item.class.0 as usize {
            let row = |name: &str| rows.iter().position(|row| row.0.transaction(row.1) == name);
            classes.extend(catalog.classes().skip(classes.len()).map(|it| row(&it.1.name)));
        }
        let Some(row) = classes[item.class.0 as usize] else { return Ok(()) };
        let (requests, process_ns) = match item.measure {
            Measure::Finished(finished) => (1, finished.duration_ns),
            Measure::Thinned { tally, .. } => (tally.count, tally.total_ns),
            Measure::Unfinished { .. } => return Ok(()),
        };
        let wait_ns = catalog.wait_key().and_then(|key| item.quantity(key));
        let count = &mut rows[row].2;
        count.requests = count.requests.saturating_add(requests);
        count.process_ns += u128::from(process_ns);
        // A sum that fell would look like a restart to whoever takes differences.
        count.wait_ns += wait_ns.and_then(|ns| u128::try_from(ns).ok()).unwrap_or(0);
        Ok(())
    }
}
