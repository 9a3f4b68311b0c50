//! A controller that checks a Bucket's dependents before it accepts the Bucket's deletion.
//!
//! An Entry can only be cleaned up while its Bucket is `Ready`, and a Bucket only once it has no Entries. A controller
//! that turned a Bucket to `Deleting` at once would leave the two waiting for each other. `buckets.yaml` has the CRDs.
//!
//! ```sh
//! kubectl apply -f docs/examples/buckets.yaml
//! cargo run --example deletion_guard
//! ```

use std::sync::Arc;
use std::time::Duration;

use extguard::{ObjectRef, Reader};
use futures::StreamExt;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::runtime::controller::{Action, Controller};
use kube::runtime::finalizer::{self, Event, finalizer};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

const FINALIZER: &str = "storage.example.com/bucket";

/// Tells extguard what the two kinds mean to each other. `kubectl extguard --pack` takes the same text.
const PACK: &str = "
apiVersion: extguard.dev/v1
kind: Pack
name: buckets
deletion:
  references:
  - from: [Entry.storage.example.com]
    to: [Bucket.storage.example.com]
    field: spec.bucketName
    referrer: {effect: needs}
    target: {effect: waits, finalizer: storage.example.com/bucket}
";

struct Context {
    client: Client,
    resource: ApiResource,
    buckets: Api<DynamicObject>,
    reader: Reader,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Kube(#[from] kube::Error),
    #[error(transparent)]
    Extguard(#[from] extguard::Error),
    #[error("its deletion waits for {}", .0.join(", "))]
    Waiting(Vec<String>),
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    let client = Client::try_default().await?;
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("storage.example.com", "v1", "Bucket"));
    let buckets = Api::all_with(client.clone(), &resource);
    let reader = Reader::with_packs([("buckets", PACK)])?;

    let controller = Controller::new_with(buckets.clone(), Default::default(), resource.clone());
    let context = Arc::new(Context { client, resource, buckets, reader });
    controller.run(reconcile, retry, context).for_each(|_| async {}).await;
    Ok(())
}

async fn reconcile(bucket: Arc<DynamicObject>, context: Arc<Context>) -> Result<Action, finalizer::Error<Error>> {
    finalizer(&context.buckets, FINALIZER, bucket, async |event| {
        match event {
            Event::Apply(bucket) => set_status(&context, &bucket, json!({"phase": "Ready"})).await?,
            Event::Cleanup(bucket) => clean_up(&context, &bucket).await?,
        }
        Ok(Action::await_change())
    })
    .await
}

/// An error keeps the finalizer in place.
async fn clean_up(context: &Context, bucket: &DynamicObject) -> Result<(), Error> {
    let mut cluster = context.reader.read_cluster(context.client.clone()).await?;
    let obstacles = cluster.obstacles(&ObjectRef::of(bucket, &context.resource)).await?;
    if !obstacles.is_clear() {
        // The phase stays Ready, so that the Entries can still finish.
        let mut waiting_for: Vec<String> = obstacles.dependents.iter().map(|each| each.object.to_string()).collect();
        waiting_for.extend(obstacles.gaps.iter().map(|gap| format!("a read of {}", gap.resource)));
        set_status(context, bucket, json!({"waitingFor": waiting_for})).await?;
        return Err(Error::Waiting(waiting_for));
    }
    set_status(context, bucket, json!({"phase": "Deleting", "waitingFor": null})).await?;
    // A real controller would delete the storage here.
    println!("{}: deletion accepted", bucket.name_any());
    Ok(())
}

async fn set_status(context: &Context, bucket: &DynamicObject, status: Value) -> Result<(), Error> {
    let patch = Patch::Merge(json!({"status": status}));
    context.buckets.patch_status(&bucket.name_any(), &PatchParams::default(), &patch).await?;
    Ok(())
}

fn retry(bucket: Arc<DynamicObject>, error: &finalizer::Error<Error>, _: Arc<Context>) -> Action {
    eprintln!("{}: {error}", bucket.name_any());
    Action::requeue(Duration::from_secs(5))
}
