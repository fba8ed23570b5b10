//! Each sample is one CPU's pages, with the times and the text that the kernel printed for them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use arm_nfstrace::event::What;
use arm_nfstrace::pages::{Decoder, Item, Meaning, Merge};
use arm_nfstrace::probes::{Returns, TRACEPOINTS};
use arm_nfstrace::text::{self, Survey};
use flate2::read::GzDecoder;

use crate::layout;

const SAMPLES: [(&str, &str); 3] = [("6.1", "v42"), ("6.1", "stall"), ("6.12", "v3")];

fn sample(name: &str) -> Vec<u8> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/pages/samples/{name}.gz"));
    let mut bytes = Vec::new();
    GzDecoder::new(File::open(path).unwrap()).read_to_end(&mut bytes).unwrap();
    bytes
}

fn formats(kernel: &str) -> Vec<String> {
    let text = String::from_utf8(sample(&format!("{kernel}-formats.txt"))).unwrap();
    format!("\n{text}").split("\nname: ").skip(1).map(|rest| format!("name: {rest}")).collect()
}

fn visit(name: &str, mut visit: impl FnMut(u64, Item<'_>)) {
    let pages = sample(&format!("{name}.pages"));
    let drained = Merge::new(layout(), [&pages[..]]).drain(u64::MAX, |_, time_ns, item| {
        visit(time_ns, item);
        Ok(())
    });
    drained.unwrap();
}

#[test]
fn every_record_has_the_kernels_nanoseconds() {
    for (kernel, run) in SAMPLES {
        let mut times = String::new();
        visit(&format!("{kernel}-{run}"), |time_ns, _| times += &format!("{time_ns}\n"));
        assert_eq!(times.as_bytes(), sample(&format!("{kernel}-{run}.times")), "{kernel} {run}");
    }
}

/// Leaves out the results that nothing reads.
fn describe(thread: u32, in_interrupt: bool, what: What<'_>) -> String {
    let what = match what {
        What::Exit { probe, .. } if probe.returns == Returns::Nothing => {
            What::Exit { probe, value: None }
        }
        what => what,
    };
    format!("{thread} {in_interrupt} {what:?}")
}

#[test]
fn every_record_means_what_the_kernel_printed() {
    for (kernel, run) in SAMPLES {
        let mut decoder = Decoder::default();
        // The samples also have events that a recording leaves off.
        formats(kernel).iter().for_each(|format| drop(decoder.learn(format)));
        let mut decoded = Vec::new();
        visit(&format!("{kernel}-{run}"), |_, item| {
            let Item::Record(record) = item else { panic!("{item:?}") };
            assert_eq!(decoder.decode(record).is_some(), decoder.knows(record));
            if let Some(event) = decoder.decode(record)
                && let Meaning::Nfs(what) = event.meaning
            {
                decoded.push(describe(event.thread, event.in_interrupt, what));
            }
        });

        let trace = sample(&format!("{kernel}-{run}.txt"));
        let (survey, mut printed) = (Survey::of(&trace[..], io::sink()).unwrap(), Vec::new());
        let read = text::read(
            &trace[..],
            &survey,
            |event| {
                printed.push(describe(event.thread, event.in_interrupt, event.what));
                Ok(())
            },
            |line, fault| panic!("line {line}: {fault}"),
        );
        read.unwrap();
        decoded.iter().zip(&printed).for_each(|(decoded, printed)| assert_eq!(decoded, printed));
        assert_eq!(decoded.len(), printed.len());
        assert!(decoded.len() > 20);
    }
}

#[test]
fn both_kernels_have_every_field_that_is_read() {
    for formats in ["6.1", "6.12"].map(formats) {
        for point in TRACEPOINTS {
            let heading = format!("name: {}\n", point.name);
            let format = formats.iter().find(|format| format.starts_with(&heading)).unwrap();
            Decoder::default().learn(format).unwrap();
        }
    }
}

#[test]
fn a_format_without_a_needed_field_is_refused_by_name() {
    let format = formats("6.1").into_iter().find(|it| it.starts_with("name: svc_process\n"));
    let refusal = Decoder::default().learn(&format.unwrap().replace(" xid;", " id;")).unwrap_err();
    assert_eq!(refusal.to_string(), "its format has no field xid");
}

#[test]
fn an_overwritten_buffer_begins_with_a_gap() {
    let mut gaps = Vec::new();
    visit("6.1-overwritten", |_, item| gaps.push(matches!(item, Item::Gap { .. })));
    assert!(gaps.len() > 500 && gaps[0] && !gaps[1..].contains(&true));
}
