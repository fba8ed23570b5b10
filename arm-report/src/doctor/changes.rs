//! The check of what `arm-report set` has changed.

use arm_log::control::{Change, Keep};

use super::{Setup, Verdict, problem, word};
use crate::control::{InForce, Target};

pub(super) fn in_force(setup: &Setup<'_>) -> Vec<Verdict> {
    // The check of the log says what is wrong with its path.
    let found = Target::find(setup.log).and_then(|target| target.in_force());
    let (in_force, ignored) = found.unwrap_or_default();
    // A later change that reaches as far ends a pause, as far as these logs go.
    let is_hidden = |at: usize| {
        let reaches =
            |it: &InForce| in_force[at].scope.starts_with(&it.scope) || setup.log == it.scope;
        let replaces = |it: &InForce| {
            it.change.keep.is_some()
                && it.change.only.is_none()
                && it.change.until_unix_ns.is_none()
        };
        in_force[at + 1..].iter().any(|it| replaces(it) && reaches(it))
    };
    let judge = |(at, it): (usize, &InForce)| match it.change {
        Change { keep: Some(Keep::Nothing), only: None, until_unix_ns: None, .. }
            if !is_hidden(at) =>
        {
            problem(
                "Recording is paused, with no end.",
                format!("sudo arm-report set {} --reset", word(&it.scope)),
            )
        }
        _ => Verdict::Note(format!("{it}.")),
    };
    let ignored = ignored.iter().map(|error| Verdict::Note(format!("Ignored: {error:#}.")));
    ignored.chain(in_force.iter().enumerate().map(judge)).collect()
}
