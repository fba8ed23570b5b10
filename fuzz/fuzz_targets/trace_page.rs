//! Any bytes as trace pages, and any text as the format files that describe them.

#![no_main]

use arm_nfstrace::pages::{Decoder, Item, Merge, PageLayout, THREAD_EVENTS};
use arm_nfstrace::probes::TRACEPOINTS;

/// Small pages, so that a short input has several.
const HEADER_PAGE: &str = "field: u64 timestamp; offset:0; size:8; signed:0;
    field: local_t commit; offset:8; size:8; signed:1;
    field: char data; offset:16; size:112; signed:1;";

const FIELDS: &str = "common_pid common_flags task_id client_id xid status error ret backlog \
    res_count len version vers progname procname service procedure name addr server client pid \
    comm newcomm clone_flags";

/// A format that has every field, in places that `places` chooses. Chance alone would not spell one.
fn format(name: &str, id: usize, places: &[u8]) -> String {
    let mut text = format!("name: {name}\nID: {id}\n");
    for (field, place) in FIELDS.split(' ').zip(places.iter().chain([&0x40]).cycle()) {
        let (offset, size) = (place & 15, [0, 1, 2, 3, 4, 4, 8, 16][usize::from(place >> 4 & 7)]);
        let kind = if place & 0x80 == 0 { "int" } else { "__data_loc char[]" };
        text +=
            &format!("field:{kind} {field}; offset:{offset}; size:{size}; signed:{};\n", id % 2);
    }
    text
}

libfuzzer_sys::fuzz_target!(|input: (&str, [u8; 25], &[u8], &[u8])| {
    let (text, places, first, second) = input;
    let mut decoder = Decoder::default();
    let names = TRACEPOINTS.iter().map(|it| it.name).chain(THREAD_EVENTS.map(|it| it.1));
    for (id, name) in names.chain(["nfs_mkdir_exit", "nfs_file_read_out"]).enumerate() {
        decoder.learn(&format(name, id, &places)).unwrap();
    }
    let _ = decoder.learn(text);
    let _ = decoder.learn(&format!("{text}\n{}", format("svc_process", 0, &places)));
    let _ = decoder.decode(first);

    let layout = PageLayout::parse(&format!("{text}\n{HEADER_PAGE}"));
    let Ok(layout) = layout else { return };
    let (mut merge, mut last_ns) = (Merge::new(layout, [first, second]), 0);
    for horizon_ns in [1 << 20, u64::MAX] {
        let drained = merge.drain(horizon_ns, |_, time_ns, item| {
            assert!((last_ns..=horizon_ns).contains(&time_ns));
            last_ns = time_ns;
            match item {
                Item::Record(record) => {
                    assert!(decoder.decode(record).is_none() || decoder.knows(record));
                }
                Item::Gap { until_ns, .. } => assert!(until_ns >= time_ns),
            }
            Ok(())
        });
        drained.unwrap();
    }
});
