//! The menu's maintenance: pick nodes, and then what is done to them.

use anyhow::Result;

use super::{CommandLine, Menu};
use crate::cli::prompt::Picker;
use crate::cli::whatif::nodes::{self, Choice};
use crate::source::Scope;

pub async fn browse(menu: &Menu) -> Result<()> {
    loop {
        let session = menu.session().await?;
        let all = nodes::read(&session, &mut session.read(Scope::AsNeeded).await?).await?;
        let Some(choice) = nodes::pick(&all, &session.packs)? else { return Ok(()) };
        if let Some(command) = actions(&choice).one()? {
            menu.act(&command).await;
        }
    }
}

fn actions(choice: &Choice) -> Picker<CommandLine> {
    let command = |words: &[&str]| {
        let words = ["whatif"].into_iter().chain(words.iter().copied());
        match &choice.selector {
            Some(selector) => CommandLine::new(words).flag("--selector", selector),
            None => CommandLine::new(words.chain(choice.nodes.iter().map(|name| name.as_str()))),
        }
    };
    let mut actions = Picker::new("What if");
    actions.row(command(&["drain"]), ["drain", "They are drained, and left cordoned"]);
    actions.row(command(&["drain", "--one-by-one", "--replace"]), ["upgrade", "Each in turn is drained and replaced"]);
    actions.row(command(&["lose"]), ["lose", "Their power is cut"]);
    actions
}
