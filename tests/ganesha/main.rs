//! `libarm_preload.so` in a real ganesha.nfsd, which runs in namespaces of its own.

mod client;
mod copies;
mod exporter;
mod hosts;
mod loading;
mod server;
mod waits;
mod wire;
