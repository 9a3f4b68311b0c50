//! `owners list`.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::cli::analysis::GapArgs;
use crate::cli::selector::SelectorArgs;
use crate::cli::session::{GlobalArgs, InputArgs, Session};
use crate::cli::{Exit, terminal};
use crate::model::Catalog;
use crate::model::prose::count;
use crate::ownership::{Case, Handle, Records, Standing, Verdict};
use crate::render::owners::{self, Claimed, Listing};
use crate::render::{Format, document, names};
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
    let mut snapshot = session.read(Scope::Full).await?;
    let builtin = Catalog::builtin();
    let mut cases = session
        .analyse(&mut snapshot, |view| {
            Records::read(view, &session.packs.ownership).cases(|case| args.wants(case, &builtin))
        })
        .await;

    // Files have no current namespace.
    let namespace = session.namespace().or(session.cluster().map(|_| session.default_namespace()));
    let namespace = namespace.filter(|_| !args.all_namespaces);
    let everywhere = cases.len();
    cases.retain(|case| namespace.is_none_or(|namespace| args.belongs_in(case, namespace)));
    cases.sort_by(|a, b| (&a.id.namespace, &a.id.kind, &a.id).cmp(&(&b.id.namespace, &b.id.kind, &b.id)));

    terminal::print(&match args.output {
        Format::Json | Format::Yaml => {
            let objects = cases.iter().map(Claimed::from).collect();
            document(args.output, "OwnershipList", &Listing { objects, gaps: &snapshot.coverage.gaps })?
        }
        Format::Name => names(cases.iter().map(|case| &case.id)),
        _ if cases.is_empty() => String::new(),
        format => owners::table(&cases, namespace.is_none(), format == Format::Wide, !args.no_headers),
    })?;
    if cases.is_empty() {
        let what = if args.conflicts { "conflicts" } else { "claimed objects" };
        let place = namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
        terminal::note(format!("No {what} found{place}."));
    }
    if everywhere > cases.len() && (cases.is_empty() || args.conflicts || args.owner.is_some()) {
        terminal::note(format!("-A lists {} elsewhere.", count(everywhere - cases.len(), "object")));
    }
    let namespaces: BTreeSet<_> = cases.iter().map(|case| &case.id.namespace).filter(|it| !it.is_empty()).collect();
    if args.output == Format::Name && namespaces.len() > 1 {
        terminal::note("These names do not say their namespaces: pipe them on for one -n at a time.");
    }
    let exit = args.gaps.conclude(&snapshot, false);
    Ok(if args.conflicts && !cases.is_empty() { Exit::Done } else { exit })
}

impl Args {
    fn wants(&self, case: &Case, builtin: &Catalog) -> bool {
        let controller = case.controller.as_ref();
        let is_derived = case.claims.iter().all(|claim| claim.standing == Standing::Inherited)
            && controller.is_none_or(|id| builtin.get(&id.group_kind()).is_some());
        case.verdict != Verdict::Unowned
            && case.object.as_ref().map_or(!self.selector.is_given(), |object| self.selector.matches(&object.labels))
            && (!self.conflicts || case.verdict.is_conflict())
            && self.owner.as_ref().is_none_or(|owner| owner.claims(case))
            && (self.all || !is_derived || self.owner.as_ref().is_some_and(|owner| owner.controls(case)))
    }

    /// An object without a namespace is listed with its owner.
    fn belongs_in(&self, case: &Case, namespace: &str) -> bool {
        let mut owners = case.claims.iter().flat_map(|claim| claim.owners());
        *case.id.home() == namespace
            || (case.id.namespace.is_empty() && (self.owner.is_some() || owners.any(|it| it.namespace == namespace)))
    }
}
