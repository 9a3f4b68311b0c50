//! `owners show`.

use anyhow::{Result, bail};

use super::pick;
use crate::cli::analysis::GapArgs;
use crate::cli::session::{GlobalArgs, InputArgs, Session};
use crate::cli::{Exit, target, terminal};
use crate::model::Truth;
use crate::render::{Format, findings, owners, printable};
use crate::report::owners::Ownership;
use crate::source::Scope;

/// Show everyone who claims an object, and on what evidence
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard owners show deploy/web -n shop
  kubectl extguard owners show crd/widgets.example.com -o json")]
pub struct Args {
    /// The object; on a terminal, leave it out to choose one
    #[arg(value_name = "TYPE/NAME", num_args = 0..=2)]
    object: Vec<String>,
    /// The output format
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    gaps: GapArgs,
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.input).await?;
    let mut picked = None;
    if args.object.is_empty() {
        let Some(id) = pick::claimed_object(&session).await? else { return Ok(Exit::Failed) };
        picked = Some(id);
    }
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let id = match picked {
        Some(id) => id,
        None => match target::objects(&args.object, &snapshot.catalog, session.default_namespace())?.as_slice() {
            [only] => only.clone(),
            _ => bail!("name one object; `kubectl extguard owners list` shows many"),
        },
    };
    let report = session.analyse(&mut snapshot, |view| Ownership::of(view, &session.packs, &id)).await;
    let claims = &report.claimed.claims;
    if report.exists != Truth::True {
        let listers: Vec<String> = claims.iter().map(|claim| format!("; {} lists it", claim.owner)).collect();
        if report.exists == Truth::False {
            bail!("{id} does not exist{}", listers.concat());
        } else if listers.is_empty() {
            findings::gaps(&snapshot.coverage.gaps).iter().for_each(terminal::note);
            bail!("{id} {}", if session.cluster().is_some() { "could not be read" } else { "is not in these files" });
        }
        terminal::note(format!("{id} itself was not seen, so its marks are unknown."));
    }
    terminal::print_as(
        args.output,
        &match args.output {
            Format::Json | Format::Yaml => session.document(args.output, "Ownership", &report)?,
            Format::Name => claims.iter().map(|claim| printable(claim.owner.handle()) + "\n").collect(),
            Format::Table | Format::Wide => owners::describe(&report.claimed),
        },
    )?;
    Ok(args.gaps.conclude(&snapshot, false))
}
