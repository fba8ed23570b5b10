//! Plants faults, and scores the first finding of `arm-report diagnose`. See `make scoreboard`.

mod board;
mod service;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;
use std::{env, fs, thread};

use board::{SCENARIOS, Verdict};

const USAGE: &str = "usage: scoreboard [--repeats 5] [--seed 1] [--filter TEXT] [--folder PATH] \
                     [--rescore ARM_REPORT]";

/// How many runs that mostly sleep go side by side.
const LANES: usize = 2;

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).filter(|word| word != "--bench").collect();
    let (mut repeats, mut seed, mut filter, mut rescore) = (5, 1, "", None);
    let mut folder = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("scoreboard");
    for pair in arguments.chunks(2) {
        let value = pair.get(1).expect(USAGE);
        match &*pair[0] {
            "--repeats" => repeats = value.parse().expect(USAGE),
            "--seed" => seed = value.parse().expect(USAGE),
            "--filter" => filter = value,
            "--folder" => folder = value.into(),
            "--rescore" => rescore = Some(PathBuf::from(value)),
            kind if env::var_os(board::SERVE).is_some() => {
                service::serve(kind, value.parse().unwrap());
                return ExitCode::SUCCESS;
            }
            _ => panic!("{USAGE}"),
        }
    }
    let is_good = match rescore {
        Some(report) => print_scores(&report, saved(&folder, filter)),
        None => {
            print_scores(&arm_tests::release("arm-report"), record(&folder, filter, repeats, seed))
        }
    };
    ExitCode::from(u8::from(!is_good))
}

fn saved(folder: &Path, filter: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).expect("no runs are saved").map(Result::unwrap);
    let chosen = entries.filter(|entry| entry.file_name().to_string_lossy().contains(filter));
    chosen.map(|entry| entry.path()).collect()
}

fn record(folder: &Path, filter: &str, repeats: u64, seed: u64) -> Vec<PathBuf> {
    let recorded = Mutex::new(Vec::new());
    for (sleeps, lanes) in [(true, LANES), (false, 1)] {
        let chosen = SCENARIOS.iter().filter(|it| it.name.contains(filter));
        let chosen = chosen.filter(|it| it.mostly_sleeps() == sleeps);
        let queue = Mutex::new(chosen.flat_map(|it| (1..=repeats).map(move |repeat| (it, repeat))));
        let next = || queue.lock().unwrap().next();
        let lane = || {
            while let Some((scenario, repeat)) = next() {
                let began = std::time::Instant::now();
                let run = board::record(scenario, seed, repeat, folder);
                eprintln!("recorded {}-{repeat} in {:.1?}", scenario.name, began.elapsed());
                recorded.lock().unwrap().push(run);
            }
        };
        thread::scope(|scope| (0..lanes).for_each(|_| drop(scope.spawn(lane))));
    }
    recorded.into_inner().unwrap()
}

/// Gives whether the goals are met.
fn print_scores(report: &Path, mut runs: Vec<PathBuf>) -> bool {
    assert!(!runs.is_empty(), "no run matches");
    runs.sort();
    let mut rows = BTreeMap::<_, [usize; 3]>::new();
    let (mut faults, mut healthy) = ([0; 3], [0; 3]);
    for run in runs {
        let score = board::score(report, &run);
        if score.verdict != Verdict::Right {
            println!("{score}\n");
        }
        let total = if score.is_healthy { &mut healthy } else { &mut faults };
        total[score.verdict as usize] += 1;
        rows.entry((score.is_healthy, score.scenario)).or_default()[score.verdict as usize] += 1;
    }
    println!("{:28} right  wrong  silent", "scenario");
    for ((_, name), [right, wrong, silent]) in rows {
        println!("{name:28} {right:5}  {wrong:5}  {silent:6}");
    }
    println!();
    let goal = |what, counts: [usize; 3], verdict: Verdict, goal, holds: fn(f64) -> bool| {
        let (count, of) = (counts[verdict as usize], counts.iter().sum::<usize>());
        let percent = 100.0 * count as f64 / of.max(1) as f64;
        println!("{what}: {count} of {of}, {percent:.1}%. The goal is {goal}.");
        of == 0 || holds(percent)
    };
    goal("Right", faults, Verdict::Right, "90% or more", |it| it >= 90.0)
        & goal("Wrong", faults, Verdict::Wrong, "under 3%", |it| it < 3.0)
        & goal("Healthy runs with a finding", healthy, Verdict::Wrong, "under 5%", |it| it < 5.0)
}
