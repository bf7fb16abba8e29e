//! Waking in slices. The loop and the table tests both wake through here.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use warren_store::{Record, Snapshot};

use crate::audience::{Audience, Cursor};
use crate::cluster::Cluster;
use crate::context::Progress;
use crate::controller::{Changed, Controller};
use crate::wakes::{Item, Wakes};

/// Shows a change to every controller.
pub(crate) fn wake_all(
    controllers: &[Box<dyn Controller>],
    state: &Snapshot,
    change: Changed<'_>,
    queue: &mut dyn FnMut(Item),
) {
    let cluster = Cluster::new(state, &change.key().cluster);
    for (place, controller) in controllers.iter().enumerate() {
        survive(|| controller.wake(cluster, change, &mut Wakes::new(state, place, cluster.name(), queue)));
    }
}

/// Takes a fan-out or a look over a cluster further, by one record and then as long as `has_time` says so. Returns
/// where it stopped, unless it has ended.
pub(crate) fn spread(
    controllers: &[Box<dyn Controller>],
    state: &Snapshot,
    item: &Item,
    progress: Option<&Progress>,
    has_time: &dyn Fn() -> bool,
    queue: &mut dyn FnMut(Item),
) -> Option<Progress> {
    let walk = |audience: &Audience, visit: &mut dyn FnMut(&Record)| {
        let mut records = audience.records(state, progress.and_then(|progress| progress.downcast_ref::<Cursor>()));
        let last = records.find(|record| {
            visit(record);
            !has_time()
        })?;
        records.next().map(|_| Rc::new(Cursor::at(last)) as Progress)
    };
    match item {
        Item::Reconcile(..) => None,
        Item::FanOut(fan_out) => walk(&fan_out.audience, &mut |record| survive(|| fan_out.visit(state, record, queue))),
        Item::LookOver(cluster) => walk(&Audience::Content(cluster.clone()), &mut |record| {
            wake_all(controllers, state, Changed { record, previous: None, is_gone: false }, queue);
        }),
    }
}

/// A panic is logged. One object must not stop the controllers of all tenants.
fn survive(work: impl FnOnce()) {
    let _ = catch_unwind(AssertUnwindSafe(work));
}
