//! Bad input gets a `Status` that names the cause, and stores nothing.

use anyhow::Result;
use serde_json::json;
use warren_harness::{JSON, MERGE_PATCH, Method};

use crate::support::{CONFIG_MAPS, WIDGETS, establish, example_crd, names, warren, widget, workspace};

#[tokio::test]
async fn is_refused_by_cause() -> Result<()> {
    const YAML: &str = "application/yaml";
    const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
    let server = warren().start().await?;
    let client = workspace(&server.admin(), "team").await?;
    establish(&client, &example_crd()).await?;

    let bomb: String =
        (1..12).map(|level| format!("l{level}: &l{level} [{}]\n", format!("*l{},", level - 1).repeat(9))).collect();
    let widget = |phase: String| json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w", "generateName": phase}});
    let roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
    let huge_role =
        json!({"metadata": {"name": "r"}, "rules": [{"verbs": ["x".repeat(1_600_000)], "nonResourceURLs": ["/"]}]});
    let cases: Vec<(&str, &str, Vec<u8>, u16, &str)> = vec![
        (CONFIG_MAPS, JSON, b"{\"metadata\": ".into(), 400, "json parse error"),
        (CONFIG_MAPS, JSON, b"\xff\xfe".into(), 400, "json parse error"),
        (CONFIG_MAPS, JSON, "[".repeat(100_000).into(), 400, "120 levels"),
        (CONFIG_MAPS, JSON, br#"{"metadata": {"name": "a"}, "data": {"n": 1}}"#.into(), 400, "data"),
        (CONFIG_MAPS, YAML, b"metadata: [unclosed".into(), 400, "YAML"),
        (
            CONFIG_MAPS,
            YAML,
            b"metadata: {name: a}\n---\nmetadata: {name: b}\n".into(),
            400,
            "expected one YAML document, found 2",
        ),
        (CONFIG_MAPS, YAML, format!("l0: &l0 x\n{bomb}").into(), 400, "added by aliases"),
        (CONFIG_MAPS, PROTOBUF, b"k8s\0\x12\xff\xff\xff\xff\x0f".into(), 400, "proto"),
        (CONFIG_MAPS, "text/plain", b"x".into(), 415, "accepted media types"),
        (CONFIG_MAPS, JSON, vec![b' '; (3 << 20) + 1], 413, "limit is 3145728"),
        (roles, JSON, huge_role.to_string().into(), 413, "1540096 can be stored"),
        (roles, JSON, json!({"metadata": {"name": "r".repeat(2000)}}).to_string().into(), 400, "1024 bytes"),
        (CONFIG_MAPS, JSON, br#"{"metadata": {"name": "Not/A\nName"}}"#.into(), 422, "metadata.name"),
        (WIDGETS, JSON, widget("../".into()).to_string().into(), 422, "metadata.generateName"),
        ("/api/v1/namespaces/default/nothings", JSON, b"{}".into(), 404, "could not find the requested resource"),
        ("/clusters/root/api/v1/namespaces", JSON, b"{}".into(), 404, "could not find the requested resource"),
        ("/api/v1/namespaces/%ff/configmaps", JSON, b"{}".into(), 400, "UTF-8"),
    ];
    for (path, content_type, body, code, cause) in cases {
        let status = client.request(Method::POST, path).body(content_type, body).send().await?.json()?;
        assert_eq!((&status["kind"], &status["code"]), (&json!("Status"), &json!(code)), "{cause}: {status}");
        assert!(status["message"].as_str().unwrap().contains(cause), "{cause}: {status}");
    }
    assert_eq!(names(&client.get(CONFIG_MAPS).await?.ok()?), ["kube-root-ca.crt"]);
    for empty in [roles, WIDGETS] {
        assert_eq!(names(&client.get(empty).await?.ok()?), [""; 0]);
    }
    assert!(!server.process.logs().contains("panic"), "{}", server.process.logs());
    Ok(())
}

/// With some of its features, serde_json reads the value of such a key in place of the map, or fails.
#[tokio::test]
async fn a_key_that_the_json_library_uses_itself_stays_a_key() -> Result<()> {
    let mut server = warren().start().await?;
    let mut crd = example_crd();
    let properties = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
    properties["spec"]["x-kubernetes-preserve-unknown-fields"] = true.into();
    establish(&server.admin(), &crd).await?;
    let (raw, number) = ("$serde_json::private::RawValue", "$serde_json::private::Number");
    let mut sent = widget("w", 1);
    sent["spec"]["free"] = json!([{raw: "[1]"}, {raw: 1}, {number: "1"}, {number: "x"}]);
    server.admin().post(WIDGETS, &sent).await?.expect(201)?;
    server.restart().await?;
    let label = json!({"metadata": {"labels": {"a": "b"}}});
    let patched = server.admin().patch(&format!("{WIDGETS}/w"), MERGE_PATCH, &label).await?.ok()?;
    assert_eq!(patched["spec"]["free"], sent["spec"]["free"]);
    Ok(())
}

#[tokio::test]
async fn a_manifest_as_windows_saves_it_reads_like_a_clean_one() -> Result<()> {
    let server = warren().start().await?;
    let manifests = [
        (
            "application/yaml",
            "\u{feff}---\r\n\r\nmetadata:\r\n  name: a\r\ndata:\r\n  text: |\r\n    grüß\r\n    dich\r\n---\r\n",
        ),
        (JSON, "\u{feff}{\"metadata\": {\"name\": \"b\"},\r\n\"data\": {\"text\": \"grüß\\ndich\\n\"}}\r\n"),
    ];
    for (content_type, manifest) in manifests {
        let created =
            server.admin().request(Method::POST, CONFIG_MAPS).body(content_type, manifest).send().await?.ok()?;
        assert_eq!(created["data"], json!({"text": "grüß\ndich\n"}));
    }
    Ok(())
}
