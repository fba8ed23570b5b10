//! Any bytes as the kernel's BTF, as its lists of mounts and exports, and as the head of a reply.

#![no_main]

use arm_nfstrace::clues::{BtfFile, Function, Types, exported_paths, nfs_mounts};
use arm_nfstrace::pairing::Reply;

const PATHS: [&str; 6] = ["s", "s.a", "s.p.p.a", "s.p.(s).a", "s.p.<s:p.a", "@return.a"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert!(nfs_mounts(bytes).all(|mount| mount.point.len() < bytes.len()));
    assert!(exported_paths(bytes).all(|path| path.starts_with(b"/")));
    assert!(Reply::parse(bytes).is_none() || bytes.len() >= 20);

    let Some(file) = BtfFile::parse(bytes) else { return };
    for module in [None, Some(&file)] {
        let Some(function) = Function::find(Types { kernel: &file, module }, "f") else { continue };
        let fetches = PATHS.map(|path| [function.number(path), function.pointee(path, "string")]);
        // The kernel would take what follows a space for another argument.
        assert!(fetches.iter().flatten().flatten().all(|it| it.len() < 64 && !it.contains(' ')));
    }
});
