//! Pairs a run's records, and hands each finished transaction to the statistics module.

use std::panic::{AssertUnwindSafe, catch_unwind};

use arm_log::Status;
use arm_log::packed::{self, Attrs, Body, CUT_KEY, Record, Settler, Word};
use arm_log::room::{Room, copy_of};
use rustc_hash::FxHashMap;

use crate::module::{Finished, Module, Value};
use crate::os::process;
use crate::shared::settings::MakeModule;
use crate::shared::trouble::{Trouble, warn_once};

/// An open transaction's attributes are settled when they have doubled, and are at least this.
const SLACK_WORDS: usize = 512;

/// Past this, an open transaction takes no more attributes.
const MOST_WORDS: usize = (1 << 20) / 8;

struct Open {
    class: u32,
    start_ns: u64,
    attrs: Vec<Word>,
    settled_words: usize,
}

pub(super) struct Feed {
    /// Taken at the first use, so that a child that records nothing makes no module.
    make: Option<MakeModule>,
    module: Option<Box<dyn Module>>,
    applications: FxHashMap<u32, Vec<u8>>,
    /// Each class's application and name.
    classes: FxHashMap<u32, (u32, Vec<u8>)>,
    open: FxHashMap<u64, Open>,
    settler: Settler,
    /// The wall clock minus the log's clock, once it has been read for this batch.
    unix_offset_ns: Option<u64>,
    has_news: bool,
}

impl Feed {
    pub(super) fn new(make: MakeModule) -> Self {
        let (applications, classes, open, settler) = Default::default();
        Self {
            make: Some(make),
            module: None,
            applications,
            classes,
            open,
            settler,
            unix_offset_ns: None,
            has_news: false,
        }
    }

    pub(super) fn push(&mut self, record: &Record<'_>) {
        match record.body {
            Body::Init { application, name, .. } => {
                self.applications.room(1).insert(application, copy_of(name));
            }
            Body::GetId { class, application, name, .. } => {
                self.classes.room(1).insert(class, (application, copy_of(name)));
            }
            Body::Start { number, class, attrs, .. } => {
                let (start_ns, attrs) = (record.time_ns, copy_of(attrs.0));
                self.open.room(1).insert(number, Open { class, start_ns, attrs, settled_words: 0 });
            }
            Body::Update { number, attrs, .. } => self.update(number, attrs),
            Body::Stop { number, status, attrs, .. } => {
                self.update(number, attrs);
                self.stop(number, record.time_ns, status);
            }
            Body::Discard { number } => drop(self.open.remove(&number)),
            Body::Lost { count } => {
                self.has_news = true;
                call(&mut self.make, &mut self.module, |module| module.lost(count));
            }
            Body::Exit => {
                self.flush();
                survive(|| drop(self.module.take()));
            }
            Body::Process { .. } | Body::Totals(_) | Body::End { .. } => {}
            Body::Blind { .. } | Body::Paused { .. } | Body::State { .. } | Body::Watch { .. } => {}
        }
    }

    /// A heartbeat may set the same keys for weeks, or a new one each time.
    fn update(&mut self, number: u64, attrs: Attrs<'_>) {
        let Some(open) = self.open.get_mut(&number).filter(|_| !attrs.0.is_empty()) else { return };
        match open.settled_words > MOST_WORDS {
            true => packed::push(CUT_KEY, packed::Value::Quantity(1), &mut open.attrs),
            false => open.attrs.room(attrs.0.len()).extend_from_slice(attrs.0),
        }
        if open.attrs.len() > SLACK_WORDS + 2 * open.settled_words {
            open.attrs = copy_of(self.settler.settle(Attrs(&open.attrs)).0);
            open.settled_words = open.attrs.len();
        }
    }

    fn stop(&mut self, number: u64, stop_ns: u64, status: Status) {
        let Some(open) = self.open.remove(&number) else { return };
        let Some((application, name)) = self.classes.get(&open.class) else { return };
        let (attrs, mut attributes) = (self.settler.settle(Attrs(&open.attrs)), Vec::new());
        attributes.room(attrs.count()).extend(attrs.map(|(key, value)| match value {
            packed::Value::Quantity(quantity) => (key, Value::Quantity(quantity)),
            packed::Value::Label(label) => (key, Value::Label(label)),
        }));
        let offset_ns = *self.unix_offset_ns.get_or_insert_with(process::unix_offset_ns);
        let finished = Finished {
            application: self.applications.get(application).map_or(&[], Vec::as_slice),
            name,
            start_unix_ns: open.start_ns.wrapping_add(offset_ns),
            duration_ns: stop_ns.saturating_sub(open.start_ns),
            status,
            attributes: &attributes,
        };
        self.has_news = true;
        call(&mut self.make, &mut self.module, |module| module.transaction(&finished));
    }

    /// Ends a batch.
    pub(super) fn flush(&mut self) {
        self.unix_offset_ns = None;
        if std::mem::take(&mut self.has_news) {
            call(&mut self.make, &mut self.module, |module| module.flush());
        }
    }
}

fn call(
    make: &mut Option<MakeModule>,
    module: &mut Option<Box<dyn Module>>,
    call: impl FnOnce(&mut dyn Module),
) {
    let survived = survive(|| {
        if let Some(make) = make.take() {
            *module = Some(make());
        }
        if let Some(module) = module {
            call(module.as_mut());
        }
    });
    if !survived {
        survive(|| drop(module.take()));
    }
}

fn survive(call: impl FnOnce()) -> bool {
    let complain = |_: &_| {
        warn_once(Trouble::Module, format_args!("the statistics module panicked, and is dropped"))
    };
    catch_unwind(AssertUnwindSafe(call)).inspect_err(complain).is_ok()
}
