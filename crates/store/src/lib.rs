//! Ordered, watchable, transactional storage, on SQLite or etcd.
