//! The kernel's lists of mounts and of exports.

/// One line of `mountinfo`.
#[derive(Debug, PartialEq, Eq)]
pub struct Mount {
    /// The kernel's `mnt_id`.
    pub id: u32,
    /// The file system's `s_dev`, in the kernel's own form.
    pub device: u32,
    /// Where it is mounted.
    pub point: Vec<u8>,
}

/// The NFS mounts in the text of `mountinfo`.
pub fn nfs_mounts(mountinfo: &[u8]) -> impl Iterator<Item = Mount> {
    mountinfo.split(|&byte| byte == b'\n').filter_map(|line| {
        let mut words = line.split(|&byte| byte == b' ');
        let id = str::from_utf8(words.next()?).ok()?.parse().ok()?;
        let (major, minor) = str::from_utf8(words.nth(1)?).ok()?.split_once(':')?;
        let device = major.parse::<u32>().ok()? << 20 | minor.parse::<u32>().ok()?;
        let point = words.nth(1)?;
        let kind = words.skip_while(|&word| word != b"-").nth(1)?;
        matches!(kind, b"nfs" | b"nfs4").then(|| Mount { id, device, point: unescape(point) })
    })
}

/// The paths in the text of the server's cache of exports, once for each client.
pub fn exported_paths(cache: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    cache.split(|&byte| byte == b'\n').filter_map(|line| {
        // An entry that has expired is listed as a comment, and may just have been used.
        let line = line.strip_prefix(b"# ").unwrap_or(line);
        let path = &line[..line.iter().position(|&byte| byte == b'\t')?];
        path.starts_with(b"/").then(|| unescape(path))
    })
}

/// Both lists write a space as `\040`.
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    loop {
        text = match text {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                plain.push((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'));
                rest
            }
            [byte, rest @ ..] => {
                plain.push(*byte);
                rest
            }
            [] => return plain,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_nfs_mounts_are_listed_with_their_plain_paths() {
        let text = b"21 1 254:0 / /nfs rw - ext4 nfs rw\n\
            30 21 0:45 /sub /mnt/a\\040b\xff rw shared:1 master:2 - nfs4 h:/x rw\n";
        let expected = Mount { id: 30, device: 45, point: b"/mnt/a b\xff".into() };
        assert_eq!(Vec::from_iter(nfs_mounts(text)), [expected]);
    }

    #[test]
    fn an_expired_export_is_listed_and_a_remark_is_not() {
        let text = b"#path domain(flags)\n# expiry=5 refcnt=1\n/a\\134b\t*(rw)\n# /old\t*()\n";
        assert_eq!(Vec::from_iter(exported_paths(text)), [&b"/a\\b"[..], b"/old"]);
    }
}
