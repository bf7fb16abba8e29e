//! TLS set-up, certificates, reloading, the reverse proxy, and the clients for tenants' URLs and the operator's
//! webhooks. Of Kubernetes it knows only kubeconfig files.

mod certificates;
pub mod egress;
mod proxy;
mod reload;
mod serving;
mod webhook;

pub use certificates::{Authority, KeyPair, Validity, last_certificate};
pub use proxy::Proxy;
pub use reload::Reloading;
pub use serving::{ClientAuthority, acceptor};
pub use webhook::{Webhook, read_kubeconfig};
