use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use arm_core::{Status, task, transaction};
use tokio::task::yield_now;

use crate::child::{class, in_child};
use crate::tree::{assert_each_task_has, paths, poll, run_tasks};

#[test]
fn a_thousand_interleaved_tasks_give_exactly_the_right_tree() {
    let outcome = in_child(|| {
        run_tasks(|id, all| async move {
            let guard = move |name| class(name).build().label("task", &id.to_string()).start();
            let labelled = move || async move {
                yield_now().await;
                task::label("task", id.to_string());
            };
            let (release, released) = tokio::sync::oneshot::channel();
            let request = transaction!("request", async move {
                task::label("task", id.to_string());
                let held = guard("held");
                all.wait().await;
                drop((guard("outer"), guard("inner")));
                transaction!("disk", labelled()).await;
                drop(held);
                let outliving = tokio::spawn(transaction!("outliving", async move {
                    released.await.unwrap();
                    labelled().await;
                }));
                let late = transaction!("late", labelled());
                (outliving, late, task::inherit(async move { drop(guard("heir")) }))
            });
            let (outliving, late, heir) = request.await;
            release.send(()).unwrap();
            for handle in [outliving, tokio::spawn(late), tokio::spawn(heir)] {
                handle.await.unwrap();
            }
        });
    });
    let shapes = [
        "request#N",
        "request#N/held#N",
        "request#N/held#N/outer#N",
        "request#N/held#N/outer#N/inner#N",
        "request#N/held#N/disk#N",
        "request#N/outliving#N",
        "request#N/late#N",
        "request#N/heir#N",
    ];
    assert_each_task_has(&outcome, &shapes);
}

#[test]
fn a_held_guard_follows_its_future_to_another_thread() {
    let outcome = in_child(|| {
        let mut future = Box::pin(transaction!("request", async {
            let held = transaction!("held");
            yield_now().await;
            drop(transaction!("inside"));
            drop(held);
            drop(transaction!("after"));
        }));
        assert!(!poll(&mut future));
        assert!(thread::spawn(move || poll(&mut future)).join().unwrap());
    });
    assert_eq!(
        paths(&outcome),
        ["request", "request/after", "request/held", "request/held/inside"]
    );
}

#[test]
fn guards_nest_deeply_and_stop_in_any_order() {
    let outcome = in_child(|| {
        poll(&mut Box::pin(transaction!("r", async {
            let mut guards: Vec<_> = (0..6).map(|_| transaction!("g")).collect();
            guards.drain(1..5).for_each(drop);
            drop(transaction!("deep"));
            guards.pop();
            drop(transaction!("shallow"));
        })));
    });
    let mut found = paths(&outcome);
    found.retain(|path| !path.ends_with("/g"));
    assert_eq!(found, ["r", "r/g/g/g/g/g/g/deep", "r/g/shallow"]);
}

#[test]
fn cancellation_aborts_all_that_was_open_and_nothing_else() {
    let outcome = in_child(|| {
        let mut future = Box::pin(transaction!("request", async {
            drop(transaction!("done"));
            let _held = transaction!("held");
            transaction!("disk", pending::<()>()).await;
        }));
        assert!(!poll(&mut future));
        drop(future);
        drop(transaction!("later"));
        drop(transaction!("unpolled", async {}));
        drop(class("begun").build().root().start().measure(async {}));
    });
    let expected = [
        "?later",
        "begun aborted",
        "request aborted",
        "request/done",
        "request/held aborted",
        "request/held/disk aborted",
    ];
    assert_eq!(paths(&outcome), expected);
}

#[test]
fn a_panic_aborts_and_leaves_no_scope_behind() {
    let outcome = in_child(|| {
        let mut future = Box::pin(transaction!("request", async {
            let _held = transaction!("held");
            panic!("on purpose");
        }));
        assert!(catch_unwind(AssertUnwindSafe(|| poll(&mut future))).is_err());
        drop(future);
        drop(transaction!("later"));
    });
    assert_eq!(paths(&outcome), ["?later", "request aborted", "request/held aborted"]);
}

#[test]
fn the_body_sets_attributes_and_the_status() {
    let outcome = in_child(|| {
        task::quantity("outside", 1);
        poll(&mut Box::pin(transaction!("set", async {
            transaction!("err", async { Err::<(), ()>(()) }).fail_on_err().await.unwrap_err();
            transaction!("ok", async { Ok::<(), ()>(()) }).fail_on_err().await.unwrap();
            task::quantity("bytes", 7);
            task::inherit(async { task::set_status(Status::Failed) }).await;
        })));
    });
    assert_eq!(paths(&outcome), ["set failed", "set/err failed", "set/ok"]);
    assert!(outcome.log.contains(" bytes=7") && !outcome.log.contains("outside"));
}

#[test]
fn a_suspended_future_cannot_adopt_its_threads_other_work() {
    let outcome = in_child(|| {
        let mut future = Box::pin(transaction!("request", yield_now()));
        assert!(!poll(&mut future));
        drop((transaction!("unrelated"), transaction!("nested")));
        drop(transaction!("next"));
        assert!(poll(&mut future));
    });
    assert_eq!(paths(&outcome), ["?nested", "next", "request", "unrelated"]);
}

#[test]
fn a_guard_that_is_handed_to_a_future_encloses_only_that() {
    let outcome = in_child(|| {
        poll(&mut Box::pin(transaction!("accept", async {
            let queued = transaction!("queued").measure(async { drop(transaction!("work")) });
            drop(transaction!("sibling"));
            queued.await;
            let link = task::link();
            thread::spawn(move || drop(class("thread").build().parent(link).start())).join()
        })));
    });
    let expected =
        ["accept", "accept/queued", "accept/queued/work", "accept/sibling", "accept/thread"];
    assert_eq!(paths(&outcome), expected);
}

#[test]
fn a_future_joins_a_trace_and_hands_it_to_a_guard() {
    const CALLER: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    let outcome = in_child(|| {
        assert_eq!([CALLER, "x"].map(|text| task::traceparent(text).to_string()), [CALLER, ""]);
        let request = transaction!("request", async {
            let own = task::traceparent(CALLER);
            eprint!("{own} {}", transaction!("call").traceparent(own));
        });
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(request);
    });
    let (own, onward) = outcome.stderr.split_once(' ').unwrap();
    for (header, caller) in [(own, CALLER), (onward, own)] {
        let label = format!(" arm.trace=\"{}{}\"", &header[3..53], &caller[36..52]);
        assert!(header[..35] == CALLER[..35] && outcome.log.contains(&label), "{}", outcome.log);
    }
}
