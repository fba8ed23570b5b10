use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use arm_core::Settings;
use arm_core::module::{Finished, Module};
use arm_log::room;

use crate::child::{class, in_child};

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

/// While this is set, the writer gets memory only when it asks a second time. An allocation that
/// cannot fail would abort.
static IS_GRUDGING: AtomicBool = AtomicBool::new(false);
static REQUESTS: AtomicU64 = AtomicU64::new(0);

struct Counting;

// SAFETY: it fails, or passes the call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        if IS_GRUDGING.load(Relaxed)
            && room::is_patient()
            && REQUESTS.fetch_add(1, Relaxed).is_multiple_of(2)
        {
            return std::ptr::null_mut();
        }
        // SAFETY: the caller's contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn transactions_allocate_nothing_from_a_threads_first_call_on() {
    let outcome = in_child(|| {
        let work = class("work");
        assert!(ALLOCATIONS.get() > 0);
        let worker = std::thread::spawn(move || {
            let before = ALLOCATIONS.get();
            for n in 0..20_000 {
                let parent = work.start();
                let child = work.build().parent(parent.link()).label("client", "a").start();
                child.quantity("bytes", n);
                child.label("user", "ann");
            }
            ALLOCATIONS.get() - before
        });
        assert_eq!(worker.join().unwrap(), 0);
    });
    assert_eq!(outcome.log.matches("\nstop ").count(), 40_000);
}

fn record_with_grudging_allocator(settings: Settings, rounds: i64) -> String {
    let outcome = in_child(|| {
        IS_GRUDGING.store(true, Relaxed);
        settings.install().unwrap();
        let work = class("work");
        for n in 0..rounds {
            let parent = work.start();
            let child = work.build().parent(parent.link()).label("client", "a\n").start();
            child.quantity("bytes", n);
            child.label("user", (n % 3).to_string());
            drop(work.start());
            if n == rounds * 2 / 3 {
                std::thread::sleep(std::time::Duration::from_millis(6));
            }
        }
        while !arm_core::flush() {}
        assert!(REQUESTS.load(Relaxed) > 10);
    });
    assert_eq!(outcome.stderr, "");
    outcome.log
}

#[test]
fn the_writer_outlives_each_failure_of_the_programs_allocator() {
    let log = record_with_grudging_allocator(Settings::default(), 3000);
    assert_eq!(log.matches("\nstop ").count(), 9000);
}

#[test]
fn it_outlives_them_also_with_a_spool_and_rotation() {
    let settings = Settings::default().spool("spool").rotate(100_000, 3);
    assert!(record_with_grudging_allocator(settings, 3000).contains("\nexit "));
}

struct Count(u64);

impl Module for Count {
    fn transaction(&mut self, transaction: &Finished<'_>) {
        self.0 += transaction.attributes.len() as u64;
    }
}

#[test]
fn it_outlives_them_also_with_thinning() {
    // Thinning allocates in each round, and the writer sleeps after each refusal.
    let log = record_with_grudging_allocator(Settings::default().slow("5ms"), 600);
    assert!(log.contains("\ntotals ") && log.contains("\nstop "));
}

#[test]
fn it_outlives_them_also_with_a_module() {
    record_with_grudging_allocator(Settings::default().module(|| Count(0)), 3000);
}

#[test]
fn it_outlives_them_also_when_it_cannot_write() {
    let outcome = in_child(|| {
        IS_GRUDGING.store(true, Relaxed);
        Settings::default().log("/dev/full").spool("/dev/null/spool").install().unwrap();
        drop(class("work").start());
        assert!(!arm_core::flush());
    });
    assert_eq!(outcome.stderr.matches("(os error ").count(), 2, "{}", outcome.stderr);
}
