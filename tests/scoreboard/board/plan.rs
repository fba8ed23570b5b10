//! What is random about one run: the fault's size, its times and its victim.

use std::fmt;
use std::ops::Range;

use super::dice::Dice;
use super::scenarios::{Fault, Pattern, Scenario};

/// How long the load lasts.
pub const RUN_MS: u64 = 2000;

#[derive(Clone, Copy, PartialEq)]
pub struct Person {
    /// An account that Debian always has.
    pub user: &'static str,
    pub uid: u32,
    pub client: &'static str,
    pub share: &'static str,
}

pub const STAFF: [Person; 4] = [
    Person { user: "mail", uid: 8, client: "127.0.0.11", share: "data" },
    Person { user: "news", uid: 9, client: "127.0.0.12", share: "data" },
    Person { user: "uucp", uid: 10, client: "127.0.0.13", share: "plans" },
    Person { user: "proxy", uid: 13, client: "127.0.0.14", share: "plans" },
];

/// Floods, and holds files.
pub const BACKUP: Person = Person { user: "backup", uid: 34, client: "127.0.0.20", share: "data" };

pub struct Plan {
    pub scenario: &'static Scenario,
    pub size: u64,
    pub victim: Person,
    /// When the fault is there, in milliseconds of the load.
    pub spells: Vec<Range<u64>>,
    pub dice: Dice,
}

impl Plan {
    pub fn draw(scenario: &'static Scenario, seed: u64, repeat: u64) -> Self {
        let mut dice = Dice::new(seed).named(&format!("{}-{repeat}", scenario.name));
        let size = dice.within(scenario.size.clone());
        let victim = STAFF[dice.within(0..STAFF.len() as u64) as usize];
        let mut spell = |from: Range<u64>, length: Range<u64>| {
            let from = dice.within(from);
            from..RUN_MS.min(from + dice.within(length))
        };
        let spells = match scenario.pattern {
            Pattern::Tail => (0..7).map(|at| spell(at * 280..at * 280 + 180, 30..50)).collect(),
            Pattern::Period => vec![spell(400..900, 600..900)],
            Pattern::Onset => vec![spell(900..1400, RUN_MS..RUN_MS + 1)],
            Pattern::Hang | Pattern::OpenHang => vec![spell(400..700, 150..151)],
            Pattern::Peer | Pattern::Share | Pattern::Always => {
                vec![spell(0..1, RUN_MS..RUN_MS + 1)]
            }
        };
        Self { scenario, size, victim, spells, dice }
    }

    pub fn strikes(&self, person: Person, at_ms: u64) -> bool {
        (self.scenario.pattern != Pattern::Peer || person == self.victim)
            && self.spells.iter().any(|spell| spell.contains(&at_ms))
    }

    /// The mean pause between requests, given that of a busy load.
    pub fn gap_us(&self, busy_us: u64) -> u64 {
        match self.scenario.fault {
            Fault::Busy => busy_us,
            Fault::Idle => busy_us * 100,
            _ => busy_us * 4,
        }
    }

    pub fn expected(&self) -> String {
        let Person { user, uid, client, share } = self.victim;
        let values =
            [("$user", user), ("$uid", &uid.to_string()), ("$client", client), ("$share", share)];
        let expected = self.scenario.expected.to_owned();
        values.iter().fold(expected, |text, (name, value)| text.replace(name, value))
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.scenario.fault {
            Fault::Busy | Fault::Idle => write!(out, "nothing"),
            _ => write!(out, "size {} at {:?} ms", self.size, self.spells),
        }
    }
}
