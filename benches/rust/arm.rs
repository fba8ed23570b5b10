//! arm-core, with its settings from the environment.

use std::sync::LazyLock;

use arm_core::{Application, Class, Status};

use crate::drive::Contender;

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
        let work = *WORK;
        for _ in 0..count {
            let start = work.build().label("client", "10.0.0.7").quantity("bytes", 4096);
            start.start().stop(Status::Good);
        }
    }
    Contender { pairs, ..plain() }
}

extern "C" fn finish() -> u64 {
    arm_core::flush();
    0
}
