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
        "arm-keys" => arm::with_keys(),
        "fastrace-span" => fastrace::spans::<false>(),
        "fastrace-span-attributes" => fastrace::spans::<true>(),
        "fastrace-local" => fastrace::local_spans::<false>(),
        "fastrace-local-attributes" => fastrace::local_spans::<true>(),
        "opentelemetry" => opentelemetry::spans(),
        "opentelemetry-attributes" => opentelemetry::with_attributes(),
        "tracing" => tracing::spans(),
        "tracing-attributes" => tracing::with_attributes(),
        _ => {
            eprintln!("no tracer named {tracer}");
            return ExitCode::from(2);
        }
    };
    contender.drive(plan)
}
