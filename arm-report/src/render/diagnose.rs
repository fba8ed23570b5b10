//! The findings of `diagnose`, as sentences, commands and data.

use std::path::PathBuf;

use arm_log::state::StateKind;
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::states::phrase;
use super::table::{Cell, Column, Table};
use super::text::{printable, quoted};
use super::units::{count, counted, duration, share, wall_time};
use crate::analysis::diagnose::{Diagnosis, Finding, Name, Pattern};
use crate::analysis::knowledge::{Advice, PEERS, Topic};
use crate::analysis::profile::Part;

/// The fields for programs.
#[rustfmt::skip]
const FIELDS: [&str; 14] = [
    "sentence", "pattern", "cause", "kind", "where", "who", "victims", "transactions", "count",
    "extra_ns", "from_unix_ns", "until_unix_ns", "advice", "command",
];

pub(crate) fn pairs(names: &[Name]) -> Vec<String> {
    names.iter().map(|(key, value)| format!("{key}={value}")).collect()
}

/// `user backup (client 10.0.0.7)`
fn party(names: &[Name]) -> String {
    let name = |(key, value): &Name| match key.as_str() {
        "transaction" => value.clone(),
        key => format!("{key} {value}"),
    };
    match names {
        [] => String::new(),
        [only] => name(only),
        [first, rest @ ..] => {
            format!("{} ({})", name(first), Vec::from_iter(rest.iter().map(name)).join(", "))
        }
    }
}

fn joined(texts: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(texts.into_iter().filter(|text| !text.is_empty())).join("; ")
}

/// Fills in each `{name}`, and leaves out a `[part]` that has an empty one.
fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let part = |part: &str| match part.split_once('{') {
        None => part.to_owned(),
        Some((before, rest)) => {
            let (name, after) = rest.split_once('}').unwrap_or_default();
            let value = values.iter().find(|it| it.0 == name && !it.1.is_empty());
            value.map_or(String::new(), |it| format!("{before}{}{after}", it.1))
        }
    };
    template.split(['[', ']']).map(part).collect()
}

/// A finding in words.
#[derive(Clone, Copy, Debug)]
pub struct Told<'a> {
    /// What is told.
    pub finding: &'a Finding,
    /// The logs, for the command.
    pub logs: &'a [PathBuf],
}

impl Told<'_> {
    /// The last class of the path, unless it is the slow transaction itself.
    fn call(&self) -> &str {
        self.finding.path.rsplit_once(';').map_or("", |it| it.1)
    }

    /// What holds up a whole process says more than the place in which it happened to.
    fn is_everywhere(&self) -> bool {
        let kind = self.finding.state.as_ref().map(|it| it.kind);
        matches!(kind, Some(StateKind::Runnable | StateKind::Stopped))
    }

    fn state_comes_first(&self) -> Option<StateKind> {
        let kind = self.finding.state.as_ref()?.kind;
        (self.is_everywhere() || self.finding.advice.family.is_empty()).then_some(kind)
    }

    /// `60 smb2.create transactions of user mail`
    fn subject(&self) -> String {
        let Finding { classes, mark, .. } = self.finding;
        let number = self.finding.count.round().max(1.0) as u64;
        let whose = mark.as_ref().map_or(String::new(), |(key, value)| {
            match PEERS.iter().find(|peer| peer.0 == key) {
                Some((_, word)) => format!(" {word} {key} {value}"),
                None => format!(" with {key}={value}"),
            }
        });
        match (number, classes.len(), &classes[0].name) {
            (1, _, name) => format!("One {name}{whose}"),
            (_, 1, name) => format!("{} {name} transactions{whose}", count(number)),
            (_, _, name) => format!("{} transactions{whose}, chiefly {name},", count(number)),
        }
    }

    /// `reading through a folder of 120,000 entries, scans/inbox`
    fn reason(&self) -> String {
        let Finding { advice, state, place, entries, part, .. } = self.finding;
        let seen = state.as_ref().map(|it| phrase(it.kind, &it.place, &it.who));
        if let (Some(kind), Some(seen)) = (self.state_comes_first(), &seen) {
            return match (part, self.call()) {
                (Part::Network, _) => "on the way between the client and the server".to_owned(),
                (Part::Own, call) if !call.is_empty() && kind != StateKind::Runnable => {
                    format!("in {call}, {seen}")
                }
                _ => seen.clone(),
            };
        }
        let remote = state.as_ref().filter(|_| advice.waits_as.is_some());
        let call = if advice.family.is_empty() { self.call() } else { self.last_class() };
        let entries = entries.map_or(String::new(), |it| count(it as i64));
        let values = [
            ("call", call),
            ("where", remote.map_or(place, |it| &it.place)),
            ("who", remote.map_or("", |it| &it.who)),
            ("entries", &entries),
        ];
        // That a call ran, or slept, adds nothing to its name.
        let adds = state.as_ref().is_some_and(|it| remote.is_none() && !it.who.is_empty());
        fill(advice.doing, &values)
            + &seen.filter(|_| adds).map_or(String::new(), |it| format!(": {it}"))
    }

    fn last_class(&self) -> &str {
        self.finding.path.rsplit(';').next().unwrap_or_default()
    }

    /// What is wrong, in one sentence.
    pub fn sentence(&self) -> String {
        let Finding { pattern, count: number, each_ns, rival, place, .. } = self.finding;
        let (subject, reason, rival) = (self.subject(), self.reason(), party(rival));
        let [slow, usual] = each_ns.map(duration);
        let (is_one, lasted) = (*number < 1.5, duration(self.length_ns()));
        let each = if is_one { "" } else { " each" };
        let took = match pattern {
            Pattern::Open if is_one => format!("has been open for {slow}"),
            Pattern::Open => format!("have been open for {slow} each"),
            Pattern::Always => format!("took {slow}{each}"),
            Pattern::Hang => format!("hung for {slow}{each}"),
            _ => format!("took {slow}{each} instead of {usual}"),
        };
        let busy =
            if rival.is_empty() { rival.clone() } else { format!(", while {rival} was busy") };
        let within = subject.replacen("One", "one", usize::from(is_one));
        let sentence = match pattern {
            Pattern::Flood(sent) => format!(
                "For {lasted}, {rival} kept the server busy with {}. Meanwhile {within} {took}, {reason}.",
                counted(sent.round() as u64, "transaction"),
            ),
            Pattern::Failures(failed, usual) => {
                let error = if place.is_empty() { String::new() } else { format!(" ({place})") };
                let rise =
                    usual.map(|it| format!(" for {lasted}, against {} otherwise", share(it)));
                format!(
                    "{subject} failed{error}: {} of their kind{}.",
                    share(*failed),
                    rise.unwrap_or_default()
                )
            }
            Pattern::Period => format!("For {lasted}, {within} {took}, {reason}{busy}."),
            _ => format!("{subject} {took}, {reason}{busy}."),
        };
        printable(&sentence).into_owned()
    }

    fn length_ns(&self) -> f64 {
        self.finding.unix_ns[1].abs_diff(self.finding.unix_ns[0]) as f64
    }

    /// What to do, and what to switch on where the log cannot tell.
    pub fn advice(&self) -> String {
        let Finding { pattern, advice, state, has_files, has_trees, was_watched, .. } =
            self.finding;
        let row = match (pattern, self.state_comes_first()) {
            (Pattern::Flood(_), _) => Advice::on(Topic::Flood),
            (_, Some(kind)) => Advice::on(Topic::State(kind)),
            _ if !self.finding.rival.is_empty() => Advice::on(Topic::Flood),
            _ => advice,
        };
        let wants_file =
            row.doing.contains("{where}") && !row.family.is_empty() && row.about != "client";
        let is_unseen = *was_watched && state.is_none() && row.text.contains("arm-watch");
        let hints = [
            (*pattern == Pattern::Open, "Check too that the process is still alive."),
            (!has_trees, "They are too quick to be kept whole; lower ARM_SLOW to see single ones."),
            (is_unseen, "It did run, but missed these; give it a lower `--slow`."),
            (
                wants_file && *has_trees && !has_files,
                "To see the names, run `arm-report set LOG --file-names slow`.",
            ),
        ];
        let hints = hints.into_iter().filter(|it| it.0).map(|it| it.1);
        Vec::from_iter([row.text].into_iter().chain(hints)).join(" ")
    }

    /// The command that shows the evidence.
    pub fn command(&self) -> String {
        let Finding { pattern, classes, mark, rival, has_trees, unix_ns, .. } = self.finding;
        let second =
            |ns: i64| Timestamp::from_second(ns.div_euclid(1_000_000_000)).unwrap_or_default();
        let [since, until] = [second(unix_ns[0]), second(unix_ns[1].saturating_add(1_000_000_000))];
        let period = [format!("--since={since}"), format!("--until={until}")];
        let theirs = pairs(mark.as_slice()).into_iter().map(|it| format!("--where={it}"));
        let by = |name: Option<&Name>| name.map(|it| format!("--by={}", it.0));
        let class = format!("--transaction={}", classes[0].name);
        let (command, flags): (_, Vec<_>) = match pattern {
            Pattern::Open => ("unfinished", theirs.collect()),
            Pattern::Failures(..) if matches!(&*self.finding.place, "" | "aborted") => {
                ("history", vec![class])
            }
            Pattern::Failures(..) => {
                ("summary", theirs.chain(["--by=error".into(), class]).collect())
            }
            Pattern::Flood(_) if *has_trees => {
                ("busiest", by(rival.first()).into_iter().chain(period).collect())
            }
            Pattern::Flood(_) => ("busiest", by(rival.first()).into_iter().collect()),
            _ if !has_trees => ("tree", by(mark.as_ref()).into_iter().collect()),
            _ => {
                ("slowest", ["-n3".into(), class].into_iter().chain(theirs).chain(period).collect())
            }
        };
        let logs = self.logs.iter().map(|log| log.to_string_lossy().into_owned());
        let words = ["arm-report".into(), command.into()].into_iter().chain(logs).chain(flags);
        Vec::from_iter(words.map(|word: String| quoted(&word))).join(" ")
    }

    /// As in `why`.
    fn cause(&self) -> String {
        let Finding { path, part, advice, .. } = self.finding;
        let is_named = !advice.family.is_empty() || advice.topic == Topic::Failures;
        if is_named { path.clone() } else { part.cause(path) }
    }

    fn kind(&self) -> &'static str {
        match (&self.finding.state, self.finding.advice.topic) {
            (Some(state), _) => state.kind.name(),
            (_, Topic::Queue) => "wait",
            (_, Topic::Blocked) => "blocked",
            (_, Topic::OwnTime) => "self",
            (_, Topic::MoreCalls) => "more_calls",
            (_, Topic::Failures) => "failures",
            _ => "slower_calls",
        }
    }

    fn pattern(&self) -> &'static str {
        match self.finding.pattern {
            Pattern::Tail => "tail",
            Pattern::Period => "period",
            Pattern::Peer => "peer",
            Pattern::Always => "always",
            Pattern::Hang => "hang",
            Pattern::Open => "open",
            Pattern::Flood(_) => "flood",
            Pattern::Failures(..) => "failures",
        }
    }

    /// One for each of [`FIELDS`]. Those in `lists` are joined here.
    fn cells(&self) -> [Cell; FIELDS.len()] {
        let Finding { state, place, rival, count, extra_ns, unix_ns, .. } = self.finding;
        let [seen_place, who] =
            state.clone().map_or_else(Default::default, |it| [it.place, it.who]);
        let own_place = if *place == seen_place || self.is_everywhere() { "" } else { place };
        let [victims, classes] = self.lists().map(|list| Cell::text_if_any(&joined(list.1)));
        [
            Cell::text(self.sentence()),
            Cell::text(self.pattern()),
            Cell::text(self.cause()),
            Cell::text(self.kind()),
            Cell::text_if_any(&joined([own_place.to_owned(), seen_place])),
            Cell::text_if_any(&joined([pairs(rival).join(", "), who])),
            victims,
            classes,
            Cell::Count(count.round() as i128),
            Cell::Duration(*extra_ns as i128),
            Cell::WallTime(unix_ns[0]),
            Cell::WallTime(unix_ns[1]),
            Cell::text(self.advice()),
            Cell::text(self.command()),
        ]
    }

    fn lists(&self) -> [(&'static str, Vec<String>); 2] {
        let classes = self.finding.classes.iter().map(|class| class.name.clone());
        [("victims", pairs(&self.finding.victims)), ("transactions", classes.collect())]
    }

    /// For JSON.
    pub fn json(&self) -> Value {
        let values = self.cells().map(|cell| cell.for_json());
        let mut object = Map::from_iter(FIELDS.map(String::from).into_iter().zip(values));
        object.extend(self.lists().map(|(key, list)| (key.into(), list.into())));
        object.into()
    }

    /// The sentence with its number, and a line for each of the rest.
    pub fn paragraph(&self, rank: usize) -> String {
        let Finding { victims, extra_ns, unix_ns, .. } = self.finding;
        let victims = match pairs(victims).join(", ") {
            victims if victims.is_empty() => "anybody; they have no label in common".to_owned(),
            victims => printable(&victims).into_owned(),
        };
        format!(
            "{rank}. {}\n   Cost:     {}, in the {} from {}\n   Victims:  {victims}\n   \
             Advice:   {}\n   Evidence: {}",
            self.sentence(),
            duration(*extra_ns),
            duration(self.length_ns()),
            wall_time(unix_ns[0]),
            self.advice(),
            printable(&self.command()),
        )
    }
}

/// A row for each finding, for CSV.
pub fn table(told: &[Told<'_>]) -> Table {
    let (mut table, rows) = (Table::default(), Vec::from_iter(told.iter().map(Told::cells)));
    for (at, name) in FIELDS.into_iter().enumerate() {
        table.column(Column::for_programs(name), &rows, |row| row[at].clone());
    }
    table
}

/// What there is to say without a finding.
pub fn all_clear(diagnosis: &Diagnosis) -> &'static str {
    match (diagnosis.has_transactions, diagnosis.can_tell) {
        (false, _) => "The log cannot tell: there is no transaction to judge.",
        (_, false) => "The log cannot tell: it has too few transactions. Record for longer.",
        _ if !diagnosis.rare.is_empty() => "Nothing is wrong with what can be judged.",
        _ => "Nothing is wrong: no transactions are markedly slow, stuck or failing.",
    }
}

/// What was passed over.
pub fn notes(diagnosis: &Diagnosis) -> Vec<String> {
    let large = diagnosis.large.iter().map(|(class, quantity)| {
        format!("The long {class} transactions are the large ones, by {quantity}, and are judged by their size.")
    });
    let unjudged = (diagnosis.unjudged > 0).then(|| {
        let unjudged = counted(diagnosis.unjudged, "transaction");
        format!("The log has too many classes, so {unjudged} were not judged.")
    });
    let rare = diagnosis.rare.iter().map(|(class, ns, is_open)| {
        let (took, ns) =
            (if *is_open { "has been open for" } else { "took" }, duration(*ns as f64));
        format!("One {class} {took} {ns}, and the log has too few like it to say if that is usual.")
    });
    rare.chain(large).map(|note| printable(&note).into_owned()).chain(unjudged).collect()
}
