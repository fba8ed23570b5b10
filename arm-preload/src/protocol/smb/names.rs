//! What commands and sub-commands are called in the log.

use std::fmt::Write;

use arrayvec::ArrayString;

/// A short label, made with no allocation.
pub(crate) type Word = ArrayString<64>;

#[cold]
#[inline(never)]
pub(crate) fn word(text: std::fmt::Arguments<'_>) -> Word {
    let mut word = Word::new();
    // No text of ours is that long.
    let _ = word.write_fmt(text);
    word
}

fn name_in<K: PartialEq>(table: &[(K, &'static str)], key: K) -> Option<&'static str> {
    table.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
}

pub(crate) mod smb2 {
    use super::{Word, name_in, word};

    pub(crate) const NEGOTIATE: u16 = 0;
    pub(crate) const SESSION_SETUP: u16 = 1;
    pub(crate) const LOGOFF: u16 = 2;
    pub(crate) const TREE_CONNECT: u16 = 3;
    pub(crate) const TREE_DISCONNECT: u16 = 4;
    pub(crate) const CREATE: u16 = 5;
    pub(crate) const CLOSE: u16 = 6;
    pub(crate) const FLUSH: u16 = 7;
    pub(crate) const READ: u16 = 8;
    pub(crate) const WRITE: u16 = 9;
    pub(crate) const LOCK: u16 = 10;
    pub(crate) const IOCTL: u16 = 11;
    pub(crate) const CANCEL: u16 = 12;
    pub(crate) const QUERY_DIRECTORY: u16 = 14;
    pub(crate) const CHANGE_NOTIFY: u16 = 15;
    pub(crate) const QUERY_INFO: u16 = 16;
    pub(crate) const SET_INFO: u16 = 17;
    pub(crate) const OPLOCK_BREAK: u16 = 18;

    /// By command. The last stands for all later ones.
    pub(crate) const COMMANDS: [&str; 20] = [
        "negotiate",
        "session_setup",
        "logoff",
        "tree_connect",
        "tree_disconnect",
        "create",
        "close",
        "flush",
        "read",
        "write",
        "lock",
        "ioctl",
        "cancel",
        "echo",
        "query_directory",
        "change_notify",
        "query_info",
        "set_info",
        "oplock_break",
        "unknown",
    ];

    #[rustfmt::skip]
    const FILE_CLASSES: [(u8, &str); 24] = [
        (1, "directory"), (2, "full_directory"), (3, "both_directory"), (4, "basic"), (5, "standard"),
        (6, "internal"), (7, "ea"), (8, "access"), (10, "rename"), (11, "link"), (12, "names"),
        (13, "disposition"), (14, "position"), (15, "full_ea"), (16, "mode"), (18, "all"),
        (19, "allocation"), (20, "end_of_file"), (21, "alternate_name"), (22, "stream"),
        (34, "network_open"), (35, "attribute_tag"), (37, "id_both_directory"), (38, "id_full_directory"),
    ];

    const FS_CLASSES: [(u8, &str); 6] = [
        (1, "volume"),
        (3, "size"),
        (4, "device"),
        (5, "attribute"),
        (7, "full_size"),
        (11, "sector_size"),
    ];

    /// `file.rename`, `fs.size`, `security`, or with a number where we know no name.
    pub(crate) fn information([kind, class]: [u8; 2]) -> Word {
        let (kind, names) = match kind {
            1 => ("file", &FILE_CLASSES[..]),
            2 => ("fs", &FS_CLASSES[..]),
            3 => return word(format_args!("security")),
            4 => return word(format_args!("quota")),
            _ => return word(format_args!("{kind:#04x}.{class:#04x}")),
        };
        match name_in(names, class) {
            Some(class) => joined([kind, ".", class]),
            None => word(format_args!("{kind}.{class:#04x}")),
        }
    }

    /// Like [`word`], without the formatting code, which is cold in a server.
    fn joined(parts: [&str; 3]) -> Word {
        let mut word = Word::new();
        parts.iter().for_each(|part| _ = word.try_push_str(part));
        word
    }
}

pub(crate) mod smb1 {
    use super::{Word, name_in, word};

    pub(crate) const LOCKING_ANDX: u8 = 0x24;
    pub(crate) const TRANS: u8 = 0x25;
    pub(crate) const TRANS_SECONDARY: u8 = 0x26;
    pub(crate) const ECHO: u8 = 0x2b;
    pub(crate) const OPEN_ANDX: u8 = 0x2d;
    pub(crate) const READ_ANDX: u8 = 0x2e;
    pub(crate) const WRITE_ANDX: u8 = 0x2f;
    pub(crate) const TRANS2: u8 = 0x32;
    pub(crate) const TRANS2_SECONDARY: u8 = 0x33;
    pub(crate) const NEGOTIATE: u8 = 0x72;
    pub(crate) const NT_TRANSACT: u8 = 0xa0;
    pub(crate) const NT_TRANSACT_SECONDARY: u8 = 0xa1;
    pub(crate) const NT_CREATE_ANDX: u8 = 0xa2;
    pub(crate) const NT_CANCEL: u8 = 0xa4;

    #[rustfmt::skip]
    const COMMANDS: [(u8, &str); 37] = [
        (0x00, "create_directory"), (0x01, "delete_directory"), (0x02, "open"), (0x03, "create"),
        (0x04, "close"), (0x05, "flush"), (0x06, "delete"), (0x07, "rename"), (0x08, "query_information"),
        (0x09, "set_information"), (0x0a, "read"), (0x0b, "write"), (0x10, "check_directory"),
        (0x11, "process_exit"), (LOCKING_ANDX, "locking_andx"), (TRANS, "trans"),
        (TRANS_SECONDARY, "trans_secondary"), (ECHO, "echo"), (OPEN_ANDX, "open_andx"), (READ_ANDX, "read_andx"),
        (WRITE_ANDX, "write_andx"), (TRANS2, "trans2"), (TRANS2_SECONDARY, "trans2_secondary"),
        (0x34, "find_close2"), (0x71, "tree_disconnect"), (NEGOTIATE, "negotiate"),
        (0x73, "session_setup_andx"), (0x74, "logoff_andx"), (0x75, "tree_connect_andx"),
        (0x80, "query_information_disk"), (0x81, "search"), (NT_TRANSACT, "nt_transact"),
        (NT_TRANSACT_SECONDARY, "nt_transact_secondary"), (NT_CREATE_ANDX, "nt_create_andx"), (NT_CANCEL, "nt_cancel"),
        (0xa5, "nt_rename"), (0x1a, "read_raw"),
    ];

    #[rustfmt::skip]
    const SUB_COMMANDS: [((u8, u16), &str); 18] = [
        ((TRANS, 0x26), "transact_pipe"),
        ((TRANS2, 0), "open2"), ((TRANS2, 1), "find_first2"), ((TRANS2, 2), "find_next2"),
        ((TRANS2, 3), "query_fs_information"), ((TRANS2, 4), "set_fs_information"),
        ((TRANS2, 5), "query_path_information"), ((TRANS2, 6), "set_path_information"),
        ((TRANS2, 7), "query_file_information"), ((TRANS2, 8), "set_file_information"),
        ((TRANS2, 0x0d), "create_directory"), ((TRANS2, 0x10), "get_dfs_referral"),
        ((NT_TRANSACT, 1), "create"), ((NT_TRANSACT, 2), "ioctl"), ((NT_TRANSACT, 3), "set_security"),
        ((NT_TRANSACT, 4), "notify_change"), ((NT_TRANSACT, 5), "rename"), ((NT_TRANSACT, 6), "query_security"),
    ];

    pub(crate) fn command(command: u8) -> String {
        name_in(&COMMANDS, command).map_or_else(|| format!("{command:#04x}"), str::to_owned)
    }

    pub(crate) fn sub_command(command: u8, code: u16) -> Word {
        match name_in(&SUB_COMMANDS, (command, code)) {
            Some(name) => word(format_args!("{name}")),
            None => word(format_args!("{code:#06x}")),
        }
    }
}
