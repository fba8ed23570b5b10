//! `pair_rust PLAN TRACER`: a start and a stop from Rust. `../contenders/drive.h` has the plans.

mod arm;
mod drive;
mod fastrace;
mod opentelemetry;
mod tracing;

use std::env;
use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().collect();
    let [_, plan, tracer] = &arguments[..] else {
        eprintln!("usage: pair_rust PLAN TRACER");
        return ExitCode::from(2);
    };
    let contender = match tracer.as_str() {
        "arm" => arm::plain(),
        "arm-attributes" => arm::with_attributes(),
        "fastrace-span" => fastrace::spans(),
        "fastrace-local" => fastrace::local_spans(),
        "opentelemetry" => opentelemetry::spans(),
        "tracing" => tracing::spans(),
        _ => {
            eprintln!("no tracer named {tracer}");
            return ExitCode::from(2);
        }
    };
    contender.drive(plan)
}
