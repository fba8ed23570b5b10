//! `arm-nfstrace record` in a real kernel, which is NFS client and server at once.
//!
//! Each script in `guest/` runs in one boot of QEMU, and the tests read what it left.

mod counters;
mod guest;
mod labels;
mod trouble;
mod workload;
