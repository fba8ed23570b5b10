//! Gives the library a soname, which Debian asks of all in the system's folder.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libarm_preload.so");
    println!("cargo::rerun-if-changed=build.rs");
}
