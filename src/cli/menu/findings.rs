//! The menu's findings: read one, and choose among its fixes.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{CommandLine, Menu};
use crate::cli::prompt::Picker;
use crate::cli::terminal;
use crate::engine;
use crate::model::{Snapshot, View};
use crate::render::{self, Detail};
use crate::report::check::{self, Check, Selection};
use crate::rules::{Context, Finding, Options};
use crate::source::Scope;

/// For how long a look at the cluster serves the list, if nothing is done meanwhile.
const RECENT: Duration = Duration::from_secs(20);

/// One look at the whole cluster. Fixes are tried only for the finding that is picked.
pub struct Findings {
    snapshot: Snapshot,
    check: Check,
    taken: Instant,
}

impl Findings {
    pub async fn read(menu: &Menu) -> Result<Findings> {
        let session = menu.session().await?;
        let scope = check::Scope { namespace: session.namespace().map(str::to_owned), labels: None };
        let (selection, options) = (Selection { scope, ..Selection::default() }, Options::default());
        let mut snapshot = session.read(Scope::Full).await?;
        let analysis = |view: &View| Check::without_fixes(&Context::new(view, &session.packs, &options), &selection);
        let check = session.analyse(&mut snapshot, analysis).await;
        Ok(Findings { snapshot, check, taken: Instant::now() })
    }

    pub fn show_summary(&self) {
        render::check::notes(&self.check).iter().for_each(terminal::note);
        terminal::note(render::check::summary(&self.check));
        render::findings::gaps(&self.check.gaps).iter().for_each(terminal::note);
    }

    async fn with_fixes(&mut self, menu: &Menu, finding: Finding) -> Result<Finding> {
        let (session, options) = (menu.session().await?, Options::default());
        let is_it = |each: &Finding| each.fingerprint == finding.fingerprint;
        let trial = |view: &View| engine::check_where(&Context::new(view, &session.packs, &options), 1, is_it);
        let tried = session.analyse(&mut self.snapshot, trial).await.into_iter().find(is_it);
        Ok(tried.unwrap_or(finding))
    }
}

/// `latest` is left with the last look, for the count above the menu.
pub async fn browse(menu: &Menu, latest: &mut Option<Findings>) -> Result<()> {
    let mut last_id = String::new();
    loop {
        let findings = match latest {
            Some(findings) if findings.taken.elapsed() < RECENT => findings,
            _ => latest.insert(Findings::read(menu).await?),
        };
        let mut list = menu.list("Finding", &["ID", "SEVERITY", "RULE", "MESSAGE"]);
        for each in &findings.check.findings {
            list.row(each, [&each.id, each.severity.name(), each.rule, &each.message]);
        }
        if list.is_empty() {
            terminal::note("There is no finding to choose.");
            return Ok(());
        }
        list.start_at(|each| each.id == last_id);
        let Some(finding) = list.one()?.cloned() else { return Ok(()) };
        let finding = findings.with_fixes(menu, finding).await?;
        terminal::show(&render::findings::explanation(&finding, Detail::Brief));
        if let Some(command) = actions(&finding).one()? {
            menu.act(&command).await;
            *latest = None;
        }
        last_id = finding.id;
    }
}

fn actions(finding: &Finding) -> Picker<CommandLine> {
    let mut actions = Picker::new("Action");
    for (fix, number) in finding.fixes.iter().zip(1..) {
        let command = CommandLine::new(["fix", &finding.id]).flag("--option", &format!("{number}"));
        actions.row(command, [format!("fix {number}"), render::findings::option(fix)]);
    }
    if finding.fixes.is_empty() {
        terminal::note("extguard has no fix to offer.");
    }
    actions.row(CommandLine::new(["why", &finding.id]), ["why", "What its object waits for, down to the root"]);
    actions.row(CommandLine::new(["explain", finding.rule]), ["explain", "What this rule finds, and what to do"]);
    actions
}
