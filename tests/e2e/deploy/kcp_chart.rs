//! The flags with which kcp's own chart starts its two programs. `replicas` has the tests of TLS to etcd.

use std::process::Command;

use anyhow::Result;
use serde_json::json;
use warren_harness::{Etcd, Process, free_port};

use crate::identity::{robot, who};
use crate::support::{Ca, Files, Issuer, WARREN, connect, kubeconfig, workspace};

#[tokio::test]
async fn its_command_lines_work() -> Result<()> {
    let (files, etcd, issuer) = (Files::new(), Etcd::start().await?, Issuer::start().await?);
    let ([ca, users, proxies], [port, proxy_port]) = ([Ca::new(), Ca::new(), Ca::new()], [free_port()?, free_port()?]);
    let (url, external) = (format!("https://127.0.0.1:{port}"), format!("127.0.0.1:{proxy_port}"));
    for (name, pair) in [
        ("tls", ca.issue("kcp", "")),
        ("proxy", proxies.issue("kcp-front-proxy", "")),
        ("mounts", proxies.issue("kcp-mounts-proxy", "")),
    ] {
        files.save(&format!("{name}.crt"), pair.certificate);
        files.save(&format!("{name}.key"), pair.key);
    }
    for (name, authority) in
        [("ca", ca.pem()), ("users", users.pem()), ("proxies", proxies.pem()), ("oidc", issuer.mock.authority.clone())]
    {
        files.save(&format!("{name}.crt"), authority);
    }
    for (name, group) in [("master", "system:masters"), ("internal", "system:kcp:logical-cluster-admin")] {
        files.save(name, kubeconfig(&url, &ca.pem(), Some(&users.issue(name, group))));
    }
    files.save("sa.key", rcgen::KeyPair::generate()?.serialize_pem());
    files.save("tokens.csv", "t,admin,1,system:kcp:admin\n");
    files.save("policy", json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]}));
    let mapping = json!({"path": "/", "backend": url, "backend_server_ca": "ca.crt", "proxy_client_cert": "proxy.crt", "proxy_client_key": "proxy.key"});
    files.save("mapping", json!([mapping]));

    let both = format!(
        "--bind-address=127.0.0.1 --tls-private-key-file=tls.key --tls-cert-file=tls.crt --client-ca-file=users.crt
         --requestheader-client-ca-file=proxies.crt --requestheader-username-headers=X-Remote-User
         --requestheader-group-headers=X-Remote-Group --requestheader-extra-headers-prefix=X-Remote-Extra-
         --service-account-key-file=sa.key --v=3 --logging-format=json --profiler-address=0.0.0.0:6060
         --oidc-issuer-url={} --oidc-client-id=warren --oidc-groups-claim= --oidc-username-claim=sub
         --oidc-groups-prefix=sso: --oidc-username-prefix=sso: --oidc-ca-file=oidc.crt --oidc-signing-algs=ES256
         --token-auth-file=tokens.csv",
        issuer.mock.url
    );
    let server = format!(
        "start --secure-port={port} --etcd-servers={} --service-account-private-key-file=sa.key --root-ca-file=ca.crt
         --enable-home-workspaces=false --logical-cluster-admin-kubeconfig=internal
         --external-logical-cluster-admin-kubeconfig=internal --mount-proxy-client-cert-file=mounts.crt
         --mount-proxy-client-key-file=mounts.key --root-directory= --shard-virtual-workspace-ca-file=ca.crt
         --shard-base-url={url} --shard-external-url=https://{external} --external-hostname={external}
         --audit-log-maxage=10 --audit-log-maxbackup=1 --audit-log-maxsize=250 --audit-log-path=audit.log
         --audit-policy-file=policy --audit-log-compress --audit-log-format=json --batteries-included=workspace-types
         --enable-leader-election",
        etcd.url()
    );
    let proxy = format!(
        "--secure-port={proxy_port} --root-kubeconfig=master --shards-kubeconfig=master --mapping-file=mapping
         --requestheader-allowed-names=kcp-mounts-proxy"
    );
    let mut running = Vec::new();
    for (name, own, port) in [("kcp", server, port), ("kcp-front-proxy", proxy, proxy_port)] {
        let program = files.0.path().join(name);
        std::os::unix::fs::symlink(WARREN, &program)?;
        let mut command = Command::new(&program);
        command.current_dir(files.0.path()).args(own.split_whitespace().chain(both.split_whitespace()));
        let mut process = Process::start(command, program.with_extension("log"))?;
        let probe = connect(&format!("https://127.0.0.1:{port}"), &ca.pem(), None).await?;
        process.ready(async || probe.get("/readyz").await?.expect(200)).await?;
        running.push(process);
    }

    let admin = connect(&format!("https://{external}/clusters/root"), &ca.pem(), None).await?.with_token("t")?;
    let team = workspace(&admin, "team").await?;
    assert_eq!(
        who(&admin.at("").with_token(&robot(&team).await?)?).await?["username"],
        "system:serviceaccount:default:robot"
    );
    assert_eq!(who(&admin.with_token(&issuer.token(json!({})))?).await?["username"], "sso:ann");
    assert!(running[1].logs().lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()));
    let audited = std::fs::read_to_string(files.0.path().join("audit.log"))?;
    assert!(audited.contains(r#""sourceIPs":["127.0.0.1","127.0.0.1"]"#), "the client's address, then the proxy's");
    Ok(())
}
