//! The built-in users, and the kubeconfig that holds their tokens.

use std::path::{Path, PathBuf};

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use warren_authn::{StaticTokens, hash_token};
use warren_meta::digest::sha256_hex;
use warren_meta::well_known::{SHARD_BASE, groups};
use warren_meta::{Object, User, yaml};
use warren_serving::{Directory, load_text, write_private};

pub(super) const TOKEN_STORE: &str = ".admin-token-store";

pub(crate) struct Admins {
    pub kubeconfig: PathBuf,
    token_store: Option<PathBuf>,
    /// New at every start.
    kcp_admin: String,
    /// Lasts while both the kubeconfig and the token store do.
    shard_admin: String,
    /// In no group, for trying out RBAC.
    user: Option<String>,
}

impl Admins {
    /// `None` if there is nowhere to write their tokens.
    pub fn new(
        directory: &Directory,
        kubeconfig: Option<&Path>,
        has_user: bool,
        tokens: &mut StaticTokens,
    ) -> Option<Self> {
        let Some(kubeconfig) =
            kubeconfig.map(PathBuf::from).or_else(|| Some(directory.root()?.join("admin.kubeconfig")))
        else {
            tracing::warn!(
                "the admin battery needs --root-directory or --kubeconfig-path, so there are no admin tokens"
            );
            return None;
        };
        let (fresh, token_store) =
            (|| sha256_hex(rand::random::<[u8; 32]>()), directory.root().map(|root| root.join(TOKEN_STORE)));
        let admins = Self {
            kcp_admin: fresh(),
            user: has_user.then(fresh),
            shard_admin: token_store.as_ref().and_then(|store| lasting_token(store, &kubeconfig)).unwrap_or_else(fresh),
            kubeconfig,
            token_store,
        };
        tokens.insert(hash_token(&admins.kcp_admin), User::authenticated("kcp-admin", "", [groups::KCP_ADMIN]));
        tokens.insert(hash_token(&admins.shard_admin), User::authenticated("shard-admin", "", [groups::MASTERS]));
        if let Some(token) = &admins.user {
            tokens.insert(hash_token(token), User::authenticated("user", "", [""; 0]));
        }
        Some(admins)
    }

    pub fn write(&self, url: &str, authority: &str) -> Result<()> {
        let authority = BASE64_STANDARD.encode(authority);
        let cluster = |name: &str, path: &str| json!({"name": name, "cluster": {"server": format!("{url}{path}"), "certificate-authority-data": authority}});
        let context = |name: &str, cluster: &str, user: &str| json!({"name": name, "context": {"cluster": cluster, "user": user}});
        let user = |name: &str, token: &str| json!({"name": name, "user": {"token": token}});
        let mut config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "root",
            "clusters": [cluster("base", ""), cluster("root", "/clusters/root"), cluster("system:admin", "/clusters/system:admin")],
            "contexts": [
                context("base", "base", "kcp-admin"),
                context("root", "root", "kcp-admin"),
                context(SHARD_BASE, "base", "shard-admin"),
                context("system:admin", "system:admin", "shard-admin"),
            ],
            "users": [user("kcp-admin", &self.kcp_admin), user("shard-admin", &self.shard_admin)],
        });
        if let Some(token) = &self.user {
            for (list, entry) in [("contexts", context("user", "root", "user")), ("users", user("user", token))] {
                config[list] = [config[list].items(), &[entry]].concat().into();
            }
        }
        write_private(&self.kubeconfig, &yaml::to_string(&config)?)?;
        self.token_store.iter().try_for_each(|store| write_private(store, &sha256_hex(&self.shard_admin)))
    }

    /// The rest of the kubeconfig stays, since `kubectl ws` may have changed it.
    pub fn replace_authority(&self, old: &str, new: &str) -> Result<()> {
        let text = load_text("cannot read", &self.kubeconfig)?;
        let mut config: Value = yaml::parse(text.as_bytes())?;
        let old = BASE64_STANDARD.encode(old);
        for named in config.get_mut("clusters").and_then(Value::as_array_mut).into_iter().flatten() {
            if named["cluster"]["certificate-authority-data"] == old {
                named["cluster"]["certificate-authority-data"] = BASE64_STANDARD.encode(new).into();
            }
        }
        write_private(&self.kubeconfig, &yaml::to_string(&config)?)
    }
}

fn lasting_token(store: &Path, kubeconfig: &Path) -> Option<String> {
    let hash = std::fs::read_to_string(store).ok()?;
    let config: Value = yaml::parse(&std::fs::read(kubeconfig).ok()?).ok()?;
    let mut tokens = config["users"].items().iter().map(|user| user["user"]["token"].text());
    tokens.find(|token| sha256_hex(token) == hash).map(String::from)
}
