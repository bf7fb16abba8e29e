//! How a replica gets at the tunnels that end in another.
//!
//! One that has tunnels says so in a Lease in `system:admin`, with its address and what verifies its certificate. The
//! others prove who they are with a token that the service accounts' key signs, which all replicas share.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::header::AUTHORIZATION;
use http::{HeaderValue, Request, StatusCode};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::Instant;
use warren_apis::workloads::agent::TUNNEL_PROTOCOL;
use warren_authn::ServiceAccounts;
use warren_meta::well_known::resources::LEASES;
use warren_meta::{ClusterName, Object, Result, Status};
use warren_net::{Channel, ClientTls, ProxyChoice, Transport, name_protocol, switched};
use warren_registry::Plan;
use warren_serving::{Connection, Tls};
use warren_store::{Record, Store};

const NAMESPACE: &str = "kube-system";
const ANNOTATION: &str = "warren.io/tunnels";
/// Agents renew their tunnels more often than this, and each new one may renew the Lease.
const RENEWAL: Duration = Duration::from_secs(60);
/// It leaves room for clocks that differ.
const LIFETIME: SignedDuration = SignedDuration::from_mins(10);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Announcement {
    address: SocketAddr,
    server_name: String,
    authority: String,
    /// In seconds since 1970.
    expires: i64,
}

pub(crate) struct Replicas {
    store: Store,
    accounts: Arc<ServiceAccounts>,
    tls: Tls,
    /// A name that this replica's certificate has.
    server_name: String,
    advertised_address: Option<IpAddr>,
    /// The name of this process's Lease.
    lease: String,
    /// When the Lease was last written, and with which authority.
    announced: Mutex<Option<(Instant, String)>>,
}

impl Replicas {
    pub fn new(
        store: Store,
        accounts: Arc<ServiceAccounts>,
        tls: Tls,
        server_name: String,
        advertised_address: Option<IpAddr>,
    ) -> Self {
        let lease = format!("warren-tunnels-{:016x}", rand::random::<u64>());
        Self { store, accounts, tls, server_name, advertised_address, lease, announced: Mutex::default() }
    }

    /// Unless a flag says otherwise, the others are sent to the address at which this agent has reached the replica.
    pub(super) async fn announce(&self, agent: &Connection) -> Result<()> {
        let authority = self.tls.client_trust();
        let mut announced = self.announced.lock().await;
        if announced.as_ref().is_some_and(|(time, known)| time.elapsed() < RENEWAL && *known == authority) {
            return Ok(());
        }
        let mut address = agent.local_address().ok_or_else(|| Status::internal("the connection has no address"))?;
        if let Some(advertised) = self.advertised_address {
            address.set_ip(advertised);
        }
        let expires = (Timestamp::now() + LIFETIME).as_second();
        let own =
            Announcement { address, server_name: self.server_name.clone(), authority: authority.clone(), expires };
        self.write(&own).await?;
        *announced = Some((Instant::now(), authority));
        Ok(())
    }

    /// It also removes the Leases of replicas that have stopped.
    async fn write(&self, own: &Announcement) -> Result<()> {
        let state = self.store.snapshot();
        let admin = state.system(&ClusterName::ADMIN);
        let mut plan = Plan::for_any_replica(&state);
        for record in admin.list(&LEASES, Some(NAMESPACE)).filter(|record| record.key().name != self.lease) {
            if announcement_in(record).is_some_and(|other| other.has_expired()) {
                plan.discard(record);
            }
        }
        let text = json!(own).to_string();
        if let Some(record) = admin.find(&LEASES, NAMESPACE, &self.lease) {
            let mut lease = record.value();
            lease.set_annotation(ANNOTATION, &text);
            plan.update(record, lease)?;
        } else {
            let metadata = json!({"name": self.lease, "namespace": NAMESPACE, "annotations": {ANNOTATION: text}});
            let mut lease =
                json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": {}});
            plan.create(&ClusterName::ADMIN, &LEASES, &mut lease)?;
        }
        plan.commit(&self.store).await?;
        Ok(())
    }

    /// Returns a request for a tunnel to each other replica that has some. None is sent until it is polled.
    pub(super) fn ask_each(&self, path: String) -> Vec<BoxFuture<'_, anyhow::Result<Channel>>> {
        let state = self.store.snapshot();
        let leases = state.system(&ClusterName::ADMIN).list(&LEASES, Some(NAMESPACE));
        let others =
            leases.filter(|record| record.key().name != self.lease).filter_map(|record| announcement_in(record));
        let ask = |other: Announcement| {
            let path = path.clone();
            async move {
                let address = other.address;
                let asked = self.ask(other, &path).await;
                asked.inspect_err(|error| tracing::debug!("the replica at {address} has no tunnel: {error:#}"))
            }
            .boxed()
        };
        others.filter(|other| !other.has_expired()).map(ask).collect()
    }

    async fn ask(&self, other: Announcement, path: &str) -> anyhow::Result<Channel> {
        let tls = ClientTls {
            authorities: other.authority.into(),
            server_name: Some(other.server_name),
            ..Default::default()
        };
        let token = self.accounts.issue_for_replica(path)?;
        let request = Request::get(format!("https://{}{path}", other.address));
        let mut request = request.header(AUTHORIZATION, format!("Bearer {token}")).body(Bytes::new())?;
        name_protocol(request.headers_mut(), HeaderValue::from_static(TUNNEL_PROTOCOL));
        let answer = Transport::new(&tls, ProxyChoice::None)?.send(request).await?;
        anyhow::ensure!(answer.status() == StatusCode::SWITCHING_PROTOCOLS, "it answers {}", answer.status());
        switched(hyper::upgrade::on(answer)).await.map_err(anyhow::Error::msg)
    }
}

impl Announcement {
    fn has_expired(&self) -> bool {
        self.expires < Timestamp::now().as_second()
    }
}

fn announcement_in(lease: &Record) -> Option<Announcement> {
    serde_json::from_str(lease.metadata()["annotations"][ANNOTATION].as_str()?).ok()
}
