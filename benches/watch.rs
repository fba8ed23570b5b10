//! What `arm-watch` costs a healthy smbd, and what it takes itself with many connections.
//!
//! Most of the watcher's time goes to reading one word from each process, in a mapping of its own.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use arm_tests::{Child, Launch, Smbd, release};

use crate::samba::{self, Client, Session};

const CONNECTIONS: usize = 500;
/// So many of them keep a watch on a folder open, as Windows clients do.
const NOTIFYING: usize = 250;
const FETCHES_PER_SECOND: u32 = 200;
const MEASURED: Duration = Duration::from_secs(20);

fn watch(server: &Smbd) -> Child {
    let mut command = server.scratch.command(release("arm-watch"));
    let mut watcher = command.args(["arm.log", "-o", "watch.log"]).launch();
    println!("{}", watcher.read_error_line());
    watcher
}

fn stop(watcher: Child) {
    watcher.signal(libc::SIGTERM);
    print!("{}", watcher.succeed().stderr);
}

pub fn compare() {
    let sessions = [Smbd::shipped(), Smbd::shipped(), Smbd::shipped()].map(Session::new);
    let watcher = watch(&sessions[2].borrow().server);
    samba::take_turns(
        &sessions,
        ["smbd with the library", "another, as a control", "another, watched"],
    );
    stop(watcher);
    drop(sessions.map(|session| session.into_inner().end()));
    with_many_connections();
}

fn with_many_connections() {
    let mut server = Smbd::shipped().start();
    fs::write(server.scratch.path("share/small"), [7; 4096]).unwrap();
    fs::create_dir(server.scratch.path("share/still")).unwrap();
    let watcher = watch(&server);
    let mut clients: Vec<_> = (NOTIFYING..CONNECTIONS).map(|_| Client::log_on(&server)).collect();
    let notify = |_| {
        sleep(Duration::from_millis(60));
        server.client("smbclient").args(["-c", "notify still"]).launch()
    };
    let notifying: Vec<_> = (0..NOTIFYING).map(notify).collect();
    sleep(Duration::from_secs(10));

    let read = |file: &str| fs::read_to_string(format!("/proc/{}/{file}", watcher.pid())).unwrap();
    let cpu_ns = || -> f64 {
        let threads = fs::read_dir(format!("/proc/{}/task", watcher.pid())).unwrap();
        let sums =
            threads.map(|it| fs::read_to_string(it.unwrap().path().join("schedstat")).unwrap());
        sums.map(|sums| sums.split(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    };
    let (began, before_ns, mut fetched) = (Instant::now(), cpu_ns(), 0);
    while began.elapsed() < MEASURED {
        clients[fetched as usize % (CONNECTIONS - NOTIFYING)].fetch();
        fetched += 1;
        sleep(
            (Duration::from_secs(1) * fetched / FETCHES_PER_SECOND).saturating_sub(began.elapsed()),
        );
    }
    let percent = (cpu_ns() - before_ns) / began.elapsed().as_nanos() as f64 * 100.0;
    let status = read("status");
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap().trim();
    println!(
        "With {CONNECTIONS} connections and {fetched} fetches, arm-watch took {percent:.2}% of a core and {peak}."
    );
    stop(watcher);
    drop((clients, notifying));
    server.stop();
}
