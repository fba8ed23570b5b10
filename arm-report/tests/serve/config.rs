//! Ganesha configurations.

use arm_report::serve::access::entry::parse_list;
use arm_report::serve::stat::config::Config;

use crate::{SHORT, Server, folder, requests};

const USUAL: &str = r#"# STAT_EXPORTER { Port = "1"; }
EXPORT
{
    Path = "/srv/a } # \" {";   # it's the only one
    Tag = 'b"\';
    CLIENT { Clients = 10.0.0.0/8, *.example.org; Access_Type = RW; }
}
%url rados://pool/exports
STAT_EXPORTER
{
    Access = "192.168.122.1,localhost";
    Port = "10402";
}
"#;

/// Reads the first of `files`.
fn read(files: &[(&str, &str)]) -> Result<Config, String> {
    let folder = folder(files);
    let config = Config::read(&folder.path().join(files[0].0));
    config.map_err(|it| format!("{it:#}").replace(&format!("{}/", folder.path().display()), ""))
}

#[track_caller]
fn assert_usual(files: &[(&str, &str)]) {
    let Config { port, access } = read(files).unwrap();
    let entries = Vec::from_iter(access.into_iter().map(|entry| entry.1));
    assert_eq!((port, entries), (Some(10402), parse_list("192.168.122.1,localhost").unwrap()));
}

#[test]
fn the_block_is_found_however_it_is_written() {
    for text in [
        USUAL,
        &format!("\u{feff}{}", USUAL.replace('\n', "\r\n")),
        "stat_exporter{PORT=10402;access=192.168.122.1,LocalHost}",
        "Stat_Exporter { Access = '192.168.122.1', # one\n \"localhost\"; Port = ' 10402';; };",
        "STAT_EXPORTER {\n\tAccess = \" 192.168.122.1,\n\";\n\tAccess = localhost; Port = 10402#\n}",
    ] {
        assert_usual(&[("g.conf", text)]);
    }
}

#[test]
fn the_manuals_block_is_read() {
    let text = arm_tests::example("docs/stat-exporter.md", "", "STAT_EXPORTER");
    let Config { port, access } = read(&[("g.conf", &text)]).unwrap();
    assert_eq!((port, access.len()), (Some(10401), 2));
}

#[test]
fn included_files_are_found_from_the_first_files_folder_and_read_once() {
    let inner = "%include \"d/usual.conf\"\n%include g.conf";
    let outer = "%include d/inner.conf\n%include d/usual.conf";
    assert_usual(&[("g.conf", outer), ("d/inner.conf", inner), ("d/usual.conf", USUAL)]);
    assert_usual(&[("g.conf", "%dir d"), ("d/usual", USUAL)]);
    assert_usual(&[("g.conf", "%dir \"d/*.conf\""), ("d/a.conf", USUAL), ("d/a.conf~", USUAL)]);
}

#[test]
fn errors_name_the_file_and_the_line() {
    for (from, to, error) in [
        (
            "Port = \"10402\"",
            "Prot = 1",
            "12: expected Access, Port or `}` in STAT_EXPORTER, found `Prot`",
        ),
        ("10402", "70000", "12: \"70000\" is no port from 0 to 65535"),
        ("\"10402\"", "1; port = 2", "12: a second Port"),
        ("\"10402\"", "", "12: expected a value for Port, found `;`"),
        ("\"10402\"", "\"10402", "12: this \" is never closed"),
        ("localhost\";", "localhost\"", "11: expected `;` after the value of Access, found `Port`"),
        ("Access = \"", "Access \"", "11: expected `=` after `Access`"),
        ("localhost", "@admins", "11: cannot allow \"@admins\": netgroups are not supported"),
        ("RW; }", "RW;", "2: the block `EXPORT` is never closed"),
        ("RW; }", "RW; } }", "7: expected the name of a block, found `}`"),
        ("2\";\n}", "2\";", "9: the block `STAT_EXPORTER` is never closed"),
        ("%url", "%include", "8: cannot include rados://pool/exports: No such file"),
        ("%url", "STAT_EXPORTER {} #", "9: a second STAT_EXPORTER block; the first is in inner"),
        ("EXPORT\n", "E\0X\0", "2: a NUL byte: save the file as UTF-8"),
    ] {
        let files = [("g.conf", "%include inner"), ("inner", &USUAL.replace(from, to))];
        let found = read(&files).unwrap_err();
        assert!(found.starts_with(&format!("inner:{error}")), "{found}");
    }
    assert_eq!(
        read(&[("g.conf", "LOG { STAT_EXPORTER {} }\n%url rados://a/b")]).unwrap_err(),
        "g.conf: it has no STAT_EXPORTER block at the top level; the %url at g.conf:2 is not followed"
    );
}

#[test]
fn a_server_takes_its_port_and_list_from_the_block_and_adds_allow() {
    let log = requests().close();
    let files = [("arm.log", &*log), ("g.conf", "STAT_EXPORTER { Access = 127.0.0.2; Port = 0; }")];
    let args = ["arm.log", "--config", "g.conf", "--stat-exporter", "127.0.0.1"];
    let server = Server::start(&files, &args);
    assert_ne!(server.address.port(), 10401);
    assert_eq!(server.ask("version=4\n"), "");
    let server = Server::start(&files, &[&args[..], &["--allow", "localhost"]].concat());
    assert_eq!(server.ask("version=4\n"), SHORT);
}
