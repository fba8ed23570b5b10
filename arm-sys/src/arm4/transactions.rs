//! The calls on transactions. They take no lock and allocate nothing, so a signal handler may make them.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use arm_core::Link;
use arm_core::raw::{self, Attribute, Handle, LinkParts, Parent};
use arrayvec::ArrayVec;

use super::buffer::{
    AnyCorrelator, ArrivalTime, Buffer, DiagDetail, Id, PROPERTIES, TranContext, User,
};
use super::definitions::{Kind, Labels, Registered, Transaction};
use super::{applications, binding};
use crate::correlator::Correlator;
use crate::ffi::{Error, In, Out, found, guard_unit, status, wide_handle};
use crate::instance::Instance;
use crate::metric::{Metrics, SLOTS};

const TRACE_REQUEST: i32 = 1;
const BIND_THREAD: i32 = 2;

/// Identity and context of application and transaction, the metrics, and our few fixed keys.
type Attributes<'a> = ArrayVec<Attribute<'a>, { 4 * PROPERTIES + SLOTS + 8 }>;

/// A transaction definition within a started application.
struct Subject {
    index: u32,
    transaction: &'static Transaction,
    application_labels: &'static Labels,
}

impl Subject {
    fn find(application: i64, id: In<Id>) -> Result<Self, Error> {
        let application_labels = applications::labels(application)?;
        let registered = Registered::find(Kind::Transaction, id)?;
        let transaction = registered.transaction()?;
        let subject = Self { index: registered.index, transaction, application_labels };
        raw::is_startable(transaction.class).then_some(subject).ok_or(Error::BadId)
    }

    /// From the general to the particular, since the last value of a key counts.
    fn add_labels(&self, buffer: In<Buffer>, attributes: &mut Attributes<'_>) {
        let identity = &self.transaction.identity;
        attributes.extend(self.application_labels.attributes().chain(identity.labels.attributes()));
        if let Some(TranContext { count, values, uri, .. }) = buffer.find() {
            let context = identity.context(values.elements(count));
            attributes.extend(context.map(|(name, value)| Attribute::Label(name, value)));
            attributes.extend(label(b"uri", uri.get()));
        }
        attributes.extend(label(b"user", buffer.find::<User>().and_then(|user| user.name.get())));
    }
}

/// A transaction whose definition was refused is lost, and no mistake of the program's.
fn count_if_refused(error: &Error) {
    if matches!(error, Error::TooMany) {
        raw::refuse();
    }
}

fn label<'a>(key: &'a [u8], value: Option<&'a [u8]>) -> Option<Attribute<'a>> {
    value.filter(|value| !value.is_empty()).map(|value| Attribute::Label(key, value))
}

fn diagnosis<'a>(buffer: In<Buffer>) -> Option<Attribute<'a>> {
    label(b"diag_detail", buffer.find::<DiagDetail>()?.text.get())
}

fn metrics_of(instance: &Instance) -> &'static Metrics {
    static NONE: Metrics = [const { None }; SLOTS];
    let transaction = Registered::at(instance.definition()).and_then(|it| it.transaction().ok());
    transaction.map_or(&NONE, |transaction| &transaction.metrics)
}

/// Gives the correlator where one is wanted, or the length 0 where there is none.
fn give_correlator(output: Out<u8>, correlator: Option<Correlator>) -> Result<(), Error> {
    match correlator.and_then(Correlator::encode) {
        Some(bytes) => output.set_all(&bytes),
        None => output.set_all(&[0, 0]),
    }
}

/// Runs `call` on an open transaction. One that is not being recorded needs nothing done.
fn with_instance(handle: i64, call: impl FnOnce(Handle, &Instance) -> Result<(), Error>) -> isize {
    guard_unit(|| match wide_handle(handle) {
        Handle::UNRECORDED => Ok(()),
        handle => {
            call(handle, Instance::of(handle).filter(|it| it.is_arm4()).ok_or(Error::BadHandle)?)
        }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_start_transaction(
    application: i64,
    id: In<Id>,
    parent: AnyCorrelator,
    flags: i32,
    buffer: In<Buffer>,
    output: Out<i64>,
    correlator: Out<u8>,
) -> isize {
    guard_unit(|| {
        // The two correlators may be the same memory.
        let parent = parent.ours();
        let _ = give_correlator(correlator, None);
        output.set(Handle::UNRECORDED.0.into())?;
        let subject = Subject::find(application, id).inspect_err(count_if_refused)?;

        let readings = buffer.readings(&subject.transaction.metrics);
        let mut attributes = Attributes::new();
        subject.add_labels(buffer, &mut attributes);
        attributes.extend(readings.attributes(None));
        let arrival_ns = buffer.find::<ArrivalTime>().and_then(|it| u64::try_from(it.time).ok());
        let start = raw::Start {
            parent: match parent {
                Some(parent) => Parent::Link(parent.link),
                None => binding::current().map_or(Parent::Inferred, Parent::Open),
            },
            linked: correlator.is_wanted(),
            at_ns: arrival_ns.filter(|ns| (1..=raw::monotonic_ns()).contains(ns)),
            attributes: &attributes,
        };
        let handle = raw::start_with(subject.transaction.class, &start);
        let handle =
            Instance::begin(handle, subject.index, application as u64, readings.counters());
        if correlator.is_wanted() {
            let own = raw::link(handle)
                .map(|link| Correlator::new(link, parent, flags & TRACE_REQUEST != 0));
            give_correlator(correlator, own)?;
        }
        if flags & BIND_THREAD != 0 && handle != Handle::UNRECORDED {
            // The transaction has started, so a binding too many must not make this call fail.
            let _ = binding::bind(handle);
        }
        output.set(handle.0.into())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_update_transaction(handle: i64, _flags: i32, buffer: In<Buffer>) -> isize {
    with_instance(handle, |handle, instance| {
        let readings = buffer.readings(metrics_of(instance));
        let attributes = readings.attributes(Some(instance.counters_at_start()));
        found(raw::update(handle, &attributes.collect::<ArrayVec<_, SLOTS>>()))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_stop_transaction(
    handle: i64,
    code: i32,
    _flags: i32,
    buffer: In<Buffer>,
) -> isize {
    with_instance(handle, |handle, instance| {
        let readings = buffer.readings(metrics_of(instance));
        let mut attributes = ArrayVec::<_, { SLOTS + 2 }>::new();
        attributes.extend(readings.attributes(Some(instance.counters_at_start())));
        attributes.extend(diagnosis(buffer));
        attributes
            .extend(instance.finish_blocks().map(|ns| Attribute::Quantity(b"blocked_ns", ns)));
        binding::unbind(handle);
        instance.end();
        found(raw::stop_with(handle, status(code), None, &attributes))
    })
}

#[unsafe(no_mangle)]
extern "C" fn arm_discard_transaction(handle: i64, _flags: i32, _buffer: In<Buffer>) -> isize {
    with_instance(handle, |handle, instance| {
        binding::unbind(handle);
        instance.end();
        found(raw::discard(handle))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_block_transaction(
    handle: i64,
    _flags: i32,
    _buffer: In<Buffer>,
    output: Out<i64>,
) -> isize {
    match output.set(Handle::UNRECORDED.0.into()) {
        Ok(()) => with_instance(handle, |_, instance| output.set(instance.block()?)),
        Err(error) => error as isize,
    }
}

#[unsafe(no_mangle)]
extern "C" fn arm_unblock_transaction(
    handle: i64,
    block: i64,
    _flags: i32,
    _buffer: In<Buffer>,
) -> isize {
    with_instance(handle, |_, instance| match wide_handle(block) {
        Handle::UNRECORDED => Ok(()),
        _ => instance.unblock(block),
    })
}

#[unsafe(no_mangle)]
extern "C" fn arm_bind_thread(handle: i64, _flags: i32, _buffer: In<Buffer>) -> isize {
    with_instance(handle, |handle, _| binding::bind(handle))
}

#[unsafe(no_mangle)]
extern "C" fn arm_unbind_thread(handle: i64, _flags: i32, _buffer: In<Buffer>) -> isize {
    with_instance(handle, |handle, _| {
        binding::unbind(handle);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_generate_correlator(
    application: i64,
    id: In<Id>,
    parent: AnyCorrelator,
    flags: i32,
    _buffer: In<Buffer>,
    output: Out<u8>,
) -> isize {
    guard_unit(|| {
        let parent = parent.ours();
        give_correlator(output, None)?;
        Subject::find(application, id)?;
        let correlator = Correlator::new(raw::reserve_link(), parent, flags & TRACE_REQUEST != 0);
        give_correlator(output, Some(Correlator { generated: true, ..correlator }))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_report_transaction(
    application: i64,
    id: In<Id>,
    code: i32,
    response_ns: i64,
    stop_unix_ms: i64,
    parent: AnyCorrelator,
    own: AnyCorrelator,
    _flags: i32,
    buffer: In<Buffer>,
) -> isize {
    guard_unit(|| {
        let subject = Subject::find(application, id).inspect_err(count_if_refused)?;
        let response_ns = u64::try_from(response_ns).or(Err(Error::BadArgument))?;
        let start_ns = monotonic_ns_at(stop_unix_ms).saturating_sub(response_ns);

        let readings = buffer.readings(&subject.transaction.metrics);
        let mut attributes = Attributes::new();
        subject.add_labels(buffer, &mut attributes);
        attributes.extend(readings.attributes(Some([0; SLOTS])).chain(diagnosis(buffer)));
        let parent =
            parent.ours().map(|parent| parent.link).or_else(|| raw::link(binding::current()?));
        let own = own.ours().filter(|own| own.generated && is_first_report(own.link));
        let report = raw::Report {
            own: own.map_or(Link::NONE, |own| own.link),
            parent: parent.unwrap_or(Link::NONE),
            time_ns: start_ns..start_ns + response_ns,
            status: status(code),
            attributes: &attributes,
        };
        raw::report(subject.transaction.class, &report);
        Ok(())
    })
}

/// A wall-clock time on the log's clock, kept between the boot and now. A negative one means now.
fn monotonic_ns_at(unix_ms: i64) -> u64 {
    let then = u64::try_from(unix_ms).ok().map(std::time::Duration::from_millis);
    let ago = then.and_then(|then| SystemTime::UNIX_EPOCH.elapsed().ok()?.checked_sub(then));
    raw::monotonic_ns().saturating_sub(ago.map_or(0, |ago| ago.as_nanos() as u64))
}

/// Readers count a number once, so a second report with one correlator needs a number of its own.
fn is_first_report(link: Link) -> bool {
    const RECENT: usize = 65_536;
    static REPORTED: [AtomicU64; RECENT] = [const { AtomicU64::new(0) }; RECENT];
    let name = link.run() ^ link.number();
    REPORTED[link.number() as usize % RECENT].swap(name, Relaxed) != name
}
