//! What one start and stop cost, beside other tracers. `docs/performance.md` has the method.
//!
//! Every contender runs in the timing loop of `contenders/drive.c`. Two threads have a core each,
//! and begin each burst together. Single pairs are timed in every fifth burst, which counts for no
//! other time. A round counts only if every transaction is found afterwards. For the rate without
//! loss, one thread records flat out for ten seconds; if it loses any, five more tries at set rates
//! search for the limit.
//!
//! Ours has the default settings but for the one named, and `fprintf` writes the same two lines to
//! a buffered file. LTTng-UST has two tracepoints of two integers, with a string and a third
//! integer for the attributes, no context, and 8 sub-buffers of 2 MB for each core. fastrace has
//! one root span for each burst, and reports every 10 ms. `tracing` writes one line when a span
//! closes. The OpenTelemetry SDK has its batch processor, with a queue of 32,768 spans.
//! `rust/Cargo.lock` has the Rust contenders' versions.

mod entrant;
mod programs;
mod targets;

use std::collections::BTreeMap;

use arm_tests::Link;

use crate::contest::{spread, take_turns};
use entrant::{BYTES, CPU_NS, MEAN_NS, MEDIAN_NS, P999_NS};
use entrant::{Entrant, Evidence, PAIRS, STEADY_SECONDS, STOP_LINES};

/// Many and short, since a neighbour on the host slows some whole rounds by a third.
const ROUNDS: usize = 21;
const RATE_TRIES: usize = 6;

// The contenders that a target names.
const FLOOR: &str = "Two bare `rdtsc`";
const SHARED: &str = "`libarm.so`";
const TWO_THREADS: &str = "`libarm.so`, two threads";
const OFF: &str = "`libarm.so`, `ARM_LOG=off`";
const RUST: &str = "Rust";
const FPRINTF: &str = "`clock_gettime` and `fprintf`";
const LTTNG: &str = "LTTng-UST";
const LOCAL_SPAN: &str = "fastrace `LocalSpan`, no I/O";
const SPAN: &str = "fastrace `Span`, no I/O";
const TRACING: &str = "`tracing`, non-blocking file";
const OPENTELEMETRY: &str = "OpenTelemetry SDK, no I/O";
const CALLS: &str = "`libarm.so`, a call for each";
const THINNED_CALLS: &str = "The same, with `ARM_SLOW=10ms`";
const KEYS: &str = "`libarm.so`, registered keys";
const RUST_KEYS: &str = "Rust, keys";

/// Each contender's median of each measure.
type Costs = BTreeMap<&'static str, [f64; 5]>;

pub fn compare() {
    let counter = programs::c("pair_counter", Link::None, &[]);
    let shared = programs::c("pair_libarm", Link::Shared, &[]);
    let uninlined = programs::c("pair_libarm", Link::Shared, &["-DARM_NO_INLINE"]);
    let archive = programs::c("pair_libarm", Link::Static, &[]);
    let fprintf = programs::c("pair_fprintf", Link::None, &[]);
    let lttng = programs::c("pair_lttng", Link::None, &["-llttng-ust", "-llttng-ust-common"]);
    let rust = programs::rust();

    let new = |name, program, evidence| Entrant {
        name,
        program,
        variant: None,
        setting: None,
        threads: 1,
        evidence,
    };
    let in_rust =
        |name, tracer, evidence| Entrant { variant: Some(tracer), ..new(name, &rust, evidence) };
    let floor = new(FLOOR, &counter, Evidence::Nothing);
    let shared = new(SHARED, &shared, Evidence::Report);
    let ours_in_rust = in_rust(RUST, "arm", Evidence::Report);
    let (fprintf, lttng) =
        (new(FPRINTF, &fprintf, STOP_LINES), new(LTTNG, &lttng, Evidence::Lttng));
    let (thinned, off) = (Some(("ARM_SLOW", "10ms")), Some(("ARM_LOG", "off")));
    let switched_off = Entrant { name: OFF, setting: off, evidence: Evidence::Nothing, ..shared };

    let bare = [
        floor,
        Entrant { name: "Two bare `rdtsc`, two threads", threads: 2, ..floor },
        shared,
        new("`libarm.a`", &archive, Evidence::Report),
        Entrant { name: TWO_THREADS, threads: 2, ..shared },
        Entrant { name: "`libarm.so`, `ARM_SLOW=10ms`", setting: thinned, ..shared },
        switched_off,
        Entrant { name: "The same, with `ARM_NO_INLINE`", program: &uninlined, ..switched_off },
        ours_in_rust,
        Entrant { name: "Rust, two threads", threads: 2, ..ours_in_rust },
        Entrant { setting: off, ..in_rust("Rust, `ARM_LOG=off`", "arm", Evidence::Nothing) },
        fprintf,
        lttng,
        in_rust(LOCAL_SPAN, "fastrace-local", Evidence::Memory),
        in_rust(SPAN, "fastrace-span", Evidence::Memory),
        in_rust(TRACING, "tracing", Evidence::Text("tracing.log", " work: close ")),
        in_rust(OPENTELEMETRY, "opentelemetry", Evidence::Memory),
    ];
    let variant = Some("attributes");
    let calls = Entrant { name: CALLS, variant, evidence: Evidence::Labelled, ..shared };
    let keys = Entrant { name: KEYS, variant: Some("keys"), ..calls };
    let labelled = [
        calls,
        Entrant { name: THINNED_CALLS, setting: thinned, ..calls },
        Entrant {
            name: "The same, from 500 clients in turn",
            variant: Some("clients"),
            setting: thinned,
            ..calls
        },
        keys,
        Entrant { name: "Registered keys, `ARM_SLOW=10ms`", setting: thinned, ..keys },
        in_rust("Rust, the start's builder", "arm-attributes", Evidence::Labelled),
        in_rust(RUST_KEYS, "arm-keys", Evidence::Labelled),
        Entrant { variant, ..fprintf },
        Entrant { variant, ..lttng },
        in_rust(LOCAL_SPAN, "fastrace-local-attributes", Evidence::Memory),
        in_rust(SPAN, "fastrace-span-attributes", Evidence::Memory),
        in_rust(TRACING, "tracing-attributes", Evidence::Text("tracing.log", "=4096}: close ")),
        in_rust(OPENTELEMETRY, "opentelemetry-attributes", Evidence::Memory),
    ];

    println!("One start and stop, in ns: the median of {ROUNDS} rounds of {PAIRS}, and the range");
    let results = take_turns(ROUNDS, &[&bare[..], &labelled].concat(), Entrant::bursts);
    let [_, floor_ns, _] = spread(results[0].iter().map(|round| round[MEDIAN_NS]));
    let (bare_results, labelled_results) = results.split_at(bare.len());
    let bare = tabulate(&bare, bare_results, floor_ns);
    println!("The same with a label and a quantity");
    let labelled = tabulate(&labelled, labelled_results, floor_ns);

    println!("The highest rate without loss for {STEADY_SECONDS} seconds, on one thread\n");
    println!("| | Million pairs a second | Lost some at |\n|---|---|---|");
    let ours = Entrant { evidence: STOP_LINES, ..shared };
    let setting = Some(("ARM_BUFFER", "256M"));
    let roomy = Entrant { name: "`libarm.so`, `ARM_BUFFER=256M`", setting, ..ours };
    let [our_rate, _, fprintf_rate, _] = [ours, roomy, fprintf, lttng].map(highest_rate);
    println!();
    targets::judge(&bare, &labelled, our_rate / fprintf_rate);
}

fn tabulate(entrants: &[Entrant<'_>], results: &[Vec<[f64; 5]>], floor_ns: f64) -> Costs {
    println!("\n| | Caller | Against `rdtsc` | Caller, mean | p99.9 | Total CPU | Bytes |");
    println!("|---|---|---|---|---|---|---|");
    let mut costs = Costs::new();
    for (Entrant { name, .. }, rounds) in entrants.iter().zip(results) {
        let spreads = std::array::from_fn(|at| spread(rounds.iter().map(|round| round[at])));
        let medians = spreads.map(|[_, median, _]| median);
        let [caller, cpu] = [MEDIAN_NS, CPU_NS].map(|at| {
            let [least, median, most] = spreads[at].map(rounded);
            format!("{median} ({least}–{most})")
        });
        let [mean, p999] = [MEAN_NS, P999_NS].map(|at| rounded(medians[at]));
        let bytes = if medians[BYTES] > 0.0 { rounded(medians[BYTES]) } else { String::new() };
        let ratio = medians[MEDIAN_NS] / floor_ns;
        println!("| {name} | {caller} | {ratio:.2} | {mean} | {p999} | {cpu} | {bytes} |");
        costs.insert(name, medians);
    }
    println!();
    costs
}

fn rounded(figure: f64) -> String {
    let decimals = match figure {
        ..1.0 => 3,
        ..100.0 => 1,
        _ => 0,
    };
    format!("{figure:.decimals$}")
}

/// Goes flat out and, if that loses some, searches. Gives 0 if every try loses.
fn highest_rate(entrant: Entrant<'_>) -> f64 {
    let (mut rate, mut lossless, mut lowest_lossy) = (None, 0.0, f64::INFINITY);
    for _ in 0..RATE_TRIES {
        let rates = entrant.steady(rate);
        if rates.recorded < rates.offered {
            lowest_lossy = rates.offered.min(lowest_lossy);
        } else {
            lossless = rates.recorded.max(lossless);
        }
        rate = Some(match (lossless > 0.0, lowest_lossy.is_finite()) {
            (true, false) => break,
            (true, true) => f64::midpoint(lossless, lowest_lossy.min(lossless * 1.3)),
            (false, _) => rates.recorded * 0.85,
        });
    }
    let lossy = lowest_lossy.is_finite().then(|| format!("{:.2}", lowest_lossy / 1e6));
    println!("| {} | {:.2} | {} |", entrant.name, lossless / 1e6, lossy.unwrap_or_default());
    lossless
}
