//! The flags and the exit status that analysing commands share.

use jiff::SignedDuration;

use super::{Exit, terminal};
use crate::model::{Origin, Snapshot};
use crate::output;
use crate::rules::Options;

#[derive(Clone, clap::Args)]
pub struct AnalysisArgs {
    /// How long a deletion may take before it counts as stuck, where only time can tell
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = duration)]
    stuck_after: SignedDuration,
}

impl AnalysisArgs {
    pub fn options(&self) -> Options {
        Options { registries: Vec::new(), stuck_after: self.stuck_after }
    }
}

/// `90s`, `2m`, `1h30m`, or `0`.
pub fn duration(text: &str) -> Result<SignedDuration, String> {
    let parsed = if text == "0" { Some(SignedDuration::ZERO) } else { text.parse::<SignedDuration>().ok() };
    parsed.filter(|duration| !duration.is_negative()).ok_or_else(|| "write a duration such as 90s, 2m or 1h".into())
}

#[derive(Clone, clap::Args)]
pub struct GapArgs {
    /// Exit 0, not 3, when nothing was found but parts of the cluster could not be read
    #[arg(long)]
    allow_gaps: bool,
}

impl GapArgs {
    /// Names the gaps on stderr, and gives the status of a command that found something or nothing.
    pub fn conclude(&self, snapshot: &Snapshot, found: bool) -> Exit {
        let gaps = &snapshot.coverage.gaps;
        output::findings::gaps(gaps).iter().for_each(terminal::note);
        if found {
            Exit::Failed
        } else if gaps.is_empty() || self.allow_gaps || snapshot.coverage.origin != Origin::Cluster {
            Exit::Done
        } else {
            Exit::Gaps
        }
    }
}
