//! An archive may be older than its provider's schema, or than its consumers' objects.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::*;

const V2_WIDGETS: &str = "/apis/example.com/v2/namespaces/default/widgets";

/// Calls `size` of v1 `gigabytes` in v2.
async fn converter() -> Result<Mock> {
    Mock::start(|_, _, review| {
        let request = &review["request"];
        let field = if request["desiredAPIVersion"] == "example.com/v1" { "size" } else { "gigabytes" };
        let convert = |object: &Value| {
            let (mut converted, spec) = (object.clone(), &object["spec"]);
            converted["apiVersion"] = request["desiredAPIVersion"].clone();
            converted["spec"] = json!({field: spec.get("size").or(spec.get("gigabytes"))});
            converted
        };
        let objects = Vec::from_iter(request["objects"].items().iter().map(convert));
        let response = json!({"uid": request["uid"], "result": {"status": "Success"}, "convertedObjects": objects});
        json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response})
    })
    .await
}

/// The last version is the one that is stored.
fn schema(versions: &[&str], converter: &Mock) -> Value {
    let version = |name: &&str| {
        let field = if *name == "v1" { "size" } else { "gigabytes" };
        let spec = json!({"type": "object", "properties": {field: {"type": "integer"}}});
        let schema = json!({"type": "object", "properties": {"spec": spec}});
        json!({"name": name, "served": true, "storage": versions.last() == Some(name), "schema": schema})
    };
    let mut schema = yaml(
        "{apiVersion: apis.kcp.io/v1alpha1, kind: APIResourceSchema, spec: {group: example.com, scope: Namespaced,
          names: {plural: widgets, singular: widget, kind: Widget, listKind: WidgetList}}}",
    );
    schema.set(&["metadata", "name"], format!("{}.widgets.example.com", versions.concat()));
    schema["spec"]["versions"] = versions.iter().map(version).collect();
    if versions.len() > 1 {
        let config = json!({"url": converter.url, "caBundle": BASE64_STANDARD.encode(&converter.authority)});
        let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": config});
        schema["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
    }
    schema
}

struct Scene {
    server: Server,
    converter: Mock,
    provider: Client,
    tenant: Client,
    files: Files,
}

impl Scene {
    /// The tenant has the Widget `first`, in v1.
    async fn new() -> Result<Self> {
        let (server, converter) = (warren().start().await?, converter().await?);
        let (provider, tenant) =
            (workspace(&server.admin(), "provider").await?, workspace(&server.admin(), "tenant").await?);
        for versions in [&["v1"][..], &["v1", "v2"], &["v2"]] {
            provider.post(SCHEMAS, &schema(versions, &converter)).await?.ok()?;
        }
        provider.post(EXPORTS, &yaml(include_str!("../../../config/examples/widgets-export.yaml"))).await?.ok()?;
        bind(&tenant, "root:provider", "widgets").await?;
        tenant.post(WIDGETS, &widget("first", 3)).await?.ok()?;
        Ok(Self { server, converter, provider, tenant, files: Files::new() })
    }

    async fn backup(&self, path: &str) -> Result<String> {
        let file = self.files.save("archive", "");
        run(&self.server, &format!("backup {path} -o {file}")).await.map(|_| file)
    }

    /// Names a schema in the export, and returns its name.
    async fn offer(&self, prefix: &str) -> Result<String> {
        let name = format!("{prefix}.widgets.example.com");
        let resources = json!([{"group": "example.com", "name": "widgets", "schema": name, "storage": {"crd": {}}}]);
        let patch = json!({"spec": {"resources": resources}});
        self.provider.patch(&format!("{EXPORTS}/widgets"), MERGE_PATCH, &patch).await?.ok().map(|_| name)
    }

    async fn roll_out(&self, prefix: &str) -> Result<()> {
        let name = self.offer(prefix).await?;
        self.until_bound(|bound| bound["schema"]["name"] == name).await
    }

    async fn until_bound(&self, wanted: impl Fn(&Value) -> bool) -> Result<()> {
        let path = format!("{BINDINGS}/widgets");
        until(&self.tenant, &path, |binding| wanted(&binding["status"]["boundResources"][0])).await.map(drop)
    }

    async fn in_v2(&self) -> Result<Value> {
        self.tenant.get(&format!("{V2_WIDGETS}/first")).await?.ok()
    }

    async fn rewrite(&self) -> Result<()> {
        self.tenant.put(&format!("{V2_WIDGETS}/first"), &self.in_v2().await?).await?.ok().map(drop)
    }

    /// The arguments that try a schema with these versions.
    fn check(&self, versions: &[&str]) -> String {
        let file = self.files.save("schema.json", schema(versions, &self.converter));
        format!("check-export -f {file} root:provider:widgets")
    }
}

#[tokio::test]
async fn an_object_in_a_dropped_version_is_refused_by_name_until_it_can_be_converted() -> Result<()> {
    let scene = Scene::new().await?;
    let file = scene.backup("root:tenant").await?;
    scene.roll_out("v1v2").await?;
    scene.rewrite().await?;
    scene.roll_out("v2").await?;
    for place in ["root:tenant --replace", "root:twin"] {
        let said = refusal(&scene.server, &format!("restore {file} {place}")).await;
        assert!(said.contains("widgets.example.com default/first in root:t") && said.contains("is in v1"), "{said}");
    }
    assert_eq!(scene.in_v2().await?["spec"], json!({"gigabytes": 3}));

    scene.roll_out("v1v2").await?;
    run(&scene.server, &format!("restore {file} root:tenant --replace")).await?;
    scene.until_bound(|bound| bound["storageVersions"] == json!(["v1", "v2"])).await?;
    assert_eq!(scene.in_v2().await?["spec"], json!({"gigabytes": 3}));
    Ok(())
}

#[tokio::test]
async fn a_binding_that_held_a_schema_back_is_restored_as_it_was() -> Result<()> {
    let scene = Scene::new().await?;
    scene.roll_out("v1v2").await?;
    scene.offer("v2").await?;
    let is_waiting = |binding: &Value| condition(binding, "BindingUpToDate")["reason"] == "StoredVersionMissing";
    until(&scene.tenant, &format!("{BINDINGS}/widgets"), is_waiting).await?;
    run(&scene.server, &format!("restore {} root:tenant --replace", scene.backup("root:tenant").await?)).await?;
    settled(&scene.server).await?;
    assert_eq!(scene.tenant.get(&format!("{WIDGETS}/first")).await?.ok()?["spec"], json!({"size": 3}));
    Ok(())
}

#[tokio::test]
async fn a_provider_is_not_restored_to_before_the_version_of_its_consumers_objects() -> Result<()> {
    let scene = Scene::new().await?;
    let restore = format!("restore {} root:provider --replace", scene.backup("root:provider").await?);
    scene.roll_out("v1v2").await?;
    run(&scene.server, &restore).await?;
    scene.until_bound(|bound| bound["schema"]["name"] == "v1.widgets.example.com").await?;
    scene.roll_out("v1v2").await?;
    scene.rewrite().await?;
    let said = refusal(&scene.server, &restore).await;
    assert!(said.contains("widgets.example.com default/first in root:tenant is in v2"), "{said}");
    assert_eq!(scene.in_v2().await?["spec"], json!({"gigabytes": 3}));
    Ok(())
}

#[tokio::test]
async fn check_export_lets_a_version_go_once_nothing_is_stored_in_it() -> Result<()> {
    let scene = Scene::new().await?;
    scene.tenant.post(WIDGETS, &widget("second", 1)).await?.ok()?;
    scene.roll_out("v1v2").await?;
    scene.rewrite().await?;
    settled(&scene.server).await?;
    let said = refusal(&scene.server, &scene.check(&["v2"])).await;
    assert!(said.contains("version v1 is dropped, but objects are stored in it"), "{said}");
    scene.tenant.delete(&format!("{WIDGETS}/second")).await?.ok()?;
    settled(&scene.server).await?;
    assert!(run(&scene.server, &scene.check(&["v2"])).await?.contains("Checked 1 object(s)"));
    Ok(())
}

#[tokio::test]
async fn check_export_does_not_pass_a_version_that_it_could_not_try() -> Result<()> {
    let scene = Scene::new().await?;
    let check = scene.check(&["v1", "v2"]);
    assert!(refusal(&scene.server, &check).await.contains("version v2 was not tried"));
    run(&scene.server, &format!("{check} --allow-partial")).await.map(drop)
}
