//! Compiles the timing loops that the C contenders use.

fn main() {
    println!("cargo::rerun-if-changed=../contenders");
    cc::Build::new().file("../contenders/drive.c").compile("drive");
}
