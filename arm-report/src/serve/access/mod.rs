//! Who is served: the entries of an access list (`entry`), and the check of a client against them.

pub mod entry;

use std::io;
use std::net::{IpAddr, ToSocketAddrs};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use arm_read::filter::is_match;
use ipnet::IpNet;
use rustc_hash::FxHashMap;

use entry::Entry;

/// Addresses that are looked up at once, each on a thread. Further ones wait for their turn.
const LOOK_UPS: usize = 64;

/// How long, and for how many addresses, the outcome of a look-up is kept.
const KEPT_FOR: Duration = Duration::from_secs(60);
const KEPT_ADDRESSES: usize = 4096;

/// Turns names into addresses and back. Either may block.
#[derive(Clone, Copy)]
pub struct Resolver {
    /// All addresses of a name.
    pub addresses: fn(&str) -> io::Result<Vec<IpAddr>>,
    /// The name that an address claims.
    pub name: fn(IpAddr) -> Option<String>,
}

impl Resolver {
    /// The system's own.
    pub const SYSTEM: Self = Self {
        addresses: |name| Ok((name, 0).to_socket_addrs()?.map(|found| found.ip()).collect()),
        name: |address| dns_lookup::lookup_addr(&address).ok(),
    };

    /// Whoever owns an address can give it any name, so the name must lead back to the address.
    fn has_name_among(self, address: IpAddr, patterns: &[String]) -> bool {
        (self.name)(address).is_some_and(|name| {
            let plain = name.trim_end_matches('.').to_ascii_lowercase();
            patterns.iter().any(|pattern| is_match(pattern, &plain))
                && (self.addresses)(&name).is_ok_and(|found| found.contains(&address))
        })
    }
}

struct LookUp {
    began: Instant,
    admits: Arc<OnceLock<bool>>,
}

/// Checks clients against a list. With no entry it admits loopback only.
pub struct Gate {
    has_list: bool,
    networks: Vec<IpNet>,
    address_patterns: Vec<String>,
    name_patterns: Vec<String>,
    resolver: Resolver,
    look_ups: FxHashMap<IpAddr, LookUp>,
}

impl Gate {
    /// A gate with no list.
    pub fn new(resolver: Resolver) -> Self {
        let (networks, address_patterns, name_patterns, look_ups) = Default::default();
        Self { has_list: false, networks, address_patterns, name_patterns, resolver, look_ups }
    }

    /// Adds `entry`. A name is looked up now, and if that fails, the entry admits nobody.
    pub fn allow(&mut self, entry: &Entry) -> Result<(), String> {
        self.has_list = true;
        match entry {
            Entry::Network(network) => self.networks.push(*network),
            Entry::AddressPattern(pattern) => self.address_patterns.push(pattern.clone()),
            Entry::NamePattern(pattern) => self.name_patterns.push(pattern.clone()),
            Entry::Name(name) => {
                let found = (self.resolver.addresses)(name)
                    .map_err(|error| format!("cannot find {name}, so it is not served: {error}"))?;
                self.networks.extend(found.iter().map(|it| IpNet::from(it.to_canonical())));
            }
        }
        Ok(())
    }

    /// Whether any entry was given.
    pub(crate) fn has_list(&self) -> bool {
        self.has_list
    }

    /// Whether `address` is served. `None` while its name is being looked up: ask again later.
    pub fn admits(&mut self, address: IpAddr) -> Option<bool> {
        let address = address.to_canonical();
        if !self.has_list {
            return Some(address.is_loopback());
        }
        let is_listed = self.networks.iter().any(|network| network.contains(&address))
            || self.address_patterns.iter().any(|it| is_match(it, &address.to_string()));
        if is_listed || self.name_patterns.is_empty() {
            return Some(is_listed);
        }
        let is_current = |it: &LookUp| it.admits.get().is_none() || it.began.elapsed() < KEPT_FOR;
        if let Some(known) = self.look_ups.get(&address).filter(|it| is_current(it)) {
            return known.admits.get().copied();
        }
        self.look_up(address);
        None
    }

    fn look_up(&mut self, address: IpAddr) {
        let is_running = |it: &LookUp| it.admits.get().is_none();
        if self.look_ups.len() >= KEPT_ADDRESSES {
            self.look_ups.retain(|_, it| is_running(it));
        }
        if self.look_ups.values().filter(|it| is_running(it)).count() >= LOOK_UPS {
            return;
        }
        let admits = Arc::new(OnceLock::new());
        let (resolver, patterns) = (self.resolver, self.name_patterns.clone());
        let outcome = Arc::clone(&admits);
        let look_up = move || outcome.set(resolver.has_name_among(address, &patterns));
        if thread::Builder::new().name("look-up".into()).spawn(look_up).is_ok() {
            self.look_ups.insert(address, LookUp { began: Instant::now(), admits });
        }
    }
}
