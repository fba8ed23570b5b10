//! Quantiles of weighted things.

/// The first of `sorted` by which `fraction` of all their weight is reached.
pub(super) fn weighted<T>(
    mut sorted: impl Iterator<Item = T> + Clone,
    fraction: f64,
    weight: impl Fn(&T) -> f64,
) -> Option<T> {
    let mut left = fraction * sorted.clone().map(|it| weight(&it)).sum::<f64>();
    sorted.find(|it| {
        left -= weight(it);
        left <= 0.0
    })
}
