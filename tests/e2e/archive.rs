//! `warren backup`, `warren restore` and `warren import`.

mod asleep;
mod finalizers;
mod limits;
mod partial;
mod rights;
mod room;
mod versions;
mod whole;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use flate2::read::GzDecoder;
use serde_json::{Value, json};
use warren_harness::{Client, MERGE_PATCH, Server, single_context};
use warren_meta::Object;

use crate::identity::robot;
use crate::shards::pair::{bind, export_widgets};
use crate::support::*;

/// Runs `warren` as the admin. An error holds what it printed.
async fn run(server: &Server, arguments: &str) -> Result<String> {
    shell(server.root_directory(), &format!("target/release/warren {arguments} --kubeconfig .kcp/admin.kubeconfig"))
        .await
}

async fn refusal(server: &Server, arguments: &str) -> String {
    format!("{:#}", run(server, arguments).await.expect_err(arguments))
}

/// The objects of an archive, by their keys.
fn objects(file: impl AsRef<Path>) -> Result<BTreeMap<String, Value>> {
    let mut text = String::new();
    GzDecoder::new(std::fs::File::open(file)?).read_to_string(&mut text)?;
    let lines = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).unwrap().unset(&["object"]));
    Ok(lines.map(|mut line| (line["key"].text().to_owned(), line["value"].take())).collect())
}

/// `root:org`, with a provider and a tenant that has a Widget. Returns the tenant.
async fn organization(root: &Client) -> Result<Client> {
    let org = workspace(root, "org").await?;
    export_widgets(&workspace(&org, "provider").await?).await?;
    let tenant = workspace(&org, "tenant").await?;
    bind(&tenant, "root:org:provider", "widgets").await?;
    tenant.post(WIDGETS, &example_widget()).await?.ok()?;
    Ok(tenant)
}

/// All Widgets, as the provider at this path sees them.
async fn served(root: &Client, provider: &str) -> Result<Value> {
    let export = root.workspace(provider).get(&format!("{EXPORTS}/widgets")).await?.ok()?;
    let all = root.at(&format!("/services/apiexport/{}/widgets/clusters/*", cluster_of(&export)));
    Ok(all.get(ALL_WIDGETS).await?.ok()?["items"].take())
}

#[tokio::test]
async fn a_tree_moves_to_another_server_and_back_without_what_was_deleted_there() -> Result<()> {
    let (a, b, files) = (warren().start().await?, warren().own_etcd().start().await?, Files::new());
    let (tenant, file) = (organization(&a.admin()).await?, files.save("org.archive", ""));
    tenant.post(CONFIG_MAPS, &config_map("doomed")).await?.ok()?;
    workspace(&tenant, "doomed").await?;
    let before = served(&a.admin(), "root:org:provider").await?;
    run(&a, &format!("backup root:org -o {file}")).await?;
    run(&b, &format!("restore {file} root:org")).await?;
    assert_eq!(served(&b.admin(), "root:org:provider").await?[0].uid(), before[0].uid());

    let there = b.admin().workspace("root:org:tenant");
    there.delete(&format!("{CONFIG_MAPS}/doomed")).await?.ok()?;
    there.delete(&format!("{WORKSPACES}/doomed")).await?.ok()?;
    until_gone(&there, &format!("{WORKSPACES}/doomed")).await?;
    there.patch(&format!("{WIDGETS}/first"), MERGE_PATCH, &json!({"spec": {"size": 9}})).await?.ok()?;
    run(&b, &format!("backup root:org -o {file}")).await?;
    assert!(refusal(&a, &format!("restore {file} root:org")).await.contains("--replace"));
    let version = tenant.get(CONFIG_MAPS).await?.ok()?["metadata"]["resourceVersion"].take();
    let resume = format!("{CONFIG_MAPS}?resourceVersion={}", version.text());
    let mut watch = tenant.watch(&resume).await?;
    run(&a, &format!("restore {file} root:org --replace")).await?;

    while watch.next_line().await?.is_some() {}
    tenant.get(&format!("{resume}&watch=true")).await?.expect(410)?;
    assert_eq!(names(&tenant.get(CONFIG_MAPS).await?.ok()?), ["kube-root-ca.crt"]);
    tenant.workspace("root:org:tenant:doomed").get(CONFIG_MAPS).await?.expect(404)?;
    let after = served(&a.admin(), "root:org:provider").await?;
    assert_eq!((after[0].uid(), &after[0]["spec"]["size"]), (before[0].uid(), &json!(9)));
    workspace(&tenant, "new").await.map(drop)
}

#[tokio::test]
async fn beside_its_original_an_archive_becomes_a_clone() -> Result<()> {
    let (server, files) = (warren().start().await?, Files::new());
    let (root, file) = (server.admin(), files.save("org.archive", ""));
    let tenant = organization(&root).await?;
    let (token, before) = (robot(&tenant).await?, served(&root, "root:org:provider").await?);
    let mut child = config_map("child");
    child["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "example.com/v1", "kind": "Widget", "name": "first", "uid": before[0].uid()}]);
    tenant.post(CONFIG_MAPS, &child).await?.ok()?;
    let words = files.flag("passphrase-file", "\u{feff}open sesame\r\n");
    run(&server, &format!("backup root:org -o {file} {words}")).await?;
    assert!(objects(&file).is_err());
    assert!(refusal(&server, &format!("restore {file} root:twin")).await.contains("is encrypted"));
    let wrong = files.flag("passphrase-file", "open barley");
    assert!(refusal(&server, &format!("restore {file} root:twin {wrong}")).await.contains("passphrase is wrong"));
    let words = files.flag("passphrase-file", "open sesame");
    assert!(run(&server, &format!("restore {file} root:twin {words}")).await?.contains("as a clone"));
    settled(&server).await?;

    let (twin, cloned) = (root.workspace("root:twin:tenant"), served(&root, "root:twin:provider").await?);
    assert_eq!((served(&root, "root:org:provider").await?, cloned.items().len()), (before.clone(), 1));
    assert!(cloned[0].uid() != before[0].uid() && cluster_of(&cloned[0]) != cluster_of(&before[0]));
    let child = twin.get(&format!("{CONFIG_MAPS}/child")).await?.ok()?;
    assert_eq!(child["metadata"]["ownerReferences"][0]["uid"], cloned[0].uid());
    tenant.with_token(&token)?.get("/api").await?.expect(200)?;
    twin.with_token(&token)?.get("/api").await?.expect(403)?;
    let key = async |path| {
        anyhow::Ok(
            root.workspace(path).get("/api/v1/namespaces/kcp-system/secrets/widgets").await?.ok()?["data"].take(),
        )
    };
    assert_ne!(key("root:org:provider").await?, key("root:twin:provider").await?);
    Ok(())
}

#[tokio::test]
async fn what_is_encrypted_at_rest_is_not_backed_up_in_plain_text_unasked() -> Result<()> {
    let files = Files::new();
    let config = format!(
        "{{apiVersion: apiserver.config.k8s.io/v1, kind: EncryptionConfiguration,
          resources: [{{resources: [secrets], providers: [{{aesgcm: {{keys: [{{name: one, secret: {}=}}]}}}}]}}]}}",
        "A".repeat(43)
    );
    let server = warren().flags([files.flag("encryption-provider-config", yaml(&config))]).start().await?;
    let (team, file) = (workspace(&server.admin(), "team").await?, files.save("archive", ""));
    let backup = format!("backup root:team -o {file}");
    team.post(SECRETS, &json!({"metadata": {"name": "login"}, "stringData": {"word": "sesame"}})).await?.ok()?;
    assert!(refusal(&server, &backup).await.contains("--passphrase-file"));
    assert_eq!(std::fs::read(&file)?, b"");
    run(&server, &format!("{backup} {}", files.flag("passphrase-file", "open sesame"))).await?;
    run(&server, &format!("{backup} --allow-plain-text")).await?;
    assert!(objects(&file)?.values().any(|object| object.name() == "login"));
    Ok(())
}

/// The file is of what the README's walk-through leaves. It is never made again: a new format gets another beside it.
#[tokio::test]
async fn an_archive_of_format_1_restores_whole() -> Result<()> {
    let script = "
        echo walk-through > passphrase
        warren restore tests/e2e/fixtures/format-1.archive root
        warren restore tests/e2e/fixtures/format-1-encrypted.archive root:again --passphrase-file passphrase
        for tenant in alice again; do kubectl ws :root:$tenant; kubectl --as alice get widgets; done
    ";
    // The second is a clone, whose Widget has no status yet.
    expect_on(&warren().start().await?, script, &["Restored", "Restored", "first 3 Ready", "first 3"]).await.map(drop)
}

/// Warren stands in for kcp, whose API it has.
#[tokio::test]
async fn an_import_keeps_names_and_identities_and_only_reads() -> Result<()> {
    let (source, target) = (warren().start().await?, warren().start().await?);
    let tenant = organization(&source.admin()).await?;
    settled(&source).await?;
    let version = async || anyhow::Ok(tenant.get(CONFIG_MAPS).await?.ok()?["metadata"].take());
    let (before, widgets) = (version().await?, served(&source.admin(), "root:org:provider").await?);
    let import = format!("import --context shard-base --into {}", target.kubeconfig().display());
    let said = run(&source, &import).await?;
    ensure!(!said.contains("Skipped") && said.contains("in 4 workspaces"), "{said}");
    assert_eq!(version().await?, before);
    let imported = served(&target.admin(), "root:org:provider").await?;
    assert_eq!((imported[0].uid(), cluster_of(&imported[0])), (widgets[0].uid(), cluster_of(&widgets[0])));
    workspace(&target.admin().workspace("root:org"), "new").await.map(drop)
}

/// A mock stands in for kcp, since Warren stores no such object.
#[tokio::test]
async fn an_import_skips_by_name_an_object_of_over_125_levels() -> Result<()> {
    let kcp = Mock::start(|_, path, _| {
        let nesting = |levels: usize| {
            let data = (1..levels).fold(json!(1), |inner, _| json!([inner]));
            json!({"metadata": {"namespace": "default", "name": format!("l{levels}")}, "data": data})
        };
        match path.rsplit('/').next().unwrap() {
            "cluster" => json!({"metadata": {"annotations": {"kcp.io/cluster": "root"}}}),
            "v1" => json!({"resources": [{"name": "configmaps", "verbs": ["list"]}]}),
            "configmaps" => json!({"items": [nesting(126), nesting(125), nesting(200)]}),
            _ => json!({}),
        }
    });
    let (kcp, files) = (kcp.await?, Files::new());
    let cluster = json!({"server": kcp.url, "certificate-authority": files.save("ca.crt", &kcp.authority)});
    let (source, file) = (files.flag("kubeconfig", single_context(cluster, json!({}))), files.save("archive", ""));
    let said =
        shell(files.0.path(), &format!("target/release/warren import {source} -o {file} --allow-partial")).await?;
    for name in ["l126", "l200"] {
        assert!(said.contains(&format!("default/{name}\": an object nests more than 125 levels")), "{said}");
    }
    assert_eq!(Vec::from_iter(objects(&file)?.into_keys()), ["root/configmaps/default/l125"]);
    Ok(())
}
