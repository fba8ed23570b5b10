//! Figures made readable, for people and for programs.

pub mod columns;
pub mod diff;
pub mod history;
pub mod list;
pub mod notes;
pub mod report;
pub mod slowest;
pub mod summary;
pub mod table;
pub mod text;
pub mod tree;
pub mod unfinished;
pub mod units;
pub mod why;
