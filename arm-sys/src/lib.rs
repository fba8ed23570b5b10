//! `libarm`: the ARM C APIs over `arm-core`. The headers in `include/` document them.

mod arm2;
mod arm4;
mod correlator;
mod ext;
mod ffi;
mod instance;
mod keyed;
mod metric;
mod table;

#[global_allocator]
static ALLOCATOR: arm_core::raw::Allocator = arm_core::raw::Allocator;
