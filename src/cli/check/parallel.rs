//! Runs one piece of work for each context, a bounded number at once.
//!
//! Each has a thread of its own, because an analysis computes without pause and would stall the others' requests.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

/// A context that has not answered by then lets the next one start.
const SLOW: Duration = Duration::from_secs(1);
/// As much as the main thread has, on which a single cluster is analysed.
const STACK_BYTES: usize = 8 << 20;

pub enum Event<T> {
    Started,
    Ended(Result<T>),
}

/// The right to be one of those that run. Dropping it lets the next one start.
pub struct Slot {
    slots: Arc<Semaphore>,
    permit: Option<OwnedSemaphorePermit>,
}

impl Slot {
    /// Awaits what a dead server or a login may drag out. Meanwhile the slot goes to another context, and after a
    /// success this waits for the next free one.
    pub async fn unless_slow<T>(&mut self, first_contact: impl Future<Output = Result<T>>) -> Result<T> {
        let mut first_contact = pin!(first_contact);
        if let Ok(result) = tokio::time::timeout(SLOW, &mut first_contact).await {
            return result;
        }
        self.permit = None;
        let reached = first_contact.await?;
        self.permit = Some(Arc::clone(&self.slots).acquire_owned().await?);
        Ok(reached)
    }
}

/// `work` may block, and may use the current runtime. `observe` hears of each name twice, on the caller's thread.
pub async fn for_each<T: Send + 'static>(
    names: Vec<String>,
    at_once: usize,
    work: impl Fn(&str, Slot) -> Result<T> + Send + Sync + 'static,
    mut observe: impl FnMut(&str, Event<T>),
) {
    let (work, slots) = (Arc::new(work), Arc::new(Semaphore::new(at_once)));
    let (sender, mut events) = mpsc::unbounded_channel();
    // Sending fails only once nobody listens any more.
    let start_all = async move {
        for name in names {
            let slot = Slot { slots: Arc::clone(&slots), permit: Arc::clone(&slots).acquire_owned().await.ok() };
            let _ = sender.send((name.clone(), Event::Started));
            let (work, runtime, own_sender, own_name) =
                (Arc::clone(&work), Handle::current(), sender.clone(), name.clone());
            let started = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
                let _runtime = runtime.enter();
                let result = catch_unwind(AssertUnwindSafe(|| work(&own_name, slot)));
                let result = result.unwrap_or_else(|_| Err(anyhow!("extguard crashed on this cluster")));
                let _ = own_sender.send((own_name, Event::Ended(result)));
            });
            if let Err(error) = started {
                let _ = sender.send((name, Event::Ended(Err(error.into()))));
            }
        }
    };
    let observe_all = async {
        while let Some((name, event)) = events.recv().await {
            observe(&name, event);
        }
    };
    tokio::join!(start_all, observe_all);
}
