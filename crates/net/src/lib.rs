//! TLS set-up, certificates, reloading, the reverse proxy, and the client for tenants' URLs. It knows nothing of
//! Kubernetes.

mod certificates;
pub mod egress;
mod fetch;
mod proxy;
mod reload;
mod serving;

pub use certificates::{Authority, KeyPair, Validity, last_certificate};
pub use fetch::Fetcher;
pub use proxy::{Proxy, ReadAhead};
pub use reload::Reloading;
pub use serving::{ClientAuthority, acceptor};
