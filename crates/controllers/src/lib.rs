//! One reconcile loop, and the controllers that it runs.
