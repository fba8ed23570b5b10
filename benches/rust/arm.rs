//! arm-core, with its settings from the environment.

use std::sync::LazyLock;

use arm_core::{Application, Class, Key, Status};

use crate::drive::{Contender, attributes};

static WORK: LazyLock<Class> = LazyLock::new(|| Application::new("bench").class("work", ""));

pub fn plain() -> Contender {
    extern "C" fn pairs(count: i32) {
        let work = *WORK;
        for _ in 0..count {
            work.start().stop(Status::Good);
        }
    }
    LazyLock::force(&WORK);
    Contender::new(pairs, finish)
}

pub fn with_attributes() -> Contender {
    extern "C" fn pairs(count: i32) {
        let (work, (client, bytes)) = (*WORK, attributes());
        for _ in 0..count {
            let start = work.build().label("client", client).quantity("bytes", bytes);
            start.start().stop(Status::Good);
        }
    }
    Contender { pairs, ..plain() }
}

pub fn with_keys() -> Contender {
    const CLIENT: Key = Key::new("client");
    const BYTES: Key = Key::new("bytes");
    extern "C" fn pairs(count: i32) {
        let (work, (client, bytes)) = (*WORK, attributes());
        for _ in 0..count {
            let transaction = work.start_with(&[CLIENT.label(client)]);
            transaction.stop_with(Status::Good, &[BYTES.quantity(bytes)]);
        }
    }
    Contender { pairs, ..plain() }
}

extern "C" fn finish() -> u64 {
    arm_core::flush();
    0
}
