//! The connection to one member of etcd. It is made anew whenever it has broken, with the certificates of that moment.

use std::time::Duration;

use etcd_client::{Channel, Client, ConnectOptions};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::connect::HttpConnector;
use tonic::transport::{Endpoint, Uri};
use tower::{ServiceExt, service_fn};

use super::options::{EtcdTls, TIMEOUT};
use crate::OpenError;

/// Nothing is dialled yet.
pub(super) async fn client_of(server: &str, tls: Option<&EtcdTls>) -> Result<Client, OpenError> {
    let endpoint = Endpoint::from_shared(server.to_owned())
        .map_err(|_| OpenError::Unreachable(format!("{server:?} is no URL")))?
        .connect_timeout(Duration::from_secs(3))
        .timeout(TIMEOUT)
        // etcd refuses pings that come more often than every 5 seconds.
        .http2_keep_alive_interval(Duration::from_secs(6))
        .keep_alive_timeout(Duration::from_secs(3))
        .keep_alive_while_idle(false);
    let channel = match tls.filter(|_| server.starts_with("https://")).cloned() {
        None => endpoint.connect_lazy(),
        Some(tls) => endpoint.connect_with_connector_lazy(service_fn(move |url: Uri| {
            let mut tcp = HttpConnector::new();
            tcp.enforce_http(false);
            tcp.set_nodelay(true);
            let secured = HttpsConnectorBuilder::new().with_tls_config(tls.current()).https_only().enable_http2();
            secured.wrap_connector(tcp).oneshot(url)
        })),
    };
    // A member that is cut off would otherwise keep a silent watch open.
    let options = ConnectOptions::new().with_require_leader(true);
    Ok(Client::from_channel(Channel::Tonic(channel), Some(options)).await?)
}
