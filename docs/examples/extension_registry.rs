//! Keeps a registry of runtime extensions in step with Cluster API's ExtensionConfigs, and prints each change.
//!
//! ```sh
//! cargo run --example extension_registry
//! ```

use std::error::Error;
use std::pin::pin;
use std::time::Duration;

use extguard::ExtensionRegistry;
use futures::StreamExt;
use kube::api::DynamicObject;
use kube::runtime::WatchStreamExt;
use kube::runtime::reflector::store::Writer;
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Client, discovery};

/// A watch can lose an event without a sign. Only a new list mends that.
const LIST_EVERY: Duration = Duration::from_secs(300);

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let client = Client::try_default().await?;
    let group = discovery::group(&client, "runtime.cluster.x-k8s.io").await?;
    let (resource, _) = group.recommended_kind("ExtensionConfig").ok_or("this cluster has no ExtensionConfigs")?;
    let configs: Api<DynamicObject> = Api::all_with(client, &resource);

    let mut writer = Writer::new(resource);
    let store = writer.as_reader();
    let mut registry = ExtensionRegistry::new();
    loop {
        let events = watcher(configs.clone(), watcher::Config::default()).default_backoff();
        let mut events = pin!(events.take_until(tokio::time::sleep(LIST_EVERY)));
        while let Some(event) = events.next().await {
            let event = match event {
                Ok(event) => event,
                Err(error) => {
                    // The last known handlers stay, and the watcher tries again.
                    eprintln!("cannot watch: {error}");
                    continue;
                }
            };
            writer.apply_watcher_event(&event);
            if matches!(event, Event::Init | Event::InitApply(_)) {
                // The store changes only once the list is whole.
                continue;
            }
            // The registry is given what exists, and never what happened.
            let changes = registry.resync(store.state())?;
            for name in changes.added {
                println!("added {name}");
            }
            for name in changes.removed {
                println!("removed {name}");
            }
        }
    }
}
