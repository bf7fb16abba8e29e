//! Starts real servers on loopback and talks to them, for the tests and the benchmark.
//!
//! Each lives in a temporary directory and is killed when dropped. A drop during a panic prints the end of its log.

mod client;
mod etcd;
mod etcd_cluster;
mod hosting;
mod kubeconfig;
mod launch;
mod local_cluster;
mod pool;
mod process;
mod publishing;
mod relay;
mod server;
mod wait;
mod watch;

pub use client::{APPLY_PATCH, Client, JSON, JSON_PATCH, MERGE_PATCH, Request, Response, STRATEGIC_PATCH};
pub use etcd::Etcd;
pub use etcd_cluster::EtcdCluster;
pub use hosting::Hosting;
pub use http::Method;
pub use kubeconfig::single_context;
pub use launch::Launch;
pub use local_cluster::LocalCluster;
pub use process::{Process, Signal, free_port};
pub use publishing::{PUBLISHED_RESOURCES, Publishing};
pub use relay::Relay;
pub use server::Server;
pub use wait::{PATIENCE, eventually, within};
pub use watch::Watch;
