//! Prometheus's text format, version 0.0.4.

use std::fmt::{self, Display, Formatter};

use super::Metrics;
use super::labels::push_label;
use super::series::{BOUNDS_NS, Quantity, Series};

/// Nanoseconds as seconds, with every digit.
struct Seconds(u128);

impl Display for Seconds {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let text = format!("{}.{:09}", self.0 / 1_000_000_000, self.0 % 1_000_000_000);
        out.write_str(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

fn label(name: &str, value: &str) -> String {
    let mut text = String::new();
    push_label(name, value, &mut text);
    text
}

/// Writes metrics, one after the other.
struct Page<'a, 'b> {
    out: &'a mut Formatter<'b>,
    /// The label that all but gauges have, or nothing.
    since: String,
    name: &'static str,
    is_gauge: bool,
}

impl Page<'_, '_> {
    fn begin(&mut self, kind: &str, name: &'static str, help: &str) -> fmt::Result {
        (self.name, self.is_gauge) = (name, kind == "gauge");
        writeln!(self.out, "# HELP {name} {help}\n# TYPE {name} {kind}")
    }

    fn sample(&mut self, labels: &[&str], value: impl Display) -> fmt::Result {
        self.part("", labels, value)
    }

    fn part(&mut self, suffix: &str, labels: &[&str], value: impl Display) -> fmt::Result {
        write!(self.out, "{}{suffix}", self.name)?;
        let since = (!self.is_gauge && !self.since.is_empty()).then_some(self.since.as_str());
        let mut separator = "{";
        for label in labels.iter().copied().chain(since) {
            write!(self.out, "{}{label}", std::mem::replace(&mut separator, ","))?;
        }
        writeln!(self.out, "{} {value}", if separator == "," { "}" } else { "" })
    }

    fn counter(&mut self, name: &'static str, help: &str, value: u64) -> fmt::Result {
        self.begin("counter", name, help)?;
        self.sample(&[], value)
    }
}

impl Display for Metrics {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let since = self.serving_since.as_ref().map(|time| label("serving_since", time));
        let mut page = Page { out, since: since.unwrap_or_default(), name: "", is_gauge: false };
        self.write_durations(&mut page)?;
        self.write_outcomes(&mut page)?;
        self.write_quantities(&mut page)?;
        self.write_open(&mut page)?;
        self.write_status(&mut page)
    }
}

impl Metrics {
    fn write_durations(&self, page: &mut Page<'_, '_>) -> fmt::Result {
        let help = "From start to stop, whatever the status.";
        page.begin("histogram", "arm_transaction_duration_seconds", help)?;
        let bounds = BOUNDS_NS.iter().map(|&bound| Seconds(bound.into()).to_string());
        let bounds = Vec::from_iter(bounds.chain(["+Inf".into()]).map(|it| label("le", &it)));
        for series in &self.table.series {
            let mut count = 0u64;
            for (bound, &in_bucket) in bounds.iter().zip(&series.buckets) {
                count = count.saturating_add(in_bucket);
                page.part("_bucket", &[&series.labels, bound], count)?;
            }
            page.part("_sum", &[&series.labels], Seconds(series.total_ns))?;
            page.part("_count", &[&series.labels], count)?;
        }
        Ok(())
    }

    fn write_outcomes(&self, page: &mut Page<'_, '_>) -> fmt::Result {
        let mut write = |name, help, count: fn(&Series) -> u64| {
            page.begin("counter", name, help)?;
            self.table.series.iter().try_for_each(|it| page.sample(&[&it.labels], count(it)))
        };
        write("arm_transactions_failed_total", "Stopped as failed.", |it| it.failed)?;
        let help = "Stopped as failed, but not with a routine error such as a missing file.";
        write("arm_transactions_failed_unexpectedly_total", help, |it| it.failed_unexpectedly)?;
        write("arm_transactions_aborted_total", "Stopped as aborted.", |it| it.aborted)?;
        let help = "Still open when their process exited, or had been silent for a day.";
        write("arm_transactions_unfinished_total", help, |it| it.unfinished)
    }

    fn write_quantities(&self, page: &mut Page<'_, '_>) -> fmt::Result {
        let mut write = |name, help, sum: fn(&Quantity) -> u128| {
            page.begin("counter", name, help)?;
            for series in &self.table.series {
                for quantity in &series.quantities {
                    let labels = [&*series.labels, &label("quantity", &quantity.name)];
                    page.sample(&labels, sum(quantity))?;
                }
            }
            Ok(())
        };
        let help = "The sum of a quantity's positive values.";
        write("arm_transaction_quantity_total", help, |it| it.positive)?;
        let help = "The sum of a quantity's negative values, without the sign.";
        write("arm_transaction_quantity_negative_total", help, |it| it.negative)
    }

    fn write_open(&self, page: &mut Page<'_, '_>) -> fmt::Result {
        page.begin("gauge", "arm_transactions_in_flight", "Started and not yet stopped.")?;
        for (index, series) in self.table.series.iter().enumerate() {
            page.sample(&[&series.labels], self.open.get(index).map_or(0, |open| open.count))?;
        }
        let help = "The age of the oldest transaction in flight.";
        page.begin("gauge", "arm_transaction_oldest_open_age_seconds", help)?;
        let open = self.table.series.iter().zip(&self.open).filter(|it| it.1.count > 0);
        for (series, open) in open {
            page.sample(&[&series.labels], Seconds(open.oldest_ns.into()))?;
        }
        Ok(())
    }

    fn write_status(&self, page: &mut Page<'_, '_>) -> fmt::Result {
        let Self { table, status, .. } = self;
        let help = "The age of the logs' latest record.";
        page.begin("gauge", "arm_log_last_record_age_seconds", help)?;
        if let Some(age_ns) = status.last_record_age_ns {
            page.sample(&[], Seconds(age_ns.into()))?;
        }
        let help = "Transactions that the recorders could not record.";
        page.counter("arm_transactions_lost_total", help, status.lost)?;
        let help = "Transactions that were left out while recording was paused.";
        page.counter("arm_transactions_paused_total", help, status.paused)?;
        page.begin("gauge", "arm_blind_spot", "1 for each thing that a recording cannot see.")?;
        for spot in &status.blind_spots {
            page.sample(&[&label("program", &spot.program), &label("what", &spot.what)], 1)?;
        }
        let help = "Lines that could not be read.";
        page.counter("arm_log_skipped_lines_total", help, status.skipped_lines)?;
        let help = "Stops whose start was not read. They are in no other figure.";
        page.counter("arm_log_stops_without_start_total", help, status.stops_without_start)?;

        let help = "Times that text was, or may have been, deleted before it was read.";
        page.begin("counter", "arm_log_gaps_total", help)?;
        page.sample(&[r#"cause="rotation""#], status.gaps.rotation)?;
        page.sample(&[r#"cause="vanished""#], status.gaps.vanished)?;
        page.begin("gauge", "arm_logs_unavailable", "Files and folders that cannot be read now.")?;
        page.sample(&[r#"cause="missing""#], status.missing_logs)?;
        page.sample(&[r#"cause="unreadable""#], status.unreadable_logs)?;

        let help = "Transactions counted as \"other\" because of the limit on label sets.";
        page.counter("arm_overflow_transactions_total", help, table.overflow_transactions)?;
        let help = "Values left out because of the limit on quantities.";
        page.counter("arm_overflow_quantities_total", help, table.overflow_quantities)
    }
}
