//! The menu's webhooks: read about one, and go on to its findings.

use anyhow::Result;

use super::{CommandLine, Menu};
use crate::cli::prompt::Picker;
use crate::cli::terminal;
use crate::model::{LabelSelector, View};
use crate::render::{self, Detail};
use crate::report::webhooks::{WebhookList, WebhookSummary};
use crate::rules::{Context, Options};
use crate::source::Scope;

pub async fn browse(menu: &Menu) -> Result<()> {
    let mut last_name = String::new();
    loop {
        let webhooks = read(menu).await?;
        if webhooks.is_empty() {
            terminal::note("No webhooks found.");
            return Ok(());
        }
        // Reading every object can take long, so the list is read again only after an action.
        loop {
            let mut list = menu.list("Webhook", &["NAME", "POLICY", "READY", "FINDINGS"]);
            for each in &webhooks {
                let ready = each.backend.as_ref().and_then(|backend| backend.ready_replicas);
                let ready = ready.map_or("<unknown>".to_owned(), |replicas| replicas.to_string());
                let policy = format!("{:?}", each.failure_policy);
                list.row(each, [each.name.as_str(), &policy, &ready, &render::findings::tally(&each.findings)]);
            }
            list.start_at(|each| each.name.as_str() == last_name);
            let Some(webhook) = list.one()? else { return Ok(()) };
            last_name = webhook.name.to_string();
            terminal::show(&render::webhooks::fields(webhook, Detail::Brief));
            if let Some(command) = actions(webhook).one()? {
                menu.act(&command).await;
                break;
            }
        }
    }
}

async fn read(menu: &Menu) -> Result<Vec<WebhookSummary>> {
    let session = menu.session().await?;
    let (options, all) = (Options::default(), LabelSelector::default());
    let mut snapshot = session.read(Scope::Full).await?;
    let summarise =
        |view: &View| WebhookList::of(&Context::new(view, &session.packs, &options), session.namespace(), &all);
    let list = session.analyse(&mut snapshot, summarise).await;
    render::findings::gaps(&list.gaps).iter().for_each(terminal::note);
    Ok(list.webhooks)
}

fn actions(webhook: &WebhookSummary) -> Picker<CommandLine> {
    let mut actions = Picker::new("Action");
    let why = CommandLine::new(["why", &format!("webhook/{}", webhook.name)]);
    actions.row(why, ["why", "Whether it can answer, and what it waits for"]);
    for finding in &webhook.findings {
        actions.row(CommandLine::new(["fix", &finding.id]), [&format!("fix {}", finding.id), &finding.message]);
    }
    actions
}
