//! Tests of the real binary, with real clients and a real etcd.

mod admission;
mod audit;
mod authorization;
mod bad_input;
mod clients;
mod deploy;
mod differential;
mod durability;
mod encryption;
mod faults;
mod front_proxy;
mod grid;
mod identity;
mod kubectl;
mod life_cycle;
mod mounts;
mod operations;
mod process;
mod replicas;
mod shards;
mod sharing;
mod support;
mod tenancy;
mod watch;
