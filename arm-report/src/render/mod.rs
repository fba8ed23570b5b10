//! Figures made readable, for people and for programs.

pub(crate) mod busiest;
pub(crate) mod columns;
pub(crate) mod diagnose;
pub mod diff;
pub(crate) mod histogram;
pub(crate) mod history;
pub(crate) mod list;
pub(crate) mod notes;
pub(crate) mod order;
pub(crate) mod report;
pub(crate) mod slowest;
pub(crate) mod states;
pub(crate) mod summary;
pub(crate) mod table;
pub(crate) mod text;
pub(crate) mod tree;
pub(crate) mod unfinished;
pub mod units;
pub(crate) mod why;
