//! The flags of authentication. They have kcp's names and meanings.

mod oidc;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::NonEmptyStringValueParser;
use clap::{ArgAction, Args};
use http::HeaderName;
use warren_authn::{
    Anonymous, Authorities, Config, Methods, RequestHeaders, StaticTokens, TokenWebhook, Verifier, VerifyingKey,
};
use warren_client::Webhook;
use warren_meta::parse_duration;
use warren_net::Reloading;
use warren_net::egress::Egress;

use crate::{client_authority, load};

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Authentication")]
pub struct AuthenticationFlags {
    /// A CSV file of token,user,uid,"group,group"
    #[arg(long, value_name = "FILE")]
    token_auth_file: Option<PathBuf>,
    /// Authorities whose client certificates are accepted: CN is the user, each O a group
    #[arg(long, value_name = "FILE")]
    client_ca_file: Option<PathBuf>,
    /// Treat a request without credentials as system:anonymous, instead of answering 401 [default on a shard: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    anonymous_auth: Option<bool>,
    /// An AuthenticationConfiguration: OpenID Connect issuers, and where anonymous requests are let in
    #[arg(long, value_name = "FILE", conflicts_with = "oidc_issuer_url")]
    authentication_config: Option<PathBuf>,
    #[command(flatten)]
    oidc: oidc::OidcFlags,

    /// Authorities of the proxies that may name a user in headers
    #[arg(long, value_name = "FILE", requires = "requestheader_username_headers")]
    requestheader_client_ca_file: Option<PathBuf>,
    /// The common names that those proxies may have [default: any]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', requires = "requestheader_client_ca_file")]
    requestheader_allowed_names: Vec<String>,
    /// Where a proxy names the user, such as X-Remote-User
    #[arg(long, value_name = "HEADER,...", value_delimiter = ',', requires = "requestheader_client_ca_file")]
    requestheader_username_headers: Vec<HeaderName>,
    /// Where it gives the UID, such as X-Remote-Uid
    #[arg(long, value_name = "HEADER,...", value_delimiter = ',', requires = "requestheader_client_ca_file")]
    requestheader_uid_headers: Vec<HeaderName>,
    /// Where it names the groups, such as X-Remote-Group
    #[arg(long, value_name = "HEADER,...", value_delimiter = ',', requires = "requestheader_client_ca_file")]
    requestheader_group_headers: Vec<HeaderName>,
    /// What the headers of extras start with, such as X-Remote-Extra-
    #[arg(long, value_name = "PREFIX,...", value_delimiter = ',', requires = "requestheader_client_ca_file")]
    requestheader_extra_headers_prefix: Vec<HeaderName>,

    /// A kubeconfig for the service that is asked about other bearer tokens
    #[arg(long, value_name = "FILE")]
    authentication_token_webhook_config_file: Option<PathBuf>,
    /// How long its answers are kept
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = parse_duration)]
    authentication_token_webhook_cache_ttl: Duration,
    /// The version of the TokenReviews that it is sent
    #[arg(long, value_name = "VERSION", default_value = "v1beta1", value_parser = ["v1", "v1beta1"])]
    authentication_token_webhook_version: String,

    /// Keys whose service account tokens are accepted: public, private or certificates; may be repeated
    #[arg(long, value_name = "FILE")]
    pub service_account_key_file: Vec<PathBuf>,
    /// The issuer named in new service account tokens; repeat it to accept others too
    #[arg(long, value_name = "URL", default_value = "https://kcp.default.svc")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub service_account_issuer: Vec<String>,
    /// Check that a token's account still exists; only true is supported
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set, num_args = 0..=1)]
    #[arg(require_equals = true, default_missing_value = "true")]
    service_account_lookup: bool,
    /// A service account's token must be for one of these audiences [default: the issuers]
    #[arg(long, value_name = "AUDIENCE,...", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    api_audiences: Vec<String>,
}

/// Those of `--token-auth-file`. A token that is taken out of the file stops working without a restart.
pub fn static_tokens(file: Option<PathBuf>) -> Result<StaticTokens> {
    let Some(file) = file else { return Ok(StaticTokens::default()) };
    let listed = Reloading::new(vec![file.clone()], move || {
        let mut tokens = StaticTokens::default();
        load("--token-auth-file", &file, |csv| tokens.add_csv(csv.as_bytes())).map(|()| tokens)
    })?;
    Ok(StaticTokens::following(listed))
}

impl AuthenticationFlags {
    /// With `workspace_egress`, workspaces may have issuers of their own, which are reached through it.
    pub fn methods(&self, workspace_egress: Option<Egress>) -> Result<Methods> {
        ensure!(
            self.service_account_lookup,
            "--service-account-lookup=false is not supported: the tokens of a deleted account would stay valid"
        );
        let tokens = static_tokens(self.token_auth_file.clone())?;
        let (flags, files) = (self.clone(), self.authentication_config.iter().chain(&self.oidc.oidc_ca_file));
        Ok(Methods {
            tokens,
            request_headers: RequestHeaders {
                username: self.requestheader_username_headers.clone(),
                uid: self.requestheader_uid_headers.clone(),
                groups: self.requestheader_group_headers.clone(),
                extra_prefixes: self.requestheader_extra_headers_prefix.clone(),
            },
            config: Reloading::new(files.cloned().collect(), move || flags.config())?,
            webhook: self.webhook()?,
            audiences: if self.api_audiences.is_empty() { &self.service_account_issuer } else { &self.api_audiences }
                .clone(),
            verifier: Verifier::of_server(),
            workspace_verifier: workspace_egress.map(Verifier::of_workspaces),
        })
    }

    fn config(&self) -> Result<Config> {
        let mut config = match &self.authentication_config {
            None => self.oidc.config(&self.service_account_issuer)?,
            Some(path) => load("--authentication-config", path, |text| {
                let config = Config::parse(text.as_bytes(), &self.service_account_issuer)?;
                let is_said_twice = config.anonymous.is_some() && self.anonymous_auth.is_some();
                ensure!(!is_said_twice, "anonymous: it cannot be set together with --anonymous-auth");
                Ok(config)
            })?,
        };
        config.anonymous = config.anonymous.or(self.anonymous_auth.map(Anonymous::everywhere));
        Ok(config)
    }

    fn webhook(&self) -> Result<Option<TokenWebhook>> {
        let Some(path) = &self.authentication_token_webhook_config_file else { return Ok(None) };
        let client = Webhook::from_kubeconfig(path)
            .with_context(|| format!("--authentication-token-webhook-config-file {}", path.display()))?;
        let (version, ttl) = (&self.authentication_token_webhook_version, self.authentication_token_webhook_cache_ttl);
        Ok(Some(TokenWebhook::new(client, version, ttl)))
    }

    pub fn trusts_a_proxy(&self) -> bool {
        self.requestheader_client_ca_file.is_some()
    }

    pub fn authorities(&self) -> Result<Reloading<Authorities>> {
        let (users, proxies) = (self.client_ca_file.clone(), self.requestheader_client_ca_file.clone());
        let names: Vec<_> = self.requestheader_allowed_names.iter().filter(|name| !name.is_empty()).cloned().collect();
        Reloading::new(users.iter().chain(&proxies).cloned().collect(), move || {
            let read =
                |flag, path: &Option<PathBuf>| path.as_deref().map(|path| client_authority(flag, path)).transpose();
            Authorities::new(
                read("--client-ca-file", &users)?,
                read("--requestheader-client-ca-file", &proxies)?,
                &names,
            )
        })
    }

    /// Reads `--service-account-key-file`.
    pub fn account_keys(&self) -> Result<Vec<VerifyingKey>> {
        let read =
            |path: &PathBuf| load("--service-account-key-file", path, |pem| VerifyingKey::from_pem(pem.as_bytes()));
        Ok(self.service_account_key_file.iter().map(read).collect::<Result<Vec<_>>>()?.concat())
    }
}
