//! TLS set-up and certificates. It knows nothing of Kubernetes.

mod certificates;
mod serving;

pub use certificates::{Authority, KeyPair, last_certificate};
pub use serving::{ClientAuthority, acceptor};
