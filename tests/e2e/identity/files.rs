//! The operator's files: bad ones, changed ones, and none.

use std::process::Command;

use warren_harness::{Etcd, Process, free_port};

use super::*;
use crate::support::{
    Ca, Files, Issuer, WARREN, authentication_config, certified, connect, until_logged, warren, workspace,
};

fn start(files: &Files, flags: &[impl AsRef<std::ffi::OsStr>]) -> Command {
    let mut command = Command::new(WARREN);
    command.current_dir(files.0.path()).args(["start", "--bind-address=127.0.0.1", "--secure-port=0"]).args(flags);
    command
}

async fn assert_refused(files: &Files, flags: &[impl AsRef<std::ffi::OsStr>], cause: &str) -> Result<()> {
    let logs = Files::new();
    let mut process = Process::start(start(files, flags), logs.0.path().join("log"))?;
    let (status, log) = (process.exited().await?, process.logs());
    ensure!(!status.success() && log.lines().count() == 1 && log.contains(cause), "expected {cause}: {log}");
    Ok(())
}

#[tokio::test]
async fn a_bad_file_stops_the_start_and_names_file_and_field() -> Result<()> {
    let files = Files::new();
    let issuer = json!({"url": "https://issuer.invalid", "audiences": ["a"]});
    let entry = json!({"issuer": issuer, "claimMappings": {"username": {"claim": "sub", "prefix": ""}}});
    let name = |mapping: Value| json!({"claimMappings": {"username": mapping}});
    let by = |expression: &str| name(json!({"claim": null, "prefix": null, "expression": expression}));
    for (change, cause) in [
        (json!({"issuer": {"url": "http://issuer.invalid"}}), "jwt[0].issuer.url: Invalid value"),
        (json!({"issuer": {"url": "https://kcp.default.svc"}}), "jwt[0].issuer.url: this is the issuer of service"),
        (json!({"issuer": {"audience": "a"}}), "jwt[0].issuer.audience: unknown field"),
        (json!({"issuer": {"audiences": "a"}}), "jwt[0].issuer.audiences: invalid type"),
        (json!({"issuer": {"audiences": null}}), "jwt[0].issuer.audiences: Required"),
        (json!({"issuer": {"audiences": ["a", "b"]}}), "jwt[0].issuer.audienceMatchPolicy: Required"),
        (json!({"issuer": {"certificateAuthority": "ca.crt"}}), "jwt[0].issuer.certificateAuthority"),
        (json!({"claimMappings": null}), "jwt[0].claimMappings.username: Required"),
        (name(json!({"prefix": null})), "jwt[0].claimMappings.username.prefix: Required"),
        (by("claims.sub +"), "jwt[0].claimMappings.username.expression"),
        (by("claims.email"), "jwt[0].claimMappings.username.expression"),
        (
            json!({"claimMappings": {"extra": [{"key": "k8s.io/a", "valueExpression": "''"}]}}),
            "jwt[0].claimMappings.extra[0].key",
        ),
        (json!({"claimValidationRules": [{"requiredValue": "a"}]}), "jwt[0].claimValidationRules[0]"),
        (json!({"userValidationRules": [{"expression": "claims.a == 1"}]}), "jwt[0].userValidationRules[0].expression"),
    ] {
        let mut entry = entry.clone();
        json_patch::merge(&mut entry, &change);
        let flag = files.flag("authentication-config", authentication_config(&[entry]));
        assert_refused(&files, &[&flag], &format!("{}: {cause}", flag.replacen('=', " ", 1))).await?;
    }

    let mut config = authentication_config(&[]);
    config["anonymous"] = json!({"enabled": true});
    let (config, ca) = (files.flag("authentication-config", config), files.save("ca", Ca::new().pem()));
    let proxies =
        ["--requestheader-client-ca-file", &ca, "--requestheader-username-headers=X-User", "--client-ca-file", &ca];
    let cases: [(&[&str], &str); 8] = [
        (&[&config, "--anonymous-auth=false"], "together with --anonymous-auth"),
        (&[&config, "--oidc-issuer-url=https://issuer.invalid", "--oidc-client-id=a"], "cannot be used with"),
        (&["--oidc-client-id=a"], "--oidc-issuer-url"),
        (&["--oidc-issuer-url=https://issuer.invalid", "--oidc-client-id=a", "--oidc-signing-algs=HS256"], "HS256"),
        (&["--service-account-lookup=false"], "--service-account-lookup=false is not supported"),
        (&["--authentication-token-webhook-config-file", &ca], "--authentication-token-webhook-config-file"),
        (&proxies[..2], "--requestheader-username-headers"),
        (&proxies, "set --requestheader-allowed-names"),
    ];
    for (flags, cause) in cases {
        assert_refused(&files, flags, cause).await?;
    }
    assert!(!files.0.path().join(".kcp/warren.db").exists());
    Ok(())
}

#[tokio::test]
async fn files_are_reloaded_and_a_bad_one_changes_nothing() -> Result<()> {
    let (files, issuer, [first, second]) = (Files::new(), Issuer::start().await?, [Ca::new(), Ca::new()]);
    let save = |ca: &Ca, prefix: &str| {
        let pair = ca.issue("server", "");
        let config = warren_meta::yaml::to_string(&authentication_config(&[issuer.entry(prefix)])).unwrap();
        [
            files.flag("tls-cert-file", pair.certificate),
            files.flag("tls-private-key-file", pair.key),
            files.flag("client-ca-file", ca.pem()),
            files.flag("service-account-private-key-file", rcgen::KeyPair::generate().unwrap().serialize_pem()),
            // As a Windows editor saves it.
            files.flag("authentication-config", format!("\u{feff}---\r\n{}", config.replace('\n', "\r\n"))),
        ]
    };
    let flags = save(&first, "old:");
    let server = warren().flags(&flags).start().await?;
    let (admin, id_token) = (server.admin(), issuer.token(json!({})));
    let (account, ann) = (robot(&admin).await?, certified(&server, &first.issue("ann", "")).await?);

    for flag in &flags {
        std::fs::write(flag.split_once('=').unwrap().1, "junk")?;
    }
    until_logged(&server.process, "the previous content stays in use", 4).await?;
    assert_eq!(who(&ann).await?["username"], "ann");
    assert_eq!(
        who(&connect(&admin.url(), &first.pem(), None).await?.with_token(&id_token)?).await?["username"],
        "old:ann"
    );
    assert_eq!(knock(&admin, &account).await?, 200);

    save(&second, "new:");
    until_logged(&server.process, "reloaded", 4).await?;
    assert_eq!(who(&ann).await?, 401, "on the connection that she already had");
    let bob = connect(&admin.url(), &second.pem(), Some(&second.issue("bob", ""))).await?;
    assert_eq!(who(&bob).await?["username"], "bob");
    assert_eq!(who(&admin.with_token(&id_token)?).await?["username"], "new:ann");
    assert_eq!((knock(&admin, &account).await?, knock(&admin, &token(&admin, json!({})).await?).await?), (401, 200));
    Ok(())
}

#[tokio::test]
async fn a_token_that_leaves_the_token_file_stops_working() -> Result<()> {
    let files = Files::new();
    let server = warren().flags([files.flag("token-auth-file", "old,ann,1\n")]).start().await?;
    let admin = server.admin();
    until_known_as(&admin, "old", Some("ann")).await?;
    files.save("token-auth-file", "new,ann,1\n");
    until_known_as(&admin, "old", None).await?;
    until_known_as(&admin, "new", Some("ann")).await?;
    assert_eq!(who(&admin).await?["username"], "kcp-admin");
    Ok(())
}

#[tokio::test]
async fn an_empty_root_directory_writes_no_files() -> Result<()> {
    let (files, empty, ca, etcd, port) = (Files::new(), Files::new(), Ca::new(), Etcd::start().await?, free_port()?);
    let (pair, key) = (ca.issue("server", ""), rcgen::KeyPair::generate()?.serialize_pem());
    let mut flags =
        vec!["--root-directory=".into(), format!("--secure-port={port}"), files.flag("client-ca-file", ca.pem())];
    for needed in [
        vec![format!("--etcd-servers={}", etcd.url())],
        vec![files.flag("tls-cert-file", pair.certificate), files.flag("tls-private-key-file", pair.key)],
        vec![files.flag("service-account-private-key-file", key)],
    ] {
        let cause = format!("an empty --root-directory needs {}", needed[0].split_once('=').unwrap().0);
        assert_refused(&empty, &flags, &cause).await?;
        flags.extend(needed);
    }
    let mut process = Process::start(start(&empty, &flags), files.0.path().join("log"))?;
    let url = format!("https://127.0.0.1:{port}/clusters/root");
    let admin = connect(&url, &ca.pem(), Some(&ca.issue("ann", "system:kcp:admin"))).await?;
    process.ready(async || admin.get("/api").await?.ok()).await?;
    robot(&workspace(&admin, "team").await?).await?;
    assert_eq!(std::fs::read_dir(empty.0.path())?.count(), 0);
    Ok(())
}
