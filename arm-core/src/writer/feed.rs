//! Pairs a run's records, and hands each finished transaction to the statistics module.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use arm_log::attrs::Tidier;
use arm_log::{Attrs, Body, Record, Status};

use crate::module::{Finished, Module, Value};
use crate::os::process;
use crate::shared::settings::MakeModule;
use crate::shared::trouble::{Trouble, warn_once};

struct Open {
    class: u32,
    start_ns: u64,
    attrs: Vec<u8>,
    tidier: Tidier,
}

pub(super) struct Feed {
    /// Taken at the first use, so that a child that records nothing makes no module.
    make: Option<MakeModule>,
    module: Option<Box<dyn Module>>,
    applications: BTreeMap<u32, Vec<u8>>,
    /// Each class's application and name.
    classes: BTreeMap<u32, (u32, Vec<u8>)>,
    open: BTreeMap<u64, Open>,
    /// The wall clock minus the log's clock, once it has been read for this batch.
    unix_offset_ns: Option<u64>,
    has_news: bool,
}

impl Feed {
    pub(super) fn new(make: MakeModule) -> Self {
        let (applications, classes, open) = Default::default();
        Self {
            make: Some(make),
            module: None,
            applications,
            classes,
            open,
            unix_offset_ns: None,
            has_news: false,
        }
    }

    pub(super) fn push(&mut self, record: &Record<'_>) {
        match record.body {
            Body::Init { application, name, .. } => {
                self.applications.insert(application, name.unescape().into_owned());
            }
            Body::GetId { class, application, name, .. } => {
                self.classes.insert(class, (application, name.unescape().into_owned()));
            }
            Body::Start { number, class, attrs, .. } => {
                let (start_ns, attrs) = (record.time_ns, attrs.text().to_vec());
                self.open.insert(number, Open { class, start_ns, attrs, tidier: Tidier::NEW });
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
        }
    }

    fn update(&mut self, number: u64, attrs: Attrs<'_>) {
        let Some(open) = self.open.get_mut(&number) else { return };
        open.attrs.extend_from_slice(attrs.text());
        if let Some(attrs) = open.tidier.tidied(&open.attrs) {
            open.attrs = attrs;
        }
    }

    fn stop(&mut self, number: u64, stop_ns: u64, status: Status) {
        let Some(open) = self.open.remove(&number) else { return };
        let Some((application, name)) = self.classes.get(&open.class) else { return };
        let attrs = Attrs::from_text(&open.attrs).latest();
        let labels: Vec<_> = (attrs.iter())
            .map(|attr| {
                if let arm_log::Value::Label(label) = attr.1 {
                    label.unescape()
                } else {
                    Default::default()
                }
            })
            .collect();
        let attributes: Vec<_> = (attrs.iter().zip(&labels))
            .map(|(&(key, value), label)| match value {
                arm_log::Value::Quantity(quantity) => (key, Value::Quantity(quantity)),
                arm_log::Value::Label(_) => (key, Value::Label(label)),
            })
            .collect();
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
