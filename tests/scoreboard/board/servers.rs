//! Plants a fault in smbd or Ganesha, with the shipped settings, in a network of its own.

use std::ffi::OsString;
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::thread;
use std::time::Duration;

use arm_tests::{Child, Ganesha, Launch, Scratch, Smbd, release};

use super::Recording;
use super::clients::{Client, Job, Nfs, Smb, configure, next_comes_from};
use super::office::{Clock, crowd, furnish, work};
use super::plan::{BACKUP, Plan, STAFF};
use super::scenarios::{Fault, Pattern};

pub(super) fn ganesha(recording: Recording) {
    let plan = recording.plan;
    let server = Ganesha::start_with(|scratch| {
        let mut environment = slow_call_settings(plan);
        let preload = match plan.scenario.fault {
            Fault::SlowCall(_) => scratch.preload_with_faults(&[]).into(),
            _ => release("libarm_preload.so").into(),
        };
        environment.extend([("PRELOAD", preload), ("SLOW_WHILE", scratch.path("slow").into())]);
        environment.extend([("ARM_SLOW", "20ms".into()), ("ARM_FILE_NAMES", "slow".into())]);
        environment
    });
    furnish(&server.scratch.path("export"));
    shape_link(plan);
    let watcher = recording.watch(&server.scratch);
    let syncs = plan.scenario.fault == Fault::SlowCall("sync");
    let clients = STAFF.map(|person| Nfs::connect(&server, person, syncs));
    work(plan, clients, |_, spell| slow_down(&server.scratch, spell));
    recording.save(&server.stop(), watcher);
}

pub(super) fn smbd(recording: Recording) {
    let (plan, fault) = (recording.plan, recording.plan.scenario.fault);
    // In memory, since a real disk has stalls that nobody planted.
    let shares = Scratch::inside(Path::new("/dev/shm"));
    let mut server = start_smbd(plan, &shares);
    let watcher = recording.watch(&server.scratch);
    let mut explorer = Smb::connect(&server, STAFF[0]);
    explorer.wait_for_changes("films");
    let clients = STAFF.map(|person| Smb::connect(&server, person));
    let mut flooders =
        if fault == Fault::Flood { flooders(&server, plan.size) } else { Vec::new() };
    let holder = (fault == Fault::Holder).then(|| stopped_holder(&server));
    let mut waiter = None;
    work(plan, clients, |clock, spell| match fault {
        Fault::SlowCall("host") => reconnect(&server, plan, clock, spell),
        Fault::Hog => hog(&server, plan.size, clock, spell),
        Fault::Flood => flood(&mut flooders, clock, spell),
        Fault::Holder => waiter = Some(wait_for(holder.as_ref().unwrap(), &server, plan)),
        _ => slow_down(&server.scratch, spell),
    });
    drop(flooders);
    if plan.scenario.pattern == Pattern::OpenHang {
        // The staff's processes write their totals a moment after the staff have left.
        thread::sleep(Duration::from_millis(200));
    } else {
        drop((explorer, waiter, holder));
        server.stop();
    }
    recording.save(&server.scratch, watcher);
}

fn start_smbd(plan: &Plan, shares: &Scratch) -> Smbd {
    // SAFETY: it takes no pointers. This thread, and what it starts, gets a network of its own.
    assert_eq!(unsafe { libc::unshare(libc::CLONE_NEWNET) }, 0, "the scoreboard needs root");
    configure("ip link set lo up");
    shape_link(plan);
    let (fault, setup) = (plan.scenario.fault, Smbd::shipped().env("ARM_FILE_NAMES", "slow"));
    let setup =
        slow_call_settings(plan).into_iter().fold(setup, |it, (name, value)| it.env(name, value));
    let setup = match fault {
        Fault::SlowCall("host") => setup.faults(&[]).setting("hostname lookups = yes"),
        Fault::SlowCall("sync") => setup.faults(&[]).setting("sync always = yes"),
        Fault::SlowCall(_) => setup.faults(&[]),
        _ => setup,
    };
    let server = setup.share("plans").start();
    let guests = matches!(fault, Fault::Flood | Fault::Holder).then_some(BACKUP);
    STAFF.into_iter().chain(guests).for_each(|person| server.admit(person.user));
    for folder in ["data", "plans"].map(folder_of) {
        fs::create_dir(shares.path(folder)).unwrap();
        furnish(&shares.path(folder));
        fs::remove_dir(server.scratch.path(folder)).unwrap();
        symlink(shares.path(folder), server.scratch.path(folder)).unwrap();
    }
    match fault {
        Fault::HugeFolder => {
            crowd(&shares.path(folder_of(plan.victim.share)).join("scans"), plan.size * 1000)
        }
        Fault::Flood => crowd(&shares.path("share/archive"), 1500),
        _ => {}
    }
    if matches!(fault, Fault::Hog | Fault::Flood) {
        // With one processor, a few rivals are felt on any machine.
        configure(&format!("taskset --pid --cpu-list 0 {}", server.pid()));
    }
    server
}

fn folder_of(share: &str) -> &str {
    if share == "data" { "share" } else { share }
}

/// For `tests/c/faults.c`.
fn slow_call_settings(plan: &Plan) -> Vec<(&'static str, OsString)> {
    let Fault::SlowCall(call) = plan.scenario.fault else { return Vec::new() };
    let mut settings =
        vec![("SLOW_CALLS", call.into()), ("SLOW_US", (plan.size * 1000).to_string().into())];
    settings.extend(match plan.scenario.pattern {
        Pattern::Peer => Some(("SLOW_UID", plan.victim.uid.to_string().into())),
        Pattern::Share => Some(("SLOW_IN", format!("/{}", folder_of(plan.victim.share)).into())),
        _ => None,
    });
    settings
}

/// Switches on the slow calls, if there are any.
fn slow_down(scratch: &Scratch, spell: &Range<u64>) {
    File::create(scratch.path("slow")).unwrap();
    // For its whole length, however late it began.
    thread::sleep(Duration::from_millis(spell.end - spell.start));
    fs::remove_file(scratch.path("slow")).unwrap();
}

fn shape_link(plan: &Plan) {
    if plan.scenario.fault == Fault::SlowLink {
        let (mbit, client) = (plan.size, plan.victim.client);
        configure("ip link set lo mtu 1500 gso_max_segs 1");
        configure("tc qdisc add dev lo root handle 1: htb");
        configure(&format!(
            "tc class add dev lo parent 1: classid 1:1 htb rate {mbit}mbit quantum 1500"
        ));
        configure(&format!(
            "tc filter add dev lo parent 1: protocol ip u32 match ip dst {client} flowid 1:1"
        ));
    }
}

/// Only a new connection has its address looked up.
fn reconnect(server: &Smbd, plan: &Plan, clock: Clock, spell: &Range<u64>) {
    File::create(server.scratch.path("slow")).unwrap();
    for person in STAFF.into_iter().cycle().take_while(|_| clock.now_ms() + plan.size < spell.end) {
        Smb::connect(server, person).perform(&Job::List("docs"));
    }
}

fn hog(server: &Smbd, count: u64, clock: Clock, spell: &Range<u64>) {
    // smbd gives way meanwhile, so that a few hogs do the work of many.
    let renice = |nice: &str| {
        configure(&format!("renice {nice} --pgrp {}", server.pid()));
        // Where the kernel groups by session, that has a weight of its own.
        let _ = fs::write(format!("/proc/{}/autogroup", server.pid()), nice);
    };
    server.scratch.copy_program("/bin/sh", "indexer");
    let spin = ["--cpu-list", "0", "./indexer", "-c", "while :; do :; done"];
    let launch = |_| server.scratch.command("taskset").args(spin).launch();
    let _hogs: Vec<_> = (0..count).map(launch).collect();
    renice("15");
    clock.sleep_until(spell.end);
    renice("0");
}

/// The processes of those who are connected give way, so that a few flooders do the work of many.
fn flooders(server: &Smbd, count: u64) -> Vec<Smb> {
    configure(&format!("renice 15 --pgrp {}", server.pid()));
    configure(&format!("renice 0 --pid {}", server.pid()));
    (0..count).map(|_| Smb::connect(server, BACKUP)).collect()
}

fn flood(flooders: &mut [Smb], clock: Clock, spell: &Range<u64>) {
    thread::scope(|scope| {
        for flooder in flooders {
            scope.spawn(move || {
                while clock.now_ms() < spell.end {
                    flooder.perform(&Job::List("archive"));
                }
            });
        }
    });
}

fn stopped_holder(server: &Smbd) -> Child {
    next_comes_from(BACKUP);
    let mut torture = server.client_as(BACKUP.user, "smbtorture", BACKUP.share);
    let mut holder = torture.arg("smb2.hold-oplock").launch();
    while !holder.read_error_line().contains("Waiting for oplock events") {}
    holder.signal(libc::SIGSTOP);
    holder
}

/// Gives the client that asks for the held file.
fn wait_for(holder: &Child, server: &Smbd, plan: &Plan) -> Child {
    next_comes_from(plan.victim);
    let mut client = server.client_as(plan.victim.user, "smbclient", BACKUP.share);
    let waiter = client.args(["-c", "get oplock_test/notshared_close /dev/null"]).launch();
    thread::sleep(Duration::from_millis(plan.size));
    if plan.scenario.pattern == Pattern::Hang {
        holder.signal(libc::SIGCONT);
    }
    waiter
}
