//! Tests of the real binary, with real clients and a real etcd.

mod differential;
mod support;
