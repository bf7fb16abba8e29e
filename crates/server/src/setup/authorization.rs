//! The flags that say who decides whether a request is allowed.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use warren_authz::{AccessWebhook, Authorizer, Authorizers};
use warren_client::Webhook;
use warren_meta::parse_duration;

#[derive(Debug, Args)]
#[command(next_help_heading = "Authorization")]
pub(super) struct AuthorizationFlags {
    /// The authorizers, in the order in which they are asked
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = authorizer)]
    #[arg(default_value = "AlwaysAllowGroups,AlwaysAllowPaths,RBAC,Webhook")]
    authorization_order: Vec<Authorizer>,
    /// The paths that AlwaysAllowPaths opens to everybody; a trailing * makes a prefix
    #[arg(long, value_name = "PATH,...", value_delimiter = ',', default_value = "/healthz,/readyz,/livez,/version")]
    authorization_always_allow_paths: Vec<String>,
    /// A kubeconfig for a server that answers SubjectAccessReviews
    #[arg(long, value_name = "FILE")]
    authorization_webhook_config_file: Option<PathBuf>,
    /// The version of those reviews
    #[arg(long, value_name = "VERSION", default_value = "v1beta1", value_parser = ["v1", "v1beta1"])]
    authorization_webhook_version: String,
    /// How long to remember that the webhook allowed something
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_duration)]
    authorization_webhook_cache_authorized_ttl: Duration,
    /// How long to remember that it did not
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration)]
    authorization_webhook_cache_unauthorized_ttl: Duration,
}

fn authorizer(name: &str) -> Result<Authorizer, &'static str> {
    match name {
        "AlwaysAllowGroups" => Ok(Authorizer::AlwaysAllowGroups),
        "AlwaysAllowPaths" => Ok(Authorizer::AlwaysAllowPaths),
        "RBAC" => Ok(Authorizer::Rbac),
        "Webhook" => Ok(Authorizer::Webhook),
        _ => Err("expected AlwaysAllowGroups, AlwaysAllowPaths, RBAC or Webhook"),
    }
}

impl AuthorizationFlags {
    pub fn authorizers(&self) -> Result<Authorizers> {
        let webhook = self.authorization_webhook_config_file.as_deref().map(|path| {
            let webhook = Webhook::from_kubeconfig(path);
            anyhow::Ok(AccessWebhook::new(
                webhook.with_context(|| format!("--authorization-webhook-config-file {}", path.display()))?,
                self.authorization_webhook_version.clone(),
                self.authorization_webhook_cache_authorized_ttl,
                self.authorization_webhook_cache_unauthorized_ttl,
            ))
        });
        let paths = self.authorization_always_allow_paths.iter().filter(|path| !path.is_empty());
        let open_paths = paths.map(|path| format!("/{}", path.trim_start_matches('/'))).collect();
        Ok(Authorizers { order: self.authorization_order.clone(), open_paths, webhook: webhook.transpose()? })
    }
}
