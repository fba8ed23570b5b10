//! Registering applications, transactions and metrics.

use std::sync::atomic::Ordering::Relaxed;

use arm_core::raw;

use super::applications;
use super::buffer::{AppIdentity, Buffer, Charset, Id, MetricBindings, TranIdentity};
use super::definitions::{
    Application, Definition, Identity, Kind, NO_ID, REFUSED_ID, Registered, Transaction,
};
use super::queries::check_charset;
use crate::ffi::{Error, In, Out, Str, guard_unit, kept, with_memory};
use crate::metric::{Format, Metric, Metrics};

/// Gives the caller an id, also when `register` fails. It may be the place of an input id.
fn give_id(output: Out<Id>, register: impl FnOnce() -> Result<Registered, Error>) -> isize {
    guard_unit(|| {
        let registered =
            if output.is_wanted() { with_memory(register) } else { Err(Error::BadArgument) };
        let failed = |error| if matches!(error, Error::TooMany) { REFUSED_ID } else { NO_ID };
        output.set(registered.map_or_else(failed, Registered::id))?;
        registered.map(drop)
    })
}

/// With no name, only an alias that has been registered before says what is meant.
fn known_alias(kind: Kind, alias: In<Id>) -> Result<Registered, Error> {
    Registered::find(kind, alias).or(Err(Error::BadArgument))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_register_application(
    name: Str,
    alias: In<Id>,
    _flags: i32,
    buffer: In<Buffer>,
    output: Out<Id>,
) -> isize {
    give_id(output, || {
        buffer.find::<Charset>().map_or(Ok(()), |given| check_charset(given.charset))?;
        let registered = match name.get() {
            None => {
                let known = known_alias(Kind::Application, alias)?;
                if let Definition::Application(application) = known.definition {
                    raw::init(&application.name, b"");
                }
                known
            }
            Some(name) => {
                let identity = buffer.find::<AppIdentity>().map_or_else(Identity::default, |it| {
                    Identity::new(
                        it.properties.elements(it.count),
                        it.names.elements(it.name_count),
                    )
                });
                let recorded_as = raw::init(name, b"").ok_or(Error::TooMany)?;
                let application = Application { name: kept(name), recorded_as, identity };
                Registered::new(Definition::Application(application), alias)?
            }
        };
        registered.registrations.fetch_add(1, Relaxed);
        Ok(registered)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_destroy_application(
    id: In<Id>,
    _flags: i32,
    _buffer: In<Buffer>,
) -> isize {
    guard_unit(|| {
        let registered = Registered::find(Kind::Application, id)?;
        let application = registered.application()?;
        let before =
            registered.registrations.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
        if before.or(Err(Error::BadId))? == 1 {
            applications::stop_all(registered.index);
        }
        raw::end(application.recorded_as);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_register_transaction(
    application: In<Id>,
    name: Str,
    alias: In<Id>,
    _flags: i32,
    buffer: In<Buffer>,
    output: Out<Id>,
) -> isize {
    give_id(output, || {
        let application = Registered::find(Kind::Application, application)?.application()?;
        let Some(name) = name.get() else { return known_alias(Kind::Transaction, alias) };
        let identity = buffer.find::<TranIdentity>().map_or_else(Identity::default, |it| {
            let mut identity =
                Identity::new(it.properties.elements(it.count), it.names.elements(it.name_count));
            identity.labels.add(b"uri", it.uri.get());
            identity
        });
        let class = raw::class(application.recorded_as, name, b"").ok_or(Error::TooMany)?;
        let transaction = Transaction { class, identity, metrics: bound_metrics(buffer) };
        Registered::new(Definition::Transaction(Box::new(transaction)), alias)
    })
}

/// The first binding of a slot counts. One that names no metric, or does not fit, is skipped.
fn bound_metrics(buffer: In<Buffer>) -> Metrics {
    let mut metrics = Metrics::default();
    let given = buffer.find::<MetricBindings>().map(|given| given.bindings.elements(given.count));
    for binding in given.into_iter().flatten() {
        if let Some(found) = Registered::named(Kind::Metric, binding.id)
            && let Definition::Metric { metric, .. } = found.definition
            && metric.format.fits(binding.slot.into())
        {
            metrics[usize::from(binding.slot)].get_or_insert_with(|| metric.clone());
        }
    }
    metrics
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arm_register_metric(
    application: In<Id>,
    name: Str,
    format: u8,
    usage: i16,
    unit: Str,
    alias: In<Id>,
    _flags: i32,
    _buffer: In<Buffer>,
    output: Out<Id>,
) -> isize {
    give_id(output, || {
        let registered = Registered::find(Kind::Application, application)?;
        registered.application()?;
        let Some(name) = name.get() else { return known_alias(Kind::Metric, alias) };
        let format = Format::from_code(format.into()).filter(|&format| format != Format::String8);
        let metric = Metric { name: kept(name), format: format.ok_or(Error::BadArgument)? };
        let unit = unit.get().map(kept);
        Registered::new(
            Definition::Metric { application: registered.index, metric, usage, unit },
            alias,
        )
    })
}
