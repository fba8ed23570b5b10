//! The check of what `arm-report set` has changed.

use arm_log::control::{Change, Keep};

use super::{Setup, Verdict, problem, word};
use crate::control::{InForce, Target};

pub(super) fn in_force(setup: &Setup<'_>) -> Vec<Verdict> {
    // The check of the log says what is wrong with its path.
    let found = Target::find(setup.log).and_then(|target| target.in_force());
    let (in_force, ignored) = found.unwrap_or_default();
    let judge = |it: InForce| match it.change {
        Change { keep: Some(Keep::Nothing), only: None, until_unix_ns: None, .. } => problem(
            "Recording is paused, with no end.",
            format!("sudo arm-report set {} --reset", word(&it.scope)),
        ),
        _ => Verdict::Note(format!("{it}.")),
    };
    let ignored = ignored.iter().map(|error| Verdict::Note(format!("Ignored: {error:#}.")));
    ignored.chain(in_force.into_iter().map(judge)).collect()
}
