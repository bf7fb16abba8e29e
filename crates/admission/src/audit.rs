//! What webhooks and policies add to their request's audit event.

use std::cell::RefCell;

const MAX_ANNOTATIONS: usize = 100;
const MAX_BYTES: usize = 10 << 10;

tokio::task_local! {
    static ANNOTATIONS: RefCell<Vec<(String, String)>>;
}

/// Runs a request, and gives the annotations that admitting it made.
pub async fn annotated<T>(request: impl Future<Output = T>) -> (T, Vec<(String, String)>) {
    ANNOTATIONS.scope(RefCell::default(), async { (request.await, ANNOTATIONS.with(RefCell::take)) }).await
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
