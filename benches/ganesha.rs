//! What `libarm_preload.so` costs a stock Ganesha that serves small requests, in the turns that
//! [`crate::samba`] explains. It needs root.

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs;
use std::time::Instant;

use arm_tests::nfs_client::{Client, compound, read};
use arm_tests::{Ganesha, release};

use crate::contest::{self, Contender};
use crate::samba::{NAMES, ROUNDS};

/// In each turn.
const READS: usize = 80;
const BYTES: usize = 4096;

fn serve(environment: Vec<(&'static str, OsString)>) -> (Ganesha, RefCell<Client>) {
    let server = Ganesha::start_with(|_| environment);
    fs::write(server.scratch.path("export/small"), [7; BYTES]).unwrap();
    let client = Client::connect(&server);
    (server, RefCell::new(client))
}

fn take_turn(client: &mut Client) -> [f64; 1] {
    let (request, began) = (compound("small", &[read(0, BYTES as u32)]), Instant::now());
    for xid in 0..READS as u32 {
        client.send(xid, 4, 1, &request);
        assert!(client.receive().len() > BYTES);
    }
    [began.elapsed().as_secs_f64() * 1e6 / READS as f64]
}

pub fn compare() {
    let stock = || vec![("PRELOAD", "".into())];
    let full = || vec![("PRELOAD", release("libarm_preload.so").into())];
    let thinned = [full(), vec![("ARM_SLOW", "20ms".into()), ("ARM_INTERVAL", "5m".into())]];
    let servers = [stock(), stock(), thinned.concat(), full()].map(serve);
    let runs = servers.each_ref().map(|(_, client)| move || take_turn(&mut client.borrow_mut()));
    let contenders = [0, 1, 2, 3].map(|at| Contender { name: NAMES[at], run: &runs[at] });
    let title = format!("A client of Ganesha looks up and reads a 4 kB file {READS} times");
    contest::hold(&title, ["microseconds for each request"], ROUNDS, &contenders);
    for (measured, _) in servers.into_iter().skip(2) {
        let recorded = measured.stop().summary().cell("nfsd.v4.compound", "count");
        assert_eq!(recorded, (READS * ROUNDS) as u64);
    }
}
