//! TLS set-up, certificates and the egress client. It knows nothing of Kubernetes.

mod certificates;
pub mod egress;
mod proxy;
mod reload;
mod serving;
mod webhook;

pub use certificates::{Authority, KeyPair, last_certificate};
pub use proxy::Proxy;
pub use reload::Reloading;
pub use serving::{ClientAuthority, acceptor};
pub use webhook::{Webhook, read_kubeconfig};
