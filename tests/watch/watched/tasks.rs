//! Rust, with and without async. The host is this test's own process.

use std::thread;
use std::time::{Duration, Instant};

use arm_core::{Application, Settings, Status, raw};

use crate::*;

const STALL: Duration = Duration::from_millis(60);

#[inline(never)]
fn crunch() {
    let began = Instant::now();
    while began.elapsed() < STALL {}
}

#[inline(never)]
fn read_table(table: &Mutex<()>) {
    drop(table.lock());
}

#[test]
#[ignore = "needs root"]
fn a_task_gets_its_own_states_and_none_of_its_thread_s_others() {
    let (_alone, scratch) = (alone(), on_disk());
    Settings::default().log(scratch.path("arm.log")).install().unwrap();
    let application = Application::new("tasks");
    let [hog, ready, asleep, locked, handed] =
        ["hog", "ready", "asleep", "locked", "handed"].map(|name| application.class(name, ""));
    let notify = raw::lasting_class(raw::init(b"tasks", b"").unwrap(), b"notify", b"").unwrap();
    let watcher = watcher(&scratch, &[]);

    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let (wake, woken) = tokio::sync::oneshot::channel();
    let tasks = [
        runtime.spawn(ready.measure(async { woken.await.unwrap() })),
        runtime.spawn(asleep.measure(async { tokio::time::sleep(2 * STALL).await })),
        runtime.spawn(hog.measure(async {
            wake.send(()).unwrap();
            crunch();
        })),
    ];
    tasks.into_iter().for_each(|task| runtime.block_on(task).unwrap());

    let table = Mutex::new(());
    thread::scope(|threads| {
        let (held, request) = (table.lock(), handed.start());
        threads.spawn(|| {
            let _request = locked.start();
            read_table(&table);
            request.stop(Status::Good);
        });
        let lasting = raw::start_with(notify, &raw::Start::default());
        thread::sleep(STALL);
        raw::stop(lasting, Status::Good);
        drop(held);
    });
    assert!(arm_core::flush());
    stop(watcher);

    let states = |class: &str| {
        let mut rows = rows(&scratch, &["slowest", "--transaction", class]);
        rows.retain(|row| row["status"] == "state");
        rows.sort_by_key(|row| std::cmp::Reverse(row["duration_ns"].as_u64()));
        rows
    };
    for (class, expected) in [
        ("hog", "cpu | watch::watched::tasks::crunch* | "),
        ("ready", "runnable | a task that is ready but not polled | "),
        ("asleep", "sleep | an await that nothing has woken | "),
        ("locked", "lock | a mutex in watch::watched::tasks::read_table* | "),
    ] {
        let states = states(class);
        assert_matches(&states[0], expected, &states);
        assert!(class == "hog" || states.iter().all(|row| row["kind"] != "cpu"), "{states:#?}");
    }
    assert_eq!(states("handed"), [Value::Null; 0]);
    assert_eq!(states("notify"), [Value::Null; 0]);
    // This process writes its last line there when it exits.
    std::mem::forget(scratch);
}
