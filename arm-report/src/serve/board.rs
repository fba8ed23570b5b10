//! Where listeners ask for figures, and the thread that follows the logs posts them.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::Figures;

#[derive(Default)]
struct State {
    /// The figures, and the moment up to which they cover all that the logs held.
    posted: Option<(Arc<Figures>, Instant)>,
    is_asked: bool,
}

/// Its lock is held only to swap a pointer, so neither side delays the other.
#[derive(Default)]
pub struct Board {
    state: Mutex<State>,
    question: Condvar,
}

impl Board {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Figures with all that the logs held at `moment`. If there are none yet, asks for them.
    pub(super) fn figures(&self, moment: Instant) -> Option<Arc<Figures>> {
        let mut state = self.state();
        if let Some((figures, _)) = state.posted.as_ref().filter(|posted| posted.1 >= moment) {
            return Some(Arc::clone(figures));
        }
        state.is_asked = true;
        self.question.notify_one();
        None
    }

    /// Waits for a question, but no longer than `rest`. True if there is one.
    pub(super) fn wait_for_question(&self, rest: Duration) -> bool {
        let waited = self.question.wait_timeout_while(self.state(), rest, |it| !it.is_asked);
        waited.unwrap_or_else(PoisonError::into_inner).0.is_asked
    }

    /// Posts figures with all that the logs held at `moment`.
    pub fn post(&self, figures: Figures, moment: Instant) {
        // A client for whom they are too old asks again.
        *self.state() = State { posted: Some((Arc::new(figures), moment)), is_asked: false };
    }
}
