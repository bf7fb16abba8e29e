use warren_harness::Method;

use super::*;
use crate::identity::robot;
use crate::identity::workspace_issuers::with_issuer;
use crate::support::{Issuer, Mock};

/// The URL and the credentials that the backend was sent for a request with forged headers.
async fn seen(backend: &Mock, client: &Client, path: &str) -> Result<Vec<String>> {
    let client = client.at("");
    let request = client.request(Method::POST, path).body("application/json", "[1]");
    request
        .header("X-Remote-Group", "forged")
        .header("X-Who", "forged")
        .header("X-More-a", "forged")
        .send()
        .await?
        .ok()?;
    let (head, body) = backend.requests.lock().unwrap().pop().unwrap();
    assert_eq!((body, &head.headers["x-forwarded-for"]), (json!([1]), &"127.0.0.1".parse()?));
    let headers = head.headers.iter().map(|(name, value)| format!("{name}: {}", value.to_str().unwrap()));
    let is_identity =
        |line: &String| ["x-remote-", "x-who", "x-more-", "authorization"].iter().any(|it| line.starts_with(it));
    let mut lines: Vec<_> =
        headers.filter(is_identity).chain([head.uri.path_and_query().unwrap().to_string()]).collect();
    lines.sort();
    Ok(lines)
}

fn renamed(mut mapping: Value) -> Value {
    mapping["user_header"] = json!("X-Who");
    mapping["extra_header_prefix"] = json!("X-More-");
    mapping
}

#[tokio::test]
async fn the_longest_path_wins_and_names_the_workspace() -> Result<()> {
    let (site, issuer, backend) = (Site::new()?, Issuer::start().await?, Mock::start(|_, _, _| json!({})).await?);
    let root = site.shard().start().await?;
    let to = |path, below| renamed(site.mapping(path, &format!("{}{below}", backend.url), &backend.authority));
    let untrusted = site.mapping("/untrusted", &backend.url, &site.ca.pem());
    let mappings = [to("/", "/fallback"), to("/a/", "/short/"), to("/a/clusters/{cluster}/", ""), untrusted];
    let (_proxy, admin, stranger) =
        (site.proxy(&root, &mappings, &[]).await?, site.admin().await?, site.stranger().await?);

    assert_eq!(seen(&backend, &stranger, "/ab?c=%2F").await?, ["/fallback/ab?c=%2F"]);
    assert_eq!(seen(&backend, &stranger.with_token("t")?, "/a").await?, ["/short/a", "authorization: Bearer t"]);
    let ann = ["/a/clusters/*/b", "x-remote-group: dev", "x-remote-group: system:authenticated", "x-who: ann"];
    let mut lines = seen(&backend, &site.user("ann", "dev").await?.with_token("t")?, "/a/clusters/*/b").await?;
    assert!(lines.remove(1).contains("credential-id: X509SHA256="));
    assert_eq!(lines, ann);
    admin.at("").get("/a/clusters/root:missing/b").await?.expect(403)?;
    assert!(admin.at("").get("/untrusted").await?.expect(503)?.text().contains("certificate"));

    let (team, cluster) = with_issuer(&admin, "shop", issuer.entry("sso:")).await?;
    let expected = [
        "/a/clusters/root:shop/b",
        &format!("x-more-authentication.kcp.io%2fcluster-name: {cluster}"),
        &format!("x-more-authentication.kcp.io%2fscopes: cluster:{cluster}"),
        "x-remote-group: system:authenticated",
        "x-who: sso:ann",
    ];
    assert_eq!(seen(&backend, &stranger.with_token(&issuer.token(json!({})))?, expected[0]).await?, expected);
    let token = robot(&team).await?;
    let account = seen(&backend, &stranger.with_token(&token)?, "/a").await?;
    assert!(
        account.contains(&"x-who: system:serviceaccount:default:robot".into()) && account.contains(&expected[1].into())
    );
    let forged = format!("{}AAAA", &token[..token.len() - 4]);
    stranger.with_token(&forged)?.at("").get("/a").await?.expect(401).map(drop)
}

#[tokio::test]
async fn a_shard_has_additional_mappings() -> Result<()> {
    let (site, backend) = (Site::new()?, Mock::start(|_, _, _| json!({})).await?);
    let vouching = renamed(site.mapping("/services/a/", &backend.url, &backend.authority));
    let mut plain = vouching.clone();
    json_patch::merge(&mut plain, &json!({"path": "/services/b", "proxy_client_cert": null, "proxy_client_key": null}));
    let file = site.files.flag("additional-mappings-file", json!([vouching, plain]));
    let mut server = warren().user("ann", &[]).flags([file]).start().await?;
    let (ann, wrong) = (server.user("ann")?, server.admin().with_token("wrong")?);
    let expected = ["/services/a/x", "x-remote-group: system:authenticated", "x-remote-uid: ann", "x-who: ann"];
    assert_eq!(seen(&backend, &ann, expected[0]).await?, expected);
    assert_eq!(seen(&backend, &ann.without_token(), "/services/a").await?, ["/services/a"]);
    wrong.at("").get("/services/a").await?.expect(401)?;
    assert_eq!(seen(&backend, &wrong, "/services/b").await?, ["/services/b", "authorization: Bearer wrong"]);

    site.files.save("additional-mappings-file", json!([site.mapping("/", &backend.url, &backend.authority)]));
    assert!(format!("{:#}", server.restart().await.unwrap_err()).contains("entry 1: path: the shard serves /"));
    Ok(())
}

#[tokio::test]
async fn a_bad_mapping_file_gives_one_message() -> Result<()> {
    let site = Site::new()?;
    let root = site.shard().start().await?;
    let other_key = site.files.save("other.key", site.ca.issue("other", "").key);
    for (change, cause) in [
        (json!({"path": "a"}), "path: it must start with /"),
        (json!({"path": "/clusters"}), "path: it is mapped twice"),
        (json!({"path": "/a/{name}"}), "path: only one {cluster}"),
        (json!({"path": null}), "missing field `path`"),
        (json!({"backend": "http://127.0.0.1"}), "backend: expected a URL"),
        (json!({"backendServerCA": "a"}), "backendServerCA: unknown field"),
        (json!({"user_header": "a b"}), "user_header: invalid"),
        (json!({"backend_server_ca": "missing"}), "backend_server_ca missing: No such file"),
        (json!({"proxy_client_key": other_key}), "proxy_client_cert with proxy_client_key"),
        (
            json!({"proxy_client_cert": "", "proxy_client_key": ""}),
            "proxy_client_cert and proxy_client_key are required",
        ),
    ] {
        let (mut mapping, logs) = (site.mapping("/a", "https://127.0.0.1", &site.ca.pem()), Files::new());
        json_patch::merge(&mut mapping, &change);
        let mut proxy = Process::start(site.command(&root, &[mapping])?, logs.0.path().join("log"))?;
        let (status, log) = (proxy.exited().await?, proxy.logs());
        assert!(
            !status.success() && log.lines().count() == 1 && log.contains(&format!("mapping-file: entry 2: {cause}")),
            "{log}"
        );
    }
    Ok(())
}
