//! Thins a full log, as the recorder would have.

use arm_log::limits::DEFAULT_INTERVAL_NS;
use arm_log::packed::{self, Body, Record};
use arm_log::thin::{Rules, Thinner};
use arm_log::write::write_record;
use arm_log::{Value, parse_line};

/// The rules of `ARM_SLOW=thresholds`.
pub fn slow(thresholds: &str) -> Rules {
    Rules {
        thresholds: thresholds.parse().unwrap(),
        interval_ns: DEFAULT_INTERVAL_NS,
        kept_only: Vec::new(),
    }
}

/// A thinner for the lines of one run, and what it has written.
pub struct Thinning {
    rules: Rules,
    thinner: Option<Thinner>,
    /// The thinned log so far.
    pub log: Vec<u8>,
}

impl Thinning {
    /// The first line must be a `process` line.
    pub fn new(rules: Rules) -> Self {
        Self { rules, thinner: None, log: Vec::new() }
    }

    /// Takes a line, as made at its own time.
    pub fn push(&mut self, line: &str) {
        let mut record = parse_line(line.as_bytes()).unwrap().unwrap();
        let (arm_log::Record { pid, thread, time_ns, .. }, mut words) = (record, Vec::new());
        for (key, value) in record.body.attrs_mut().copied().unwrap_or_default() {
            match value {
                Value::Quantity(it) => packed::push(key, packed::Value::Quantity(it), &mut words),
                Value::Label(it) => {
                    packed::push(key, packed::Value::Label(&it.unescape()), &mut words)
                }
            }
        }
        let attrs = packed::Attrs(&words);
        let names = match record.body {
            arm_log::Body::Process { host: name, program: note, .. }
            | arm_log::Body::Init { name, user: note, .. }
            | arm_log::Body::GetId { name, detail: note, .. } => {
                [name, note].map(|it| it.unescape())
            }
            _ => Default::default(),
        };
        let [name, note] = [&*names[0], &*names[1]];
        let label_rules = arm_log::label_rules::pack(&self.rules.kept_only, &[]);
        let body = match record.body {
            arm_log::Body::Process { run, unix_ns, .. } => {
                self.thinner
                    .get_or_insert_with(|| Thinner::new(self.rules.clone(), pid))
                    .set_wall_clock(time_ns, unix_ns);
                Body::Process {
                    run,
                    unix_ns,
                    host: name,
                    program: note,
                    interval_ns: Some(self.rules.interval_ns),
                    attrs: packed::Attrs(&label_rules),
                }
            }
            arm_log::Body::Init { application, .. } => Body::Init { application, name, user: note },
            arm_log::Body::GetId { class, application, lasting, .. } => {
                Body::GetId { class, application, name, detail: note, lasting }
            }
            arm_log::Body::Start { number, class, parent, link, backdated, .. } => {
                Body::Start { number, class, parent, link, backdated, attrs }
            }
            arm_log::Body::Update { number, link, .. } => Body::Update { number, link, attrs },
            arm_log::Body::Stop { number, status, self_ns, .. } => {
                Body::Stop { number, status, self_ns, attrs }
            }
            arm_log::Body::Discard { number } => Body::Discard { number },
            arm_log::Body::Lost { count } => Body::Lost { count },
            arm_log::Body::End { application } => Body::End { application },
            arm_log::Body::Exit => Body::Exit,
            other => panic!("no recorder gives its thinner {other:?}"),
        };
        let record = Record { pid, thread, time_ns, body };
        self.thinner
            .as_mut()
            .unwrap()
            .push(&record, time_ns, &mut |it| write_record(it, &mut self.log));
    }

    /// As after a pass of the writer.
    pub fn advance(&mut self, now_ns: u64) {
        self.thinner.as_mut().unwrap().advance(now_ns, &mut |it| write_record(it, &mut self.log));
    }

    /// As at a flush, after which nothing may be held.
    pub fn flush(&mut self) {
        let thinner = self.thinner.as_mut().unwrap();
        thinner.flush(&mut |it| write_record(it, &mut self.log));
        assert_eq!(thinner.next_deadline_ns(), None);
    }
}
