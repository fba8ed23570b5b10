//! The text of an access list.

use std::net::IpAddr;

use anyhow::{Context, bail, ensure};
use ipnet::IpNet;

/// The most entries that one list may expand to.
pub const ENTRIES: usize = 1024;

/// No host name is longer.
const ENTRY_BYTES: usize = 255;

/// One way to be let in. Text is in lower case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// A network, or one address. An IPv4-mapped one is given as IPv4.
    Network(IpNet),
    /// A host name.
    Name(String),
    /// Such as `10.0.*`. It is never tried on names, which anyone can make begin like that.
    AddressPattern(String),
    /// Such as `*.example.org`.
    NamePattern(String),
}

/// Reads entries that are separated by commas or blanks, and expands their ranges.
pub fn parse_list(list: &str) -> anyhow::Result<Vec<Entry>> {
    let mut in_brackets = false;
    let is_separator = |character: char| {
        in_brackets = character == '[' || in_brackets && character != ']';
        !in_brackets && (character == ',' || character.is_whitespace())
    };
    let mut entries = Vec::new();
    for text in list.split(is_separator).filter(|text| !text.is_empty()) {
        ensure!(text.len() <= ENTRY_BYTES, "an entry is longer than {ENTRY_BYTES} bytes");
        let parsed = expand(&text.to_ascii_lowercase()).and_then(|texts| {
            texts.iter().map(|text| parse_entry(text)).collect::<anyhow::Result<Vec<_>>>()
        });
        entries.extend(parsed.with_context(|| format!("cannot allow {text:?}"))?);
        ensure!(entries.len() <= ENTRIES, "the list has more than {ENTRIES} entries");
    }
    Ok(entries)
}

/// `node[1-2,07]` as `node1`, `node2` and `node07`.
fn expand(text: &str) -> anyhow::Result<Vec<String>> {
    let Some((before, rest)) = text.split_once('[') else { return Ok(vec![text.to_owned()]) };
    let (ranges, after) = rest.split_once(']').context("its [ is not closed")?;
    if before.is_empty() && ranges.contains(':') {
        return Ok(vec![format!("{ranges}{after}")]);
    }
    let (endings, mut texts) = (expand(after)?, Vec::new());
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (Ok(from), Ok(to)) = (first.trim().parse::<u32>(), last.trim().parse::<u32>()) else {
            bail!("brackets may hold only numbers and their ranges, as in node[1-4,7]");
        };
        ensure!(from <= to, "the range {range} runs backwards");
        let width = first.trim().len();
        for number in from..=to {
            texts.extend(endings.iter().map(|ending| format!("{before}{number:0width$}{ending}")));
            ensure!(texts.len() <= ENTRIES, "it stands for more than {ENTRIES} entries");
        }
    }
    Ok(texts)
}

fn parse_entry(text: &str) -> anyhow::Result<Entry> {
    ensure!(!text.starts_with('@'), "netgroups are not supported; list the hosts or a network");
    ensure!(!text.starts_with(['!', '-']), "exclusions are not supported");
    if let Some((address, prefix)) = text.split_once('/') {
        let network = parse_network(address, prefix);
        return network.map(unmapped).context("expected a network such as 192.168.1.0/24");
    }
    if let Ok(address) = text.parse::<IpAddr>() {
        ensure!(!address.is_unspecified(), "no client has this address; * allows everyone");
        return Ok(unmapped(address.into()));
    }
    let is_pattern = text.contains(['*', '?']);
    let is_made_of = |is_allowed: fn(&u8) -> bool, others: &str| {
        text.bytes().all(|byte| is_allowed(&byte) || others.as_bytes().contains(&byte))
    };
    let is_like_address = is_made_of(u8::is_ascii_digit, ".*?")
        || text.contains(':') && is_made_of(u8::is_ascii_hexdigit, ":.*?");
    if is_like_address {
        ensure!(is_pattern, "it is no valid address");
        let ipv4 = text.strip_prefix("::ffff:").filter(|rest| rest.contains('.'));
        return Ok(Entry::AddressPattern(ipv4.unwrap_or(text).to_owned()));
    }
    ensure!(
        is_made_of(u8::is_ascii_alphanumeric, ".-_*?"),
        "expected an address, a network, a host name or a pattern with * and ?"
    );
    Ok(match is_pattern {
        true => Entry::NamePattern(text.trim_end_matches('.').to_owned()),
        false => Entry::Name(text.to_owned()),
    })
}

fn parse_network(address: &str, prefix: &str) -> Option<IpNet> {
    let address: IpAddr = address.parse().ok()?;
    match prefix.parse::<IpAddr>() {
        Ok(mask) if mask.is_ipv4() == address.is_ipv4() => IpNet::with_netmask(address, mask).ok(),
        _ => IpNet::new(address, prefix.parse().ok()?).ok(),
    }
}

fn unmapped(network: IpNet) -> Entry {
    let address = network.addr().to_canonical();
    let length = network.prefix_len().checked_sub(96).filter(|_| address.is_ipv4());
    Entry::Network(length.and_then(|it| IpNet::new(address, it).ok()).unwrap_or(network).trunc())
}
