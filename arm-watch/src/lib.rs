//! Looks from outside at the threads whose transactions are late, and logs what they are doing.
//!
//! This library serves the `arm-watch` command. Its API is internal and may change in any release.
//! What is `pub` is what the command and the fuzz target call.

mod budget;
pub mod command;
mod host;
pub mod kernel;
mod late;
mod look;
mod machine;
mod queue;
mod say;
mod scribe;
mod stack;
mod timeline;
mod watcher;
