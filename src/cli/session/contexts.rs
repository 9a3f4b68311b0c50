//! Sessions on many contexts of one kubeconfig. What they have in common is read once, since it may be a pipe.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::{GlobalArgs, InputArgs, Session, named_in, read_overlay};
use crate::cli::terminal;
use crate::model::Text;
use crate::packs::Packs;
use crate::source::{Base, Connection, Contents, Intake, Kubeconfig, Login, Source};

pub struct Contexts {
    /// What was said on stderr about the files of `--with`.
    pub notes: Vec<String>,
    global: GlobalArgs,
    kubeconfig: Kubeconfig,
    packs: Arc<Packs>,
    intake: Arc<Intake>,
    overlay: Contents,
    input: InputArgs,
}

/// A session whose server has answered. [`Contexts::open`] completes it.
pub struct Reached(Session);

impl Contexts {
    pub fn load(global: &GlobalArgs, input: &InputArgs) -> Result<Contexts> {
        if let Some(flag) = global.connection.flag_for_one_context() {
            bail!("{flag} is for one context, and cannot be used with --all-contexts or --contexts");
        }
        global.start_logging();
        let mut global = global.clone();
        global.namespace.take_if(|name| name.is_empty());
        let packs = Arc::new(global.load_packs()?);
        let intake = Arc::new(Intake::new(Arc::clone(&packs)));
        let overlay = read_overlay(&intake, input, &global)?;
        let notes = overlay.notes(&packs, global.namespace.as_deref().unwrap_or("default"), global.names_in_notes());
        notes.iter().for_each(terminal::note);
        let kubeconfig = global.connection.options().load()?;
        Ok(Contexts { notes, global, kubeconfig, packs, intake, overlay, input: input.clone() })
    }

    pub fn names(&self) -> Vec<String> {
        self.kubeconfig.context_names().cloned().collect()
    }

    /// Logs in, and waits for the server's first answer.
    pub async fn reach(&self, context: &str) -> Result<Reached> {
        let global = self.global.for_context(context);
        // Nobody can answer a prompt, so a plugin gets no longer than a silent server does.
        let patience = Source::share_of(global.timeout);
        let options = global.connection.options();
        let connection = Connection::open_in(&self.kubeconfig, &options, Login::Unattended, patience).await?;
        let cluster = connection.cluster();
        let mut source = Source::new(Base::Live(cluster.clone()), Arc::clone(&self.intake), global.timeout);
        source.namespaces = global.namespace.iter().map(Text::from).collect();
        source.namespaces.push(cluster.default_namespace().into());
        source.namespaces.dedup();
        source.overlay.clone_from(&self.overlay.objects);
        source.overlay_gaps.clone_from(&self.overlay.gaps);
        if let Some(release) = &self.input.release {
            source.release = Some(release.owner(&self.packs, source.default_namespace())?);
        }
        source.reach().await?;
        let packs = Arc::clone(&self.packs);
        Ok(Reached(Session {
            packs,
            source,
            notes: Vec::new(),
            connection: Some(connection),
            global,
            is_one_of_many: true,
        }))
    }

    pub async fn open(&self, Reached(mut session): Reached) -> Result<Session> {
        if let Some(cluster) = session.cluster() {
            let base = Base::Live(cluster.clone());
            session.source.without = named_in(&base, &self.input.without, session.default_namespace()).await?;
        }
        Ok(session)
    }
}
