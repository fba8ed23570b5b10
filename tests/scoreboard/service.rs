//! The Rust program that faults are planted in. It follows the script of `board/program.rs`.

use std::hint::black_box;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{fs, thread};

use arm_core::{Application, Status, transaction};

static INDEX: Mutex<()> = Mutex::new(());

pub fn serve(kind: &str, stall_us: u64) {
    let (service, mut stall) = (Application::new("service"), stall(kind, stall_us));
    let classes = ["fetch", "store", "report"].map(|name| (name, service.class(name, "")));
    let mut came = Instant::now();
    for line in fs::read_to_string("script").unwrap().lines() {
        let words: Vec<_> = line.split(' ').collect();
        let [gap_us, bytes, work_us, read_us, queries, stalls, fails] =
            std::array::from_fn(|at| words[2 + at].parse::<u64>().unwrap());
        if gap_us > 0 {
            back_off(gap_us);
            came = Instant::now();
        }
        let (_, class) = classes.iter().find(|(name, _)| *name == words[0]).unwrap();
        let request = class.build().label("user", words[1]).start();
        request.quantity("bytes", bytes as i64);
        request.quantity("wait_ns", came.elapsed().as_nanos() as i64);
        checksum(work_us);
        if stalls > 0 {
            stall();
        }
        for _ in 0..queries {
            let _query = transaction!(service => "db_query");
            back_off(200);
        }
        if read_us > 0 {
            let _read = transaction!(service => "disk_read");
            back_off(read_us);
        }
        if fails > 0 {
            request.label("error", if fails == 1 { "ENOENT" } else { "EIO" });
            request.stop(Status::Failed);
        }
    }
}

fn stall(kind: &str, us: u64) -> Box<dyn FnMut()> {
    match kind {
        "cpu" => Box::new(move || checksum(us)),
        "network" => {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let mut socket = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            let mut peer = listener.accept().unwrap().0;
            thread::spawn(move || {
                while peer.read_exact(&mut [0]).is_ok() {
                    back_off(us);
                    peer.write_all(&[0]).unwrap();
                }
            });
            Box::new(move || ask_peer(&mut socket))
        }
        "lock" => Box::new(move || {
            let (held, is_held) = mpsc::channel();
            thread::spawn(move || {
                let _index = INDEX.lock();
                held.send(()).unwrap();
                back_off(us);
            });
            is_held.recv().unwrap();
            find_entry();
        }),
        _ => Box::new(move || back_off(us)),
    }
}

#[inline(never)]
fn checksum(us: u64) {
    let (began, mut step) = (Instant::now(), 0_u64);
    // With few calls, so that samples fall in this function in any build.
    while step & 0xfff != 0 || began.elapsed() < Duration::from_micros(us) {
        step = black_box(step + 1);
    }
}

#[inline(never)]
fn back_off(us: u64) {
    thread::sleep(Duration::from_micros(us));
    // A tail call would take this function off the stack.
    black_box(());
}

#[inline(never)]
fn ask_peer(socket: &mut TcpStream) {
    socket.write_all(&[0]).and_then(|()| socket.read_exact(&mut [0])).unwrap();
}

#[inline(never)]
fn find_entry() {
    drop(INDEX.lock().unwrap());
}
