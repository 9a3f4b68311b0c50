//! `snapshot`: saves what the rules need to know of a cluster, without its secrets.

use std::fs::OpenOptions;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::analysis::AnalysisArgs;
use super::session::{GlobalArgs, InputArgs, Session};
use super::{Exit, terminal};
use crate::model::prose::count;
use crate::rules::Context;
use crate::source::{Scope, wire};
use crate::waits::{deletion, disruption};
use crate::{admission, engine, render};

/// Save the cluster to a file that -f reads back, without Secret data or environment values
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard snapshot cluster.json        Save the current context
  kubectl extguard snapshot | gzip > c.json.gz  Save it compressed
  kubectl extguard check -f cluster.json        Check it later, or elsewhere")]
pub struct Args {
    /// Where to write, readable by you alone; stdout by default
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    /// A snapshot is always JSON
    #[arg(short, long = "output", value_name = "FORMAT", value_parser = ["json"])]
    output: Option<String>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.input).await?;
    let options = args.analysis.options();
    let mut snapshot = session.read(Scope::Full).await?;
    // The analyses run for their needs alone: a file cannot be asked for more.
    let extra = session
        .analyse(&mut snapshot, |view| {
            let context = Context::new(view, &session.packs, &options);
            engine::check(&context);
            context.cold_start();
            deletion::ask_for_bodies(view, &session.packs);
            disruption::ask_for_bodies(view);
            let read = admission::fields_read(view);
            wire::Extra { paths: read.paths, annotations: read.literals }
        })
        .await;

    let write = |out: &mut dyn Write| {
        let mut out = render::EscapedJson(BufWriter::new(out));
        wire::write(&snapshot, &session.source.intake, &extra, &mut out).and_then(|()| out.flush())
    };
    match args.file.filter(|file| file.as_os_str() != "-") {
        Some(file) => {
            save(&file, write).with_context(|| format!("cannot write {}", file.display()))?;
            terminal::note(format!("Saved {} to {}", count(snapshot.objects().count(), "object"), file.display()));
        }
        None => match write(&mut io::stdout().lock()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
            written => written.context("writing the output")?,
        },
    }
    render::findings::gaps(&snapshot.coverage.gaps).iter().for_each(terminal::note);
    Ok(Exit::Done)
}

/// Replaces the file in one step, so that a failure leaves an earlier snapshot as it was.
fn save(file: &Path, write: impl Fn(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // A device or a pipe is written to, and a link is followed: neither may be replaced.
    if file.metadata().is_ok_and(|existing| !existing.is_file()) {
        return write(&mut OpenOptions::new().write(true).open(file)?);
    }
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // It is created with mode 0600, and removed if it is dropped.
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    write(&mut draft)?;
    draft.as_file().sync_all()?;
    draft.persist(&file)?;
    Ok(())
}
