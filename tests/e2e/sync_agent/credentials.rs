//! The kubeconfigs with which the agent reaches its service cluster.

use std::fs;

use super::*;

#[tokio::test]
async fn the_agent_takes_a_version_1_certificate_and_a_proxy() -> Result<()> {
    let (files, proxy) = (Files::new(), ForwardProxy::start(None).await?);
    let root = Shape::authority("root").signed_by(None);
    let cluster = warren().flags([files.flag("client-ca-file", root.pem())]).start().await?;
    let service = cluster.admin();
    let mut scene = Scene::on(cluster, service, "wrong", "{}").await?;

    let mut shape = Shape::version_1("agent");
    shape.subject.push((rcgen::DnType::OrganizationName, "system:kcp:admin".into()));
    let pair = shape.signed_by(Some(&root)).pair();
    let mut config = yaml(&fs::read_to_string(scene.publishing.path("service"))?);
    config["clusters"][0]["cluster"]["proxy-url"] = format!("http://{}", proxy.address).into();
    config["users"][0]["user"] =
        json!({"client-certificate": files.save("crt", pair.certificate), "client-key": files.save("key", pair.key)});
    fs::write(scene.publishing.path("service"), config.to_string())?;
    scene.agent.restart()?;

    scene.until_ready(true).await?;
    assert_eq!(proxy.take_connections()[0], format!("tunnel 127.0.0.1:{}", scene.cluster.port()));
    Ok(())
}
