//! What a publication's conditions say when its export goes and comes back.

use super::*;

async fn until_condition(scene: &Scene, name: &str, status: &str, words: &str) -> Result<Value> {
    let holds = |found: &Value| {
        let condition = condition(found, name);
        condition["status"] == status && condition["message"].text().contains(words)
    };
    until(&scene.service, &format!("{PUBLISHED_RESOURCES}/widgets"), holds).await
}

#[tokio::test]
async fn without_its_export_a_publication_is_neither_published_nor_ready() -> Result<()> {
    let mut scene = Scene::new("{}").await?;
    let (tenant, cluster) = scene.tenant("tenant").await?;
    until_condition(&scene, "Ready", "True", "").await?;
    let provider = scene.publishing.provider.clone();
    provider.delete(&format!("{EXPORTS}/services")).await?.ok()?;
    until_condition(&scene, "Published", "False", "APIExport").await?;
    let told = until_condition(&scene, "Ready", "False", "APIExport").await?;
    assert_eq!(condition(&told, "Valid")["status"], "True");

    let export = yaml("{apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: services}}");
    provider.post(EXPORTS, &export).await?.ok()?;
    until_condition(&scene, "Ready", "True", "").await?;
    tenant.post(WIDGETS, &widget("a", 1)).await?.ok()?;
    scene.copy(&cluster, "a", |_| true).await?;

    // An agent that starts while the server is away does not leave the conditions as they were.
    scene.agent.kill();
    scene.server.process.kill();
    scene.agent.restart()?;
    until_condition(&scene, "Ready", "False", "cannot be read").await.map(drop)
}
