//! How much the kernel's own counters rose during a job.

use std::collections::BTreeMap;

use crate::guest::Guest;

/// The order of the `proc3` line, which is that of RFC 1813.
const V3_PROCEDURES: &str = "null getattr setattr lookup access readlink read write create \
    mkdir symlink mknod remove rmdir rename link readdir readdirplus fsstat fsinfo pathconf commit";

/// The numbers on each line, by its first word.
pub type Counters = BTreeMap<String, Vec<u64>>;

/// From `/proc/self/mountstats`, for one mount point.
pub fn client(guest: &Guest, mount: &str) -> Counters {
    rise(|moment| {
        let text = guest.text(&format!("{moment}.mountstats"));
        let ours = |device: &&str| device.contains(&format!(" mounted on {mount} "));
        parse(text.split("\ndevice ").find(ours).unwrap())
    })
}

/// From `/proc/net/rpc/nfsd`.
pub fn server(guest: &Guest) -> Counters {
    rise(|moment| parse(&guest.text(&format!("{moment}.nfsd"))))
}

/// The server's calls of each NFSv3 procedure.
pub fn v3_calls(guest: &Guest) -> BTreeMap<String, u64> {
    V3_PROCEDURES.split(' ').map(String::from).zip(server(guest)["proc3"][1..].to_vec()).collect()
}

fn rise(read: impl Fn(&str) -> Counters) -> Counters {
    let (before, mut after) = (read("before"), read("after"));
    for (name, numbers) in &mut after {
        numbers
            .iter_mut()
            .zip(&before[name])
            .for_each(|(now, then)| *now = now.wrapping_sub(*then));
    }
    after
}

fn parse(text: &str) -> Counters {
    let line = |line: &str| {
        let mut words = line.split_whitespace();
        let name = words.next()?.trim_end_matches(':').to_owned();
        Some((name, words.map(|word| word.parse().ok()).collect::<Option<_>>()?))
    };
    text.lines().filter_map(line).collect()
}
