//! Fills a service account's token Secrets, and deletes those whose account is gone.

use std::rc::Rc;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use warren_apis::k8s::core::Secret;
use warren_apis::typed::ObjectMeta;
use warren_authn::{ServiceAccounts, is_token_secret};
use warren_meta::well_known::annotations::{ACCOUNT_NAME, ACCOUNT_UID};
use warren_meta::well_known::resources::SERVICE_ACCOUNTS;
use warren_meta::{Key, Result};
use warren_store::{Record, Term};

use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::settings::Settings;
use crate::wakes::Wakes;

const TOKEN_ENTRY: &str = "token";

pub(crate) struct TokenSecrets {
    pub settings: Rc<Settings>,
    pub issuer: Arc<ServiceAccounts>,
}

/// Returns the term of the token Secrets of one account.
fn secrets_term<'a>(namespace: &'a str, account: &'a str) -> [&'a str; 3] {
    ["token secret", namespace, account]
}

fn account_name(secret: &ObjectMeta) -> &str {
    secret.annotation(ACCOUNT_NAME).unwrap_or_default()
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    let key = record.key();
    if is_token_secret(record)
        && let Ok(metadata) = record.parse_metadata()
    {
        terms.push(Term::new(&secrets_term(&key.namespace, account_name(&metadata))));
    }
}

impl Controller for TokenSecrets {
    fn name(&self) -> &'static str {
        "token-secret"
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        if change.is_gone && key.resource == SERVICE_ACCOUNTS {
            wakes.all(cluster.filed_under(&secrets_term(&key.namespace, &key.name)));
        } else if !change.is_gone && is_token_secret(change.record) {
            wakes.key(key);
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let cluster = context.cluster;
        let Some(record) = cluster.get(key).filter(|record| is_token_secret(record)) else { return Ok(Next::Done) };
        let mut secret = edit::<Secret>(record)?;
        let account_key = cluster.key(&SERVICE_ACCOUNTS, &key.namespace, account_name(&secret.metadata));
        let account = cluster.get(&account_key);
        match account {
            Some(account) => context.guard(account),
            None => context.guard_absent(&account_key),
        }
        let uid = secret.metadata.annotation(ACCOUNT_UID).unwrap_or_default();
        let Some(account) = account.filter(|account| uid.is_empty() || uid == account.uid()) else {
            context.delete(record, None)?;
            return Ok(Next::Done);
        };
        if record.is_deleting() || secret.immutable == Some(true) {
            return Ok(Next::Done);
        }
        if secret.data.get(TOKEN_ENTRY).is_none_or(String::is_empty) {
            let token = self.issuer.issue_for_secret(account, &key.name)?;
            secret.data.insert(TOKEN_ENTRY.into(), BASE64_STANDARD.encode(token));
        }
        secret.data.insert("namespace".into(), BASE64_STANDARD.encode(key.namespace.as_str()));
        secret.data.insert("ca.crt".into(), BASE64_STANDARD.encode(&self.settings.root_ca));
        secret.metadata.set_annotation(ACCOUNT_UID, account.uid());
        context.update(record, &secret)?;
        Ok(Next::Done)
    }
}
