//! Turns the spans of `tracing` into transactions.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::{fmt, mem, ptr, thread};

use arm_log::Status;
use tracing_core::field::{Field, Visit};
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::{LookupSpan, SpanRef};

use super::raw::{self, Attribute, Handle, Parent, Start};
use super::scope::{self, Owner, Scope, Stack};
use super::transaction::{Application, Class, Transaction};

/// The keys that mean an amount wherever they appear in a log.
const QUANTITIES: [&str; 5] = ["bytes", "bytes_in", "bytes_out", "wait_ns", "blocked_ns"];

thread_local! {
    /// By the address of a span's metadata. A shared map would need a lock that a fork could copy.
    static CLASSES: RefCell<BTreeMap<(usize, Option<u32>), Class>> =
        const { RefCell::new(BTreeMap::new()) };
}

/// A `tracing` layer that records each span as a transaction. Needs the feature `tracing`.
///
/// Fields become labels, so that ids and gauges are never added up. The exceptions are integers
/// named `bytes`, `bytes_in`, `bytes_out`, `wait_ns`, `blocked_ns` or by [`sum`](Self::sum).
/// An event at level `ERROR`, or a span field `error` that is not `false`, marks a failure.
///
/// It records every span that reaches it, and `with_filter` narrows that. Under `ARM_SLOW`, fields
/// that differ for each request use up the sets of labels.
#[derive(Clone, Debug)]
pub struct TracingLayer {
    application: Application,
    quantities: Vec<&'static str>,
}

impl TracingLayer {
    /// Spans become classes of `application`, under their own names.
    pub fn new(application: Application) -> Self {
        Self { application, quantities: QUANTITIES.into() }
    }

    /// Makes integer fields of this name quantities, which reports add up.
    #[must_use]
    pub fn sum(mut self, field: &'static str) -> Self {
        self.quantities.push(field);
        self
    }

    fn class(&self, metadata: &'static Metadata<'static>) -> Class {
        let define = || self.application.class(metadata.name(), "");
        let key = (ptr::from_ref(metadata).addr(), self.application.0);
        let cached = CLASSES.try_with(|classes| {
            Some(*classes.try_borrow_mut().ok()?.entry(key).or_insert_with(define))
        });
        cached.ok().flatten().unwrap_or_else(define)
    }

    fn fields(&self, handle: Handle) -> Fields<'_> {
        Fields { handle, quantities: &self.quantities, only_error: false, has_error: false }
    }
}

/// What the layer keeps with a span.
struct SpanState {
    transaction: Transaction,
    guards: Stack,
    open_children: usize,
    /// When it was last left, if it had children then. They keep it from closing, but the time
    /// that they go on for is not its own.
    left_ns: Option<u64>,
}

/// The span is locked during `call`, which therefore must not run any of the program's code.
fn with_state<'a, S: LookupSpan<'a>, T>(
    span: Option<&SpanRef<'a, S>>,
    call: impl FnOnce(&mut SpanState) -> T,
) -> Option<T> {
    span?.extensions_mut().get_mut().map(call)
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for TracingLayer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        // A second layer of this kind leaves the span to the first.
        if with_state(Some(&span), |_| ()).is_some() {
            return;
        }
        let parent_span = with_state(span.parent().as_ref(), |parent| {
            parent.open_children += 1;
            Parent::Open(parent.transaction.handle)
        });
        let in_scope = attributes.is_contextual().then(scope::parent).flatten();
        let parent = in_scope.or(parent_span).unwrap_or(Parent::Root);
        let start = Start { parent, ..Start::default() };
        let mut transaction = self.class(span.metadata()).start_suspendable(&start);
        if self.fields(transaction.handle).write(|fields| attributes.record(fields)) {
            transaction.set_status(Status::Failed);
        }
        let state =
            SpanState { transaction, guards: Stack::default(), open_children: 0, left_ns: None };
        span.extensions_mut().replace(state);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        let span = context.span(id);
        if let Some(handle) = with_state(span.as_ref(), |state| state.transaction.handle)
            && self.fields(handle).write(|fields| values.record(fields))
        {
            with_state(span.as_ref(), |state| state.transaction.set_status(Status::Failed));
        }
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        if *event.metadata().level() == Level::ERROR
            && let Some(handle) = with_state(context.event_span(event).as_ref(), |state| {
                state.transaction.set_status(Status::Failed);
                state.transaction.handle
            })
        {
            Fields { only_error: true, ..self.fields(handle) }.write(|fields| event.record(fields));
        }
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        with_state(context.span(id).as_ref(), |state| {
            let mut scope = Scope::under(Parent::Open(state.transaction.handle));
            scope.guards = mem::take(&mut state.guards);
            scope.enter(Owner::Span(id.into_u64()));
        });
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        let left = scope::leave(Owner::Span(id.into_u64()));
        with_state(context.span(id).as_ref(), |state| {
            if let Some(scope) = left {
                state.guards.append(scope.guards);
                state.transaction.status = scope.status.unwrap_or(state.transaction.status);
            }
            if thread::panicking() || scope::is_cancelling() {
                state.transaction.set_status(Status::Aborted);
            }
            state.left_ns = (state.open_children > 0).then(raw::monotonic_ns);
        });
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        let Some(span) = context.span(&id) else { return };
        let Some(state) = span.extensions_mut().remove::<SpanState>() else { return };
        with_state(span.parent().as_ref(), |parent| parent.open_children -= 1);
        if state.left_ns.is_some() {
            let transaction = mem::ManuallyDrop::new(state.transaction);
            raw::stop_with(transaction.handle, transaction.status, state.left_ns, &[]);
        }
    }
}

/// Writes fields as a transaction's attributes.
struct Fields<'a> {
    handle: Handle,
    quantities: &'a [&'static str],
    only_error: bool,
    has_error: bool,
}

impl Fields<'_> {
    /// Returns whether they tell of an error. Nothing is formatted when nothing is recorded.
    fn write(mut self, record: impl FnOnce(&mut Self)) -> bool {
        if self.handle != Handle::UNRECORDED {
            record(&mut self);
        }
        self.has_error
    }

    fn wants(&self, field: &Field) -> bool {
        !self.only_error || field.name() == "error"
    }

    fn integer(&mut self, field: &Field, value: impl TryInto<i64> + fmt::Debug + Copy) {
        let is_quantity = self.wants(field) && self.quantities.contains(&field.name());
        match value.try_into() {
            Ok(amount) if is_quantity => {
                raw::attach(self.handle, Attribute::Quantity(field.name().as_bytes(), amount));
            }
            _ => self.record_debug(field, &value),
        }
    }
}

impl Visit for Fields<'_> {
    fn record_str(&mut self, field: &Field, value: &str) {
        if self.wants(field) {
            self.has_error |= field.name() == "error" && value != "false";
            let label = Attribute::Label(field.name().as_bytes(), value.as_bytes());
            raw::attach(self.handle, label);
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if self.wants(field) {
            // `format!` would panic if the value's formatter failed.
            let mut text = String::new();
            let _ = fmt::write(&mut text, format_args!("{value:?}"));
            self.record_str(field, &text);
        }
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.integer(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.integer(field, value);
    }

    fn record_i128(&mut self, field: &Field, value: i128) {
        self.integer(field, value);
    }

    fn record_u128(&mut self, field: &Field, value: u128) {
        self.integer(field, value);
    }
}
