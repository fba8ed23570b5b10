//! What to keep: the flags that `import` and `record` share.

use arm_log::thin::Thresholds;
use clap::Args;

use crate::pairing::Selection;
use crate::probes::{Layer, Side};

#[derive(Debug, Args)]
#[command(next_help_heading = "What to keep")]
pub(super) struct Choices {
    /// Only these layers
    #[arg(long, value_name = "LAYER,…", value_delimiter = ',', ignore_case = true)]
    pub(super) layers: Vec<Layer>,
    /// Only the client's side, or only the server's
    #[arg(long, ignore_case = true)]
    pub(super) side: Option<Side>,
    /// On the client, only the work of these processes or threads
    #[arg(long = "pid", value_name = "PID,…", value_delimiter = ',')]
    pub(super) pids: Vec<u32>,
    /// On the client, only the work of processes with these names
    #[arg(long = "command", value_name = "NAME,…", value_delimiter = ',')]
    pub(super) commands: Vec<String>,
    /// Keep whole trees only where something is this slow or fails, and totals of the rest:
    /// 10ms, or 'nfs.v3.read=5ms,*=50ms'
    #[arg(long, value_name = "THRESHOLDS")]
    pub(super) slow: Option<Thresholds>,
}

impl Choices {
    pub(super) fn selection(&self) -> Selection {
        Selection {
            layers: self.layers.clone(),
            side: self.side,
            pids: self.pids.clone(),
            commands: self.commands.iter().map(|name| name.clone().into_bytes()).collect(),
        }
    }
}
