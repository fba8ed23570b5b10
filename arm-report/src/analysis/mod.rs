//! The views' figures. Nothing here prints.

pub mod baseline;
pub mod budget;
pub(crate) mod busiest;
pub(crate) mod capture;
pub mod diagnose;
pub mod diff;
pub mod explained;
pub mod groups;
pub(crate) mod history;
pub mod knowledge;
mod likelihood;
mod mark;
mod positions;
pub mod profile;
mod quantile;
pub(crate) mod recent;
pub(crate) mod slices;
pub(crate) mod slowest;
pub mod split;
pub mod stat;
pub mod states;
pub mod summary;
pub mod tree;
pub(crate) mod unfinished;
pub(crate) mod why;
