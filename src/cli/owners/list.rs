//! `owners list`.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::cli::analysis::GapArgs;
use crate::cli::selector::SelectorArgs;
use crate::cli::session::{GlobalArgs, InputArgs, Session};
use crate::cli::{Exit, terminal};
use crate::model::prose::count;
use crate::ownership::Handle;
use crate::render::{Format, names, owners};
use crate::report::owners::{Listing, Selection};
use crate::source::Scope;

/// List the objects that someone claims
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard owners list -n shop                 Who owns what in one namespace
  kubectl extguard owners list -A --conflicts          Objects with more than one owner
  kubectl extguard owners list -A --owner helm/web     All that a release claims")]
pub struct Args {
    /// List every namespace, and the objects that are in none
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Only what this owner claims: NAME, KIND/NAME or KIND/NAMESPACE/NAME
    #[arg(long, value_name = "KIND/NAME")]
    owner: Option<Handle>,
    #[command(flatten)]
    selector: SelectorArgs,
    /// Only objects that owners are in conflict over
    #[arg(long)]
    conflicts: bool,
    /// Also what Kubernetes makes for other objects, such as pods
    #[arg(long)]
    all: bool,
    /// The output format; wide adds the kinds of evidence
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
    /// Leave out the table's first line
    #[arg(long)]
    no_headers: bool,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    gaps: GapArgs,
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.input).await?;
    let selection = Selection {
        namespace: namespace(&args, &session).map(str::to_owned),
        owner: args.owner.clone(),
        labels: args.selector.get(),
        only_conflicts: args.conflicts,
        with_derived: args.all,
    };
    let mut snapshot = session.read(Scope::Full).await?;
    let listing = session.analyse(&mut snapshot, |view| Listing::of(view, &session.packs, &selection)).await;

    terminal::print_as(
        args.output,
        &match args.output {
            Format::Json | Format::Yaml => session.document(args.output, "OwnershipList", &listing)?,
            Format::Name => names(listing.objects.iter().map(|each| &each.object)),
            _ if listing.objects.is_empty() => String::new(),
            format => terminal::table(&owners::listing_table(&listing, format.detail()), !args.no_headers),
        },
    )?;
    give_hints(&args, &listing);
    let exit = args.gaps.conclude(&snapshot, false);
    Ok(if args.conflicts && !listing.objects.is_empty() { Exit::Done } else { exit })
}

fn namespace<'a>(args: &Args, session: &'a Session) -> Option<&'a str> {
    if args.all_namespaces {
        None
    } else if session.cluster().is_some() {
        Some(session.default_namespace())
    } else {
        // Files have no current namespace.
        session.namespace()
    }
}

fn give_hints(args: &Args, listing: &Listing) {
    let is_empty = listing.objects.is_empty();
    if is_empty {
        let what = if args.conflicts { "conflicts" } else { "claimed objects" };
        let place = listing.namespace.as_ref().map(|name| format!(" in namespace {name}")).unwrap_or_default();
        terminal::note(format!("No {what} found{place}."));
    }
    if listing.elsewhere > 0 && (is_empty || args.conflicts || args.owner.is_some()) {
        terminal::note(format!("-A lists {} elsewhere.", count(listing.elsewhere, "object")));
    }
    let namespaces = listing.objects.iter().map(|each| &each.object.namespace).filter(|name| !name.is_empty());
    if args.output == Format::Name && BTreeSet::from_iter(namespaces).len() > 1 {
        terminal::note("These names do not say their namespaces: pipe them on for one -n at a time.");
    }
}
