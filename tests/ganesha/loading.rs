//! What the hook on `dlopen` must leave as it is.

use std::fs;

use arm_tests::{Launch, Scratch, compiler, release};

#[test]
fn dlopen_still_searches_where_its_caller_says() {
    let scratch = Scratch::default();
    fs::create_dir_all(scratch.path("lib/private")).unwrap();
    let build = |file: &str, arguments: &[&str]| {
        let mut cc = compiler("cc");
        cc.arg("tests/c/plug_in.c").arg("-o").arg(scratch.path(file)).args(arguments);
        cc.arg("-ldl").succeed();
    };
    build("lib/loader.so", &["-shared", "-fPIC", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/private"]);
    let names = ["libfsalvfs.so", "$ORIGIN/private/libfsalceph.so", "absent.so"];
    for copy in ["libfsalvfs.so", "libfsalceph.so"] {
        fs::copy(scratch.path("lib/loader.so"), scratch.path("lib/private").join(copy)).unwrap();
    }
    for (program, is_server) in [("ganesha.nfsd", true), ("other", false)] {
        build(program, &["-DHOST", scratch.path("lib/loader.so").to_str().unwrap()]);
        let host = || scratch.command(scratch.path(program));
        let plain = host().args(names).succeed();
        let hooked = host().args(names).env("LD_PRELOAD", release("libarm_preload.so")).succeed();
        assert!(plain.stdout.starts_with("loaded\nloaded\nabsent.so: "), "{}", plain.stdout);
        assert_eq!(hooked.stdout, plain.stdout);
        let warns = hooked.stderr.contains("\"libfsalceph.so\" is left alone");
        assert_eq!(warns, is_server && cfg!(target_arch = "x86_64"), "{}", hooked.stderr);
    }
}

#[test]
fn a_back_end_keeps_its_own_functions_and_its_file_calls_are_seen() {
    for binding in ["-Wl,-z,now", "-Wl,-z,lazy", "-fno-plt"] {
        let scratch = Scratch::default();
        let (back_end, server) = (scratch.path("libfsalvfs.so"), scratch.path("ganesha.nfsd"));
        let build = |output, flags: &[&str]| {
            compiler("cc").args(["tests/c/back_end.c", "-o"]).arg(output).args(flags).succeed();
        };
        build(&back_end, &["-shared", "-fPIC", binding]);
        build(&server, &["-DHOST", "-rdynamic"]);
        let mut host = scratch.command(&server);
        let hooked = host.arg(&back_end).env("LD_PRELOAD", release("libarm_preload.so")).succeed();
        let file = if cfg!(target_arch = "x86_64") { "libarm_preload.so" } else { "libc.so" };
        let (own, called) = hooked.stdout.split_once(' ').unwrap();
        assert!(own == "back_end" && called.contains(file), "{hooked:?}");
    }
}
