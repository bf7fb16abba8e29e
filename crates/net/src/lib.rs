//! TLS set-up, certificates and the egress client. It knows nothing of Kubernetes.

mod certificates;
pub mod egress;
mod serving;

pub use certificates::{Authority, KeyPair, last_certificate};
pub use serving::{ClientAuthority, acceptor};
