//! Runs contenders in turn, so that a drift in the machine's speed falls on all alike.

/// One entrant. `run` does one round, checks the result, and returns a figure for each measure.
pub struct Contender<'a, const N: usize> {
    pub name: &'static str,
    pub run: &'a dyn Fn() -> [f64; N],
}

/// Prints each measure's median and range, its ratio to the first contender's median, and the median
/// of the ratios within each round, which drift disturbs less.
pub fn hold<const N: usize>(
    title: &str,
    measures: [&str; N],
    rounds: usize,
    contenders: &[Contender<'_, N>],
) {
    println!("{title} ({rounds} rounds)");
    let results = take_turns(rounds, contenders, |contender| (contender.run)());

    for (index, measure) in measures.iter().enumerate() {
        let [median, least, most, ratio, by_round] =
            ["median", "least", "most", "ratio", "by round"];
        println!("\n  {measure:<36} {median:>9} {least:>9} {most:>9} {ratio:>8} {by_round:>8}");
        let [_, baseline, _] = spread(results[0].iter().map(|round| round[index]));
        for (Contender { name, .. }, rounds) in contenders.iter().zip(&results) {
            let [least, median, most] = spread(rounds.iter().map(|round| round[index]));
            let ratios =
                rounds.iter().zip(&results[0]).map(|(own, first)| own[index] / first[index]);
            let (ratio, [_, by_round, _]) = (median / baseline, spread(ratios));
            println!(
                "    {name:<34} {median:>9.2} {least:>9.2} {most:>9.2} {ratio:>7.3}x {by_round:>7.3}x"
            );
        }
    }
    println!();
}

/// Each contender's results, round by round. Each round begins with another contender.
pub fn take_turns<C, R: Clone>(
    rounds: usize,
    contenders: &[C],
    run: impl Fn(&C) -> R,
) -> Vec<Vec<R>> {
    let mut results = vec![Vec::new(); contenders.len()];
    for round in 0..rounds {
        for turn in 0..contenders.len() {
            let index = (round + turn) % contenders.len();
            results[index].push(run(&contenders[index]));
        }
    }
    results
}

/// The least, the median and the most.
pub fn spread(figures: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut figures: Vec<f64> = figures.collect();
    figures.sort_by(f64::total_cmp);
    [0, figures.len() / 2, figures.len() - 1].map(|at| figures[at])
}
