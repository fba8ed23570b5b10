//! The classes that have metrics.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use arm_core::raw;

use crate::metric::Metrics;
use crate::table::Fixed;

static METRICS: Fixed<Metrics> = Fixed::new();
static VARIANTS: Mutex<BTreeMap<Metrics, u32>> = Mutex::new(BTreeMap::new());

pub(super) fn metrics(class: u32) -> Option<&'static Metrics> {
    METRICS.value(class)
}

/// Defines a class. Each description of its metrics gets an id of its own.
pub(super) fn define(
    application: u32,
    name: &[u8],
    detail: &[u8],
    metrics: Option<Metrics>,
) -> Option<u32> {
    let Some(metrics) = metrics else { return raw::class(application, name, detail) };
    let variant = raw::between_forks(|| {
        let mut variants = VARIANTS.lock().unwrap_or_else(PoisonError::into_inner);
        let unused = variants.len() as u32 + 1;
        *variants.entry(metrics.clone()).or_insert(unused)
    });
    let class = raw::class_variant(application, variant, name, detail)?;
    METRICS.set(class, || metrics)?;
    Some(class)
}
