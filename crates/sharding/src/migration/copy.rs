//! Stores the origin's objects on the destination.

use warren_catalog::{Move, MoveStep};
use warren_meta::Result;
use warren_registry::{Epoch, Plan};
use warren_store::{Draft, Pins, Store};

use super::dump::DumpPage;
use super::move_plan::MovePlan;

/// Stores one page of the origin's objects as they are, and then has `step` note how far that went.
pub(super) async fn store_page(
    store: &Store,
    epoch: &Epoch,
    step: &mut MovePlan<'_, '_>,
    own: Move,
    page: DumpPage,
) -> Result<()> {
    let mut objects = page.objects.iter().peekable();
    // The first write makes the cluster, and only one that exists can be pinned.
    let mut pins = Pins::default();
    while objects.peek().is_some() {
        pins.push(store.load(step.cluster).await?);
        let state = store.snapshot();
        let mut plan = Plan::for_leader(&state, epoch);
        step.bind(&mut plan);
        while let Some((key, object)) = objects.peek() {
            let draft = Draft::new(key.clone(), object)?;
            if !plan.has_room_for(draft.record().size()) {
                break;
            }
            match state.get(key)? {
                _ if plan.touches(key) => {}
                None => plan.put_verbatim(None, draft),
                Some(old) if key.cluster == *step.cluster => plan.put_verbatim(Some(old), draft),
                // This shard has its own copy of that schema.
                Some(_) => {}
            }
            objects.next();
        }
        plan.commit(store).await?;
    }
    if page.next.is_some() {
        return step.tell(Move { after: page.next, ..own });
    }
    // A mirror that no object replaced was out of date.
    pins.push(store.load(step.cluster).await?);
    for mirror in store.snapshot().open(step.cluster)?.content().filter(|record| record.is_mirror()) {
        if step.plan.has_room_for(0) {
            step.plan.discard(mirror);
        }
    }
    if step.plan.is_empty() { step.tell(Move { step: MoveStep::Copied, ..own }) } else { Ok(()) }
}
