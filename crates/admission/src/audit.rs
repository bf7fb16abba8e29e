//! What webhooks and policies add to their request's audit event.

use std::cell::RefCell;

const MAX_ANNOTATIONS: usize = 100;
const MAX_BYTES: usize = 10 << 10;

tokio::task_local! {
    static ANNOTATIONS: RefCell<Vec<(String, String)>>;
    static HAS_BODIES: bool;
}

/// Runs a request, and gives the annotations that admitting it made. `has_bodies` says whether its event may show what
/// was sent.
pub async fn annotated<T>(request: impl Future<Output = T>, has_bodies: bool) -> (T, Vec<(String, String)>) {
    let collecting = async { (request.await, ANNOTATIONS.with(RefCell::take)) };
    HAS_BODIES.scope(has_bodies, ANNOTATIONS.scope(RefCell::default(), collecting)).await
}

pub(crate) fn is_audited() -> bool {
    HAS_BODIES.try_get().is_ok()
}

/// Whether an annotation may quote the object.
pub(crate) fn has_bodies() -> bool {
    HAS_BODIES.try_get().unwrap_or(false)
}

/// Adds an annotation. It does nothing for a request that is not audited.
pub(crate) fn annotate(key: &str, value: &str) {
    let _ = ANNOTATIONS.try_with(|all| {
        let mut all = all.borrow_mut();
        if all.len() < MAX_ANNOTATIONS {
            all.push([key, value].map(|text| text[..text.floor_char_boundary(MAX_BYTES)].into()).into());
        }
    });
}
