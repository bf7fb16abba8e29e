//! The connections and headers that follow from one reading of a kubeconfig.

use std::sync::Arc;

use anyhow::Result;
use http::HeaderMap;
use http::header::AUTHORIZATION;
use jiff::Timestamp;
use tokio::sync::Mutex;
use warren_net::{ClientTls, Transport};

use super::access::{Access, bearer};

pub(super) struct Session {
    pub access: Access,
    /// What the kubeconfig gives without a plugin.
    own: Arc<Login>,
    /// What the plugin gave last. It is locked while the plugin runs, so that one run serves all who wait.
    issued: Mutex<Option<Arc<Login>>>,
}

/// What a request is sent with.
pub(super) struct Login {
    pub transport: Transport,
    pub headers: HeaderMap,
    expires: Option<Timestamp>,
}

impl Session {
    pub fn new(access: Access) -> Result<Self> {
        let transport = Transport::new(&access.tls, access.proxy.clone())?;
        let own = Arc::new(Login { transport, headers: access.headers.clone(), expires: None });
        Ok(Self { access, own, issued: Mutex::default() })
    }

    pub async fn log_in(&self) -> Result<Arc<Login>> {
        let Some(plugin) = &self.access.plugin else { return Ok(Arc::clone(&self.own)) };
        let mut last = self.issued.lock().await;
        if let Some(login) = last.as_ref().filter(|login| login.expires.is_none_or(|end| Timestamp::now() < end)) {
            return Ok(Arc::clone(login));
        }
        let issued = plugin.run().await?;
        let mut headers = self.access.headers.clone();
        if let Some(token) = &issued.token {
            headers.insert(AUTHORIZATION, bearer(token)?);
        }
        let transport = match issued.identity {
            None => self.own.transport.clone(),
            identity => Transport::new(&ClientTls { identity, ..self.access.tls.clone() }, self.access.proxy.clone())?,
        };
        Ok(Arc::clone(last.insert(Arc::new(Login { transport, headers, expires: issued.expires }))))
    }

    /// Makes the plugin run again, unless it has since this login, or runs now.
    pub fn forget(&self, refused: &Arc<Login>) {
        if let Ok(mut last) = self.issued.try_lock() {
            last.take_if(|login| Arc::ptr_eq(login, refused));
        }
    }
}
