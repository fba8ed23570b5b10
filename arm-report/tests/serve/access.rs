//! Who is served, and where. Addresses beyond loopback are only compared, never used.

use std::io::ErrorKind;
use std::net::IpAddr;

use arm_report::serve::access::entry::{Entry, parse_list};
use arm_report::serve::access::{Gate, Resolver};
use arm_report::serve::endpoint::Endpoint;

use crate::{SHORT, Server, command, complaint, requests};

const MADE_UP: Resolver = Resolver {
    addresses: |name| match &*name.to_lowercase() {
        "node2" => Ok(vec![[192, 0, 2, 2].into(), "2001:db8::2".parse().unwrap()]),
        "fs.example.org" => Ok(vec![[192, 0, 2, 7].into()]),
        "10.0.example.org" => Ok(vec![[192, 0, 2, 9].into()]),
        _ => Err(ErrorKind::NotFound.into()),
    },
    name: |address| match &*address.to_string() {
        "192.0.2.7" | "192.0.2.8" => Some("FS.example.org".into()),
        "192.0.2.9" => Some("10.0.example.org".into()),
        _ => None,
    },
};

#[track_caller]
fn check(list: &str, admitted: &str, refused: &str) {
    let mut gate = Gate::new(MADE_UP);
    parse_list(list).unwrap().iter().for_each(|entry| drop(gate.allow(entry)));
    for (addresses, expected) in [(admitted, true), (refused, false)] {
        for address in addresses.split_whitespace().map(|it| it.parse::<IpAddr>().unwrap()) {
            let verdict = std::iter::repeat_with(|| gate.admits(address)).flatten().next();
            assert_eq!(verdict, Some(expected), "{address} by {list:?}");
        }
    }
}

#[test]
fn with_no_list_only_loopback_is_served() {
    check("", "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1", "192.0.2.1 2001:db8::1");
}

#[test]
fn addresses_and_networks_match_in_either_spelling() {
    check("192.0.2.1", "192.0.2.1 ::ffff:192.0.2.1", "192.0.2.10 127.0.0.1");
    check("192.0.2.77/25 10.0.0.0/255.255.0.0", "192.0.2.0 10.0.9.9", "192.0.2.128 10.1.0.0");
    check("::FFFF:192.0.2.1, ::ffff:10.0.0.0/104", "192.0.2.1 10.9.9.9", "11.0.0.0");
    check("2001:db8::/32,[::1]", "2001:db8:1::1 ::1", "2001:db9::1 127.0.0.1");
    check("::/0", "2001:db8::1", "192.0.2.1");
    check("192.0.2.[1-3,9],10.0.?.*", "192.0.2.3 192.0.2.9 10.0.1.77", "192.0.2.4 10.0.11.1");
    check("*", "192.0.2.1 ::1", "");
}

#[test]
fn names_match_only_the_addresses_that_they_lead_to() {
    check("node[1-4]", "192.0.2.2 2001:db8::2", "192.0.2.1");
    check("f?.*.ORG", "192.0.2.7", "192.0.2.8 192.0.2.9 192.0.2.1");
    check("10.0.*", "10.0.0.1", "192.0.2.9");
    check("gone", "", "127.0.0.1");
    let warning = Gate::new(MADE_UP).allow(&Entry::Name("gone".into())).unwrap_err();
    assert!(warning.starts_with("cannot find gone, so it is not served"), "{warning}");
}

#[test]
fn ranges_keep_their_leading_zeros() {
    let names = ["r1n09", "r1n10", "r3n09", "r3n10"].map(|name| Entry::Name(name.into()));
    assert_eq!(parse_list("r[1,3]n[09-10]").unwrap(), names);
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    for (list, cause) in [
        ("localhost,@admins", "cannot allow \"@admins\": netgroups are not supported"),
        ("!node1", "exclusions are not supported"),
        ("node[a-c]", "brackets may hold only numbers"),
        ("node[4-1]", "runs backwards"),
        ("node[1-4", "is not closed"),
        ("n[0-4000000000]", "more than 1024"),
        ("10.0.0.0/33", "expected a network"),
        ("10.0.0.0/255.0.255.0", "expected a network"),
        ("10.0.0.256", "no valid address"),
        ("192.168.1", "no valid address"),
        ("0.0.0.0", "* allows everyone"),
        ("localhost;node1", "expected an address, a network"),
    ] {
        let error = format!("{:#}", parse_list(list).unwrap_err());
        assert!(error.contains(cause), "{list}: {error}");
    }
}

#[test]
fn a_server_follows_its_list() {
    let log = requests().close();
    for list in ["localhost", "127.0.0.0/8", "127.0.0.[1-2]", "127.*", "127.0.0.9,::ffff:7f00:1"] {
        assert_eq!(Server::of(&log, &["--allow", list]).ask("version=4\n"), SHORT, "{list}");
    }
    let mut server = Server::of(&log, &["--allow", "127.0.0.2"]);
    (0..300).for_each(|_| assert_eq!(server.ask("version=4\n"), ""));
    assert!(server.process.read_error_line().starts_with("arm-report: refused 127.0.0.1"));
    assert_eq!(server.stop(), "");
}

#[test]
fn the_system_names_loopback() {
    let name = (Resolver::SYSTEM.name)([127, 0, 0, 1].into()).unwrap();
    assert!((Resolver::SYSTEM.addresses)(&name).unwrap().contains(&[127, 0, 0, 1].into()));
}

#[test]
fn an_endpoint_may_leave_out_either_part() {
    let first = |text: &str, is_public| {
        text.parse::<Endpoint>().unwrap().addresses(10401, is_public).unwrap()[0].to_string()
    };
    assert_eq!([first("9", false), first(":9", true)], ["127.0.0.1:9", "[::]:9"]);
    assert_eq!([first("::1", true), first("[::1]", true)], ["[::1]:10401"; 2]);
    assert_eq!([first("[::1]:9", true), first("localhost", true)], ["[::1]:9", "127.0.0.1:10401"]);
}

#[test]
fn wrong_usage_names_its_cause() {
    let serve = |args: &[&str]| complaint(command(&["serve"]).args(args));
    assert!(serve(&["--stat-exporter", "logs/arm.log"]).contains("a log goes before this flag"));
    assert!(serve(&["-", "--stat-exporter", "127.0.0.1:99999"]).contains("is no port"));
    assert!(" ".parse::<Endpoint>().unwrap_err().to_string().starts_with("expected HOST:PORT"));
    assert!(serve(&["-", "--allow", " "]).contains("the list is empty"));
    assert!(serve(&["-", "--allow", "@admins"]).contains("netgroups are not supported"));
    let server = Server::of("", &[]);
    let taken = server.address.to_string();
    assert!(
        serve(&["-", "--stat-exporter", &taken]).contains(&format!("cannot listen on {taken}"))
    );
}
