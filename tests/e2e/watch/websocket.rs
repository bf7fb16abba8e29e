//! Watches over a WebSocket.

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use tungstenite::protocol::frame::Frame;
use tungstenite::protocol::frame::coding::{Control, Data, OpCode};
use warren_harness::{Client, Launch, MERGE_PATCH, Server, eventually};

use crate::operations::metric;
use crate::support::websocket::{UPGRADE, WebSocket};
use crate::support::*;

fn watch_of(name: &str) -> String {
    format!("{CONFIG_MAPS}?watch=true&fieldSelector=metadata.name%3D{name}")
}

fn as_protocol(token: &str) -> String {
    format!("base64url.bearer.authorization.k8s.io.{}", BASE64_URL_SAFE_NO_PAD.encode(token))
}

/// What a server does with the same WebSockets.
async fn transcript(server: &Server) -> Result<Vec<Value>> {
    let (admin, mut seen) = (server.admin(), Vec::new());
    let created = eventually("the namespace", async || admin.post(CONFIG_MAPS, &config_map("a")).await?.ok()).await?;
    let path = format!("{}&resourceVersion={}", watch_of("a"), version_of(&created));
    admin.patch(&format!("{CONFIG_MAPS}/a"), MERGE_PATCH, &json!({"data": {"b": "two\nlines"}})).await?.ok()?;
    admin.delete(&format!("{CONFIG_MAPS}/a")).await?.ok()?;

    let mut socket = WebSocket::open(&admin, &path).await?;
    seen.push(json!([socket.headers["sec-websocket-accept"], socket.headers["upgrade"], socket.headers["connection"]]));
    for _ in 0..2 {
        let event = socket.event().await?;
        seen.push(json!([event["type"], event["object"]["kind"], event["object"]["data"]]));
    }
    socket.send(Frame::message("ignored", OpCode::Data(Data::Text), true)).await?;
    socket.send(Frame::ping("there?")).await?;
    let (header, payload) = socket.frame().await?;
    seen.push(json!([header.opcode == OpCode::Control(Control::Pong), String::from_utf8(payload)?]));
    let brief = format!("{}&resourceVersion=0&timeoutSeconds=1", watch_of("none"));
    seen.push(WebSocket::open(&admin, &brief).await?.closing().await?.into());

    let token = as_protocol(server.token("root")?);
    let anonymous = admin.without_token();
    let named = format!("/api/v1/watch/namespaces/default/configmaps/a?resourceVersion={}", version_of(&created));
    for (client, path, protocols) in [
        (&admin, named.as_str(), "one".into()),
        (&admin, CONFIG_MAPS, "one".into()),
        (&server.user("stranger")?, &path, "one".into()),
        (&anonymous, &path, format!("{token}, base64.binary.k8s.io")),
        (&anonymous, &path, format!("{}, one", as_protocol("wrong"))),
        (&anonymous, &path, format!("{token}, {token}, one")),
        (&anonymous, &path, format!("{token}!, one")),
        (&anonymous, &path, token.clone()),
    ] {
        let headers = format!("{UPGRADE}Origin: http://localhost\r\nSec-WebSocket-Protocol: {protocols}\r\n");
        let answer = WebSocket::ask(client, path, &headers).await?;
        seen.push(json!([answer.status, answer.headers.get("sec-websocket-protocol")]));
    }
    let old_version = UPGRADE.replace("Version: 13", "Version: 8") + "Origin: http://localhost\r\n";
    seen.push(WebSocket::ask(&admin, &path, &old_version).await?.status.into());
    Ok(seen)
}

#[tokio::test]
async fn it_is_served_as_kube_apiserver_serves_it() -> Result<()> {
    let start = |launch: Launch| launch.user("root", &["system:masters"]).user("stranger", &[]).start();
    let (ours, theirs) = tokio::try_join!(start(warren()), start(Launch::kube_apiserver()))?;
    let seen = transcript(&ours).await?;
    assert_eq!(seen[0][0], "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
    assert_eq!(seen, transcript(&theirs).await?);
    Ok(())
}

#[tokio::test]
async fn it_counts_as_a_watch_and_a_connection_and_ends_as_they_do() -> Result<()> {
    let mut server = warren().user("ann", &[]).flags(["--max-watches-per-workspace=2"]).start().await?;
    let team = workspace(&server.admin(), "team").await?;
    let (ann, path) = (hand_over(&server, &team, "ann").await?, watch_of("a"));
    let connections = metric(&server, "warren_connections ").await?;
    let (mut first, second) = (WebSocket::open(&ann, &path).await?, WebSocket::open(&ann, &path).await?);
    assert_eq!(metric(&server, "warren_connections ").await?, connections + 2.0);
    assert_eq!(WebSocket::ask(&ann, &path, UPGRADE).await?.status, 429);

    first.send(Frame::close(None)).await?;
    assert_eq!(first.closing().await?, 1000);
    drop((first, second));
    let are_gone = async || {
        ensure!(metric(&server, "warren_connections ").await? == connections);
        tokio::try_join!(WebSocket::open(&ann, &path), WebSocket::open(&ann, &path))
    };
    let (mut revoked, _) = eventually("their places to be free", are_gone).await?;

    team.delete(&format!("{CLUSTER_ROLE_BINDINGS}/ann")).await?.ok()?;
    team.post(CONFIG_MAPS, &config_map("a")).await?.ok()?;
    assert_eq!(revoked.closing().await?, 1000);

    let mut last = WebSocket::open(&team, &watch_of("b")).await?;
    let (status, code) = tokio::join!(server.process.terminate(), last.closing());
    assert!(status?.success() && code? == 1000, "a stop must end it cleanly");
    Ok(())
}

#[tokio::test]
async fn a_wrong_frame_closes_it_with_the_cause() -> Result<()> {
    let server = warren().start().await?;
    for (fault, bytes, code) in [
        ("no mask", &[0x81, 0x00][..], 1002),
        ("an unknown opcode", &[0x83, 0x80, 0, 0, 0, 0], 1002),
        ("compressed", &[0xc1, 0x80, 0, 0, 0, 0], 1002),
        ("a long ping", &[0x89, 0xfe, 1, 0, 0, 0, 0, 0], 1002),
        ("an endless message", &[0x82, 0xff, 0x7f, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0], 1009),
    ] {
        let mut socket = WebSocket::open(&server.admin(), &watch_of("a")).await?;
        socket.send_bytes(bytes).await?;
        assert_eq!(socket.closing().await?, code, "{fault}");
    }
    Ok(())
}

#[tokio::test]
async fn a_page_of_another_site_cannot_use_the_browsers_certificate() -> Result<()> {
    let (files, ca) = (Files::new(), Ca::new());
    let server = warren().flags([files.flag("client-ca-file", ca.pem())]).start().await?;
    let admin: Client = certified(&server, &ca.issue("ann", "system:kcp:admin")).await?;
    for (agent, origin, status) in [
        ("Mozilla/5.0", "https://server", 101),
        ("Mozilla/5.0", "https://other.example", 403),
        ("Go-http-client/1.1", "http://localhost", 101),
    ] {
        let headers = format!("{UPGRADE}User-Agent: {agent}\r\nOrigin: {origin}\r\n");
        assert_eq!(WebSocket::ask(&admin, &watch_of("a"), &headers).await?.status, status, "{agent} at {origin}");
    }
    Ok(())
}
