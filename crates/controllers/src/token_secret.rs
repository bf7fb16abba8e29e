//! Fills a service account's token Secrets, and deletes those whose account is gone.

use std::rc::Rc;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use warren_authn::{ServiceAccounts, is_token_secret};
use warren_meta::well_known::annotations::{ACCOUNT_NAME, ACCOUNT_UID};
use warren_meta::well_known::resources::SERVICE_ACCOUNTS;
use warren_meta::{Key, Object, Result};
use warren_registry::Plan;
use warren_store::{Record, Snapshot, Term};

use crate::Settings;
use crate::controller::{Changed, Controller, Next};

pub(crate) struct TokenSecrets {
    pub settings: Rc<Settings>,
    pub issuer: Arc<ServiceAccounts>,
}

/// The account that a token Secret is for. `None` for any other object.
fn account_of(record: &Record) -> Option<Key> {
    let key = record.key();
    is_token_secret(record).then(|| {
        Key::new(&key.cluster, &SERVICE_ACCOUNTS, &key.namespace, record.metadata()["annotations"][ACCOUNT_NAME].text())
    })
}

fn term(account: &Key) -> Term {
    Term::new(&["token secret", account.cluster.as_str(), &account.namespace, &account.name])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    terms.extend(account_of(record).as_ref().map(term));
}

impl Controller for TokenSecrets {
    fn name(&self) -> &'static str {
        "token-secret"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        if change.is_gone && change.key().resource == SERVICE_ACCOUNTS {
            state.lookup(term(change.key())).for_each(|secret| wake(secret.key()));
        } else if !change.is_gone && account_of(change.record).is_some() {
            wake(change.key());
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let state = plan.state;
        let Some((record, account_key)) = state.get(key).and_then(|record| Some((record, account_of(record)?))) else {
            return Ok(Next::Done);
        };
        let (mut secret, account) = (record.value(), state.get(&account_key));
        match account {
            Some(account) => plan.guard(account),
            None => plan.guard_absent(&account_key),
        }
        let uid = secret.annotation(ACCOUNT_UID).unwrap_or_default();
        let Some(account) = account.filter(|account| ["", account.uid()].contains(&uid)) else {
            return plan.delete(record, None).map(|_| Next::Done);
        };
        if record.is_deleting() || secret["immutable"] == true {
            return Ok(Next::Done);
        }
        if secret["data"]["token"].text().is_empty() {
            secret.set(&["data", "token"], BASE64_STANDARD.encode(self.issuer.issue_for_secret(account, &key.name)?));
        }
        secret.set(&["data", "namespace"], BASE64_STANDARD.encode(key.namespace.as_str()));
        secret.set(&["data", "ca.crt"], BASE64_STANDARD.encode(&self.settings.root_ca));
        secret.set_annotation(ACCOUNT_UID, account.uid());
        plan.update(record, secret).map(|()| Next::Done)
    }
}
