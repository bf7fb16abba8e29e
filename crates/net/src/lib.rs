//! TLS, certificates, reloading, and every outgoing HTTP connection. It knows nothing of Kubernetes.

mod certificates;
mod channel;
mod connect;
pub mod egress;
mod fetch;
#[cfg(test)]
mod housekeeping;
mod proxy;
mod reload;
mod serving;
mod tls;
mod transport;

pub use certificates::{Authority, KeyPair, Validity, last_certificate};
pub use channel::{Channel, Duplex, Switch, Switched, name_protocol, send_over, splice, switched};
pub use connect::{ForwardProxy, ProxyChoice, basic_authorization, root_cause};
pub use fetch::Fetcher;
pub use proxy::{Proxy, ReadAhead};
pub use reload::Reloading;
pub use serving::{ClientAuthority, acceptor};
pub use tls::client::{ClientTls, client_config};
pub use transport::{Transport, Unanswered};
