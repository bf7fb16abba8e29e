//! What a provider's new schema does to its consumers' stored objects.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{APPLY_PATCH, Client, MERGE_PATCH, Server};
use warren_meta::Object;

use super::{EXPORT, bind, claim, provider, schema};
use crate::support::hook::Hook;
use crate::support::{
    BINDINGS, SCHEMAS, WIDGETS, condition, establish, example_crd, hand_over, names, until, warren, widget, workspace,
    yaml,
};

const FIRST: &str = "/apis/example.com/v1/namespaces/default/widgets/first";
const FIRST_V2: &str = "/apis/example.com/v2/namespaces/default/widgets/first";

/// Ann's workspace binds Widgets, and the user `operator` serves them.
struct Scene {
    server: Server,
    /// The operator's way into Ann's workspace.
    virtual_url: String,
}

impl Scene {
    async fn new() -> Result<Self> {
        let server = warren().user("ann", &[]).user("operator", &[]).start().await?;
        let (provider, base) = provider(&server.admin(), "provider").await?;
        claim(&provider, json!([])).await?;
        let tenant = workspace(&server.admin(), "tenant").await?;
        let cluster = bind(&tenant, "provider").await?;
        hand_over(&server, &tenant, "ann").await?;
        Ok(Self { server, virtual_url: format!("{base}/{cluster}") })
    }

    fn ann(&self) -> Result<Client> {
        Ok(self.server.user("ann")?.workspace("root:tenant"))
    }

    fn operator(&self) -> Result<Client> {
        Ok(self.server.user("operator")?.at(&self.virtual_url))
    }

    /// Names the schema in the export, after creating it unless it exists.
    async fn offer(&self, schema: &Value) -> Result<()> {
        let provider = self.server.admin().workspace("root:provider");
        let created = provider.post(SCHEMAS, schema).await?;
        assert!([201, 409].contains(&created.status), "{}", created.text());
        let resource =
            json!({"group": "example.com", "name": "widgets", "schema": schema.name(), "storage": {"crd": {}}});
        provider.patch(EXPORT, MERGE_PATCH, &json!({"spec": {"resources": [resource]}})).await?.ok().map(drop)
    }

    async fn until_serving(&self, schema: &Value) -> Result<()> {
        let serves = |binding: &Value| binding["status"]["boundResources"][0]["schema"]["name"] == schema.name();
        until(&self.ann()?, &format!("{BINDINGS}/provider"), serves).await.map(drop)
    }

    async fn roll_out(&self, schema: &Value) -> Result<()> {
        self.offer(schema).await?;
        self.until_serving(schema).await
    }
}

/// A schema with one version for each list of the spec's properties. The last is stored.
fn with_specs(prefix: &str, versions: &[(&str, &str)], hook: Option<&Hook>) -> Value {
    let mut schema = schema(prefix);
    let version = |(name, properties): &(&str, &str)| {
        let mut version = schema["spec"]["versions"][0].clone();
        version["name"] = (*name).into();
        version["storage"] = (*name == versions[versions.len() - 1].0).into();
        version["schema"]["properties"]["spec"]["properties"] = yaml(&format!("{{{properties}}}"));
        version
    };
    schema["spec"]["versions"] = versions.iter().map(version).collect();
    schema["spec"]["conversion"] = match hook {
        Some(hook) => {
            let webhook = json!({"clientConfig": hook.client_config("convert"), "conversionReviewVersions": ["v1"]});
            json!({"strategy": "Webhook", "webhook": webhook})
        }
        None => json!({"strategy": "None"}),
    };
    schema
}

const SIZE: &str = "size: {type: integer}";
const SIZE_AND_OWNER: &str = "size: {type: integer}, owner: {type: string}";
const LENGTH: &str = "length: {type: integer}";

fn owned_widget() -> Value {
    let mut first = widget("first", 1);
    first["spec"]["owner"] = "ann".into();
    first
}

#[tokio::test]
async fn a_field_that_a_schema_lacks_is_back_after_the_rollback() -> Result<()> {
    let mut scene = Scene::new().await?;
    let parts = |fields| format!("parts: {{type: array, items: {{type: object, properties: {{{fields}}}}}}}");
    let good = with_specs("good", &[("v1", &format!("{SIZE_AND_OWNER}, {}", parts(SIZE_AND_OWNER)))], None);
    scene.roll_out(&good).await?;
    let mut first = owned_widget();
    first["spec"]["parts"] = json!([{"size": 1, "owner": "a"}, {"size": 2, "owner": "b"}]);
    scene.ann()?.post(WIDGETS, &first).await?.ok()?;

    scene.roll_out(&with_specs("bad", &[("v1", &format!("{SIZE}, {}", parts(SIZE)))], None)).await?;
    let ready = json!({"status": {"phase": "Ready"}});
    let written = scene.operator()?.patch(&format!("{FIRST}/status"), MERGE_PATCH, &ready).await?.ok()?;
    assert_eq!(written["spec"], json!({"size": 1, "parts": [{"size": 1}, {"size": 2}]}));
    scene.operator()?.patch(FIRST, MERGE_PATCH, &json!({"spec": {"owner": null}})).await?.ok()?;
    scene.server.restart().await?;
    let mut edited = scene.ann()?.get(FIRST).await?.ok()?;
    edited["spec"] = json!({"size": 5, "parts": [{"size": 2}]});
    assert_eq!(scene.ann()?.put(FIRST, &edited).await?.ok()?["spec"], edited["spec"]);

    scene.roll_out(&good).await?;
    let back = scene.ann()?.get(FIRST).await?.ok()?;
    assert_eq!(back["spec"], json!({"size": 5, "owner": "ann", "parts": [{"size": 2, "owner": "b"}]}));
    assert_eq!(back["status"]["phase"], "Ready");
    Ok(())
}

#[tokio::test]
async fn a_consumer_removes_a_hidden_field_by_naming_it() -> Result<()> {
    let scene = Scene::new().await?;
    let (ann, good) = (scene.ann()?, with_specs("good", &[("v1", SIZE_AND_OWNER)], None));
    scene.roll_out(&good).await?;
    let apply = async |object: &Value, manager: &str| {
        ann.patch(&format!("{WIDGETS}/{}?fieldManager={manager}", object.name()), APPLY_PATCH, object).await?.ok()
    };
    for name in ["nulled", "released", "kept"] {
        let mut object = owned_widget();
        object["metadata"]["name"] = name.into();
        apply(&object, "git").await?;
    }
    scene.roll_out(&with_specs("bad", &[("v1", SIZE)], None)).await?;
    ann.patch(&format!("{WIDGETS}/nulled"), MERGE_PATCH, &json!({"spec": {"owner": null}})).await?.ok()?;
    apply(&widget("released", 1), "git").await?;
    apply(&widget("kept", 1), "other").await?;

    scene.roll_out(&good).await?;
    let list = ann.get(WIDGETS).await?.ok()?;
    let owners = Value::from_iter(list["items"].items().iter().map(|item| json!([item.name(), item["spec"]["owner"]])));
    assert_eq!(owners, json!([["kept", "ann"], ["nulled", null], ["released", null]]));
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_field_that_only_the_writers_version_lacks_survives_its_write() -> Result<()> {
    let (scene, hook) = (Scene::new().await?, Hook::start().await?);
    for (prefix, newer, hook) in [("named", SIZE, None), ("converted", LENGTH, Some(&hook))] {
        scene.roll_out(&with_specs(prefix, &[("v2", newer), ("v1", SIZE_AND_OWNER)], hook)).await?;
        scene.ann()?.post(WIDGETS, &owned_widget()).await?.ok()?;
        let ready = json!({"status": {"phase": "Ready"}});
        scene.operator()?.patch(&format!("{FIRST_V2}/status"), MERGE_PATCH, &ready).await?.ok()?;
        assert_eq!(scene.ann()?.get(FIRST).await?.ok()?["spec"], owned_widget()["spec"], "{prefix}");
        scene.ann()?.delete(FIRST).await?.ok()?;
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_schema_that_drops_a_stored_version_is_held_back_until_nothing_is_stored_in_it() -> Result<()> {
    let (scene, hook) = (Scene::new().await?, Hook::start().await?);
    let ann = scene.ann()?;
    ann.post(WIDGETS, &widget("first", 7)).await?.ok()?;
    scene.roll_out(&with_specs("both", &[("v1", SIZE), ("v2", LENGTH)], Some(&hook))).await?;

    let only_new = with_specs("new", &[("v2", LENGTH)], None);
    scene.offer(&only_new).await?;
    let has_answered = |binding: &Value| {
        binding["status"]["boundResources"][0]["schema"]["name"] == only_new.name()
            || condition(binding, "BindingUpToDate")["reason"] == "StoredVersionMissing"
    };
    let binding = until(&ann, &format!("{BINDINGS}/provider"), has_answered).await?;
    let why = condition(&binding, "BindingUpToDate")["message"].text();
    assert!(why.contains(r#"lacks the version v1, in which objects such as "first" are stored"#), "{binding}");

    ann.put(FIRST_V2, &ann.get(FIRST_V2).await?.ok()?).await?.ok()?;
    scene.until_serving(&only_new).await?;
    assert_eq!(ann.get(FIRST_V2).await?.ok()?["spec"], json!({"length": 7}));
    Ok(())
}

#[tokio::test]
async fn a_default_on_the_status_itself_is_there_from_the_create_on() -> Result<()> {
    let scene = Scene::new().await?;
    let pending = json!({"phase": "Pending"});
    let mut bound = schema("defaulted");
    bound["spec"]["versions"][0]["schema"]["properties"]["status"]["default"] = pending.clone();
    scene.roll_out(&bound).await?;
    let mut crd = example_crd();
    let version = &mut crd["spec"]["versions"][0];
    version["selectableFields"] = json!([{"jsonPath": ".status.phase"}]);
    version["schema"]["openAPIV3Schema"]["properties"]["status"]["default"] = pending.clone();
    version["schema"]["openAPIV3Schema"]["x-kubernetes-validations"] = json!([{"rule": "self.status.phase != ''"}]);
    let own = hand_over(&scene.server, &workspace(&scene.server.admin(), "own").await?, "ann").await?;
    establish(&own, &crd).await?;

    for client in [&scene.ann()?, &own] {
        let mut watch = client.watch(WIDGETS).await?;
        let mut forged = widget("first", 1);
        forged["status"] = json!({"phase": "Forged"});
        let applied =
            client.patch(&format!("{WIDGETS}/second?fieldManager=m"), APPLY_PATCH, &widget("second", 1)).await?;
        for answer in [
            applied.ok()?,
            watch.next().await?["object"].take(),
            client.post(&format!("{WIDGETS}?dryRun=All"), &forged).await?.ok()?,
            client.post(WIDGETS, &forged).await?.ok()?,
            client.get(FIRST).await?.ok()?,
        ] {
            assert_eq!(answer["status"], pending);
        }
    }
    let selected = own.get(&format!("{WIDGETS}?fieldSelector=status.phase%3DPending")).await?.ok()?;
    assert_eq!(names(&selected), ["first", "second"]);
    Ok(())
}
