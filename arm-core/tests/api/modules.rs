use std::thread;

use arm_core::module::{Finished, Module};
use arm_core::{Settings, Status};

use crate::child::{class, hold_writes, in_child};

/// Says on stderr what it is given.
struct Narrator;

impl Module for Narrator {
    fn transaction(&mut self, it: &Finished<'_>) {
        assert_ne!(it.name, b"poison");
        let [name, user] = [it.name, it.label("user").unwrap_or(b"-")].map(<[u8]>::escape_ascii);
        eprintln!(
            "{name} {:?} {user} {:?} of {}",
            it.status,
            it.quantity("bytes"),
            it.attributes.len()
        );
    }

    fn flush(&mut self) {
        eprintln!("flush");
    }
}

impl Drop for Narrator {
    fn drop(&mut self) {
        eprintln!("drop");
    }
}

#[test]
fn a_module_gets_each_finished_transaction_off_the_request_path_with_no_log() {
    let outcome = in_child(|| {
        let request_thread = thread::current().id();
        let make = move || {
            assert_ne!(thread::current().id(), request_thread);
            Box::new(Narrator) as Box<dyn Module>
        };
        hold_writes().off().module(make).install().unwrap();
        let outer = class("outer").build().label("user", b"a\n\xff").quantity("bytes", 1).start();
        drop(class("inner").start());
        outer.quantity("bytes", 4096);
        outer.stop(Status::Failed);
        std::mem::forget(class("unfinished").start());
    });
    let expected = "inner Good - None of 0\nouter Failed a\\n\\xff Some(4096) of 2\nflush\ndrop\n";
    assert_eq!(outcome.stderr, expected);
    assert!(!outcome.path("arm.log").exists());
}

#[test]
fn a_module_that_panics_is_dropped_and_the_log_goes_on() {
    let outcome = in_child(|| {
        Settings::default().module(|| Narrator).install().unwrap();
        ["poison", "after"].into_iter().for_each(|name| drop(class(name).start()));
    });
    assert_eq!(outcome.stderr.matches("arm: the statistics module panicked").count(), 1);
    assert!(!outcome.stderr.contains("after"), "{}", outcome.stderr);
    assert_eq!(outcome.story().len(), 4);
}
