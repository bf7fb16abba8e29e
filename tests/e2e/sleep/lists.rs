//! Lists in pages, and across workspaces.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::Client;
use warren_meta::Object;

use super::on_both_backends;
use crate::sharing::{accept, bind, claim, provider};
use crate::support::{
    ALL_WIDGETS, BINDINGS, CONFIG_MAPS, SLEEPY, WIDGETS, asleep, cluster_of, config_map, hand_over, loads, master,
    names, sized, version_of, warren, widget, workspace,
};

/// `path` has a query.
async fn in_pages(client: &Client, path: &str) -> Result<Vec<Vec<Value>>> {
    let mut pages = Vec::new();
    let mut token = String::new();
    loop {
        let page = client.get(&format!("{path}&continue={token}")).await?.ok()?;
        pages.push(page["items"].items().to_vec());
        token = page["metadata"]["continue"].text().into();
        if token.is_empty() {
            return Ok(pages);
        }
    }
}

fn places(objects: &[Value]) -> Vec<(&str, &str)> {
    objects.iter().map(|object| (cluster_of(object), object.name())).collect()
}

#[tokio::test]
async fn a_continue_token_and_an_exact_version_outlast_a_sleep() -> Result<()> {
    for launch in on_both_backends() {
        let server = launch.start().await?;
        let ann = hand_over(&server, &workspace(&server.admin(), "tenant").await?, "ann").await?;
        for name in ["a", "b", "c"] {
            ann.post(CONFIG_MAPS, &config_map(name)).await?.ok()?;
        }
        let everywhere = master(&server).await?.workspace("*");
        let only_c = format!("{CONFIG_MAPS}?fieldSelector=metadata.name%3Dc");
        asleep(&server).await?;
        let first = ann.get(&format!("{CONFIG_MAPS}?limit=1")).await?.ok()?;
        let exact = format!("resourceVersion={}&resourceVersionMatch=Exact", version_of(&first));
        asleep(&server).await?;
        ann.delete(&format!("{CONFIG_MAPS}/c")).await?.ok()?;
        ann.post(CONFIG_MAPS, &config_map("bb")).await?.ok()?;

        asleep(&server).await?;
        let second =
            ann.get(&format!("{CONFIG_MAPS}?limit=2&continue={}", first["metadata"]["continue"].text())).await?;
        let second = second.ok()?;
        assert_eq!((names(&second), version_of(&second)), (vec!["b", "c"], version_of(&first)));
        assert_eq!(second["metadata"]["remainingItemCount"], 1);
        asleep(&server).await?;
        assert_eq!(
            names(&ann.get(&format!("{CONFIG_MAPS}?{exact}")).await?.ok()?),
            ["a", "b", "c", "kube-root-ca.crt"]
        );
        asleep(&server).await?;
        assert_eq!(names(&everywhere.get(&format!("{only_c}&{exact}")).await?.ok()?), ["c"]);
        assert!(names(&everywhere.get(&only_c).await?.ok()?).is_empty());
    }
    Ok(())
}

#[tokio::test]
async fn a_list_of_all_workspaces_is_whole_and_wakes_none() -> Result<()> {
    const LABELLED: &str = "/api/v1/configmaps?labelSelector=large";
    for launch in on_both_backends() {
        let server = launch.start().await?;
        let mut written = Vec::new();
        // Together they are more than is read before an answer starts.
        for tenant in 0..4 {
            let tenant = workspace(&server.admin(), &format!("tenant-{tenant}")).await?;
            for name in ["a", "b", "c"] {
                let mut large = sized(name, 700_000);
                large.set_label("large", "yes");
                written.push(tenant.post(CONFIG_MAPS, &large).await?.ok()?);
            }
        }
        let mut wanted = places(&written);
        wanted.sort_unstable();
        let everywhere = master(&server).await?.workspace("*");
        let before = asleep(&server).await?;

        let whole = everywhere.get(LABELLED).await?.ok()?;
        assert_eq!(places(whole["items"].items()), wanted);
        assert!(whole["items"].items().iter().all(|object| object["data"] == written[0]["data"]));
        for limit in [1, 5, 1000] {
            let pages = in_pages(&everywhere, &format!("{LABELLED}&limit={limit}")).await?;
            assert!(pages.iter().all(|page| page.len() <= limit));
            assert_eq!(places(&pages.concat()), wanted, "in pages of {limit}");
        }
        let mut watch = everywhere.watch(LABELLED).await?;
        for place in &wanted {
            let event = watch.next().await?;
            assert_eq!((cluster_of(&event["object"]), event["object"].name()), *place);
        }
        assert_eq!(loads(&server).await?, before);
    }
    Ok(())
}

#[tokio::test]
async fn a_providers_lists_wake_no_consumer() -> Result<()> {
    let claims = || json!([{"resource": "configmaps", "verbs": ["*"]}]);
    for launch in on_both_backends() {
        let server = launch.start().await?;
        let (provider, base) = provider(&server.admin(), "provider").await?;
        claim(&provider, claims()).await?;
        let mut consumers = Vec::new();
        let mut accepting = Vec::new();
        for (name, binds, accepts) in [("a", true, true), ("b", true, false), ("c", false, false), ("d", true, true)] {
            let tenant = workspace(&server.admin(), name).await?;
            tenant.post(CONFIG_MAPS, &config_map("settings")).await?.ok()?;
            if binds {
                consumers.push(bind(&tenant, "provider").await?);
                tenant.post(WIDGETS, &widget("own", 1)).await?.ok()?;
            }
            if accepts {
                accept(&tenant, claims()).await?;
                accepting.extend(consumers.last().cloned());
            }
        }
        consumers.sort();
        accepting.sort();
        let shared = server.user("operator")?.at(&format!("{base}/*"));
        let flat = shared.at(&base.replace("/apiexport/", "/flat/").replace("/clusters", ""));

        let settings = "/api/v1/configmaps?fieldSelector=metadata.name%3Dsettings";
        for (client, path, wanted) in [
            (&shared, format!("{ALL_WIDGETS}?limit=0"), &consumers),
            (&shared, format!("{ALL_WIDGETS}?limit=1"), &consumers),
            (&shared, format!("{BINDINGS}?limit=0"), &consumers),
            (&shared, format!("{BINDINGS}?limit=2"), &consumers),
            (&shared, settings.into(), &accepting),
            (&shared, format!("{settings}&limit=1"), &accepting),
            (&flat, format!("{ALL_WIDGETS}?limit=0"), &consumers),
            (&flat, "/api/v1/namespaces?limit=0".into(), &consumers),
        ] {
            let before = asleep(&server).await?;
            let pages = in_pages(client, &path).await?;
            assert_eq!(Vec::from_iter(pages.iter().flatten().map(cluster_of)), *wanted, "{path}");
            // Each request wakes the provider, whose roles grant it.
            assert!(loads(&server).await? <= before + pages.len() as f64, "{path}");
        }
        asleep(&server).await?;
        assert_eq!(in_pages(&shared, &format!("{ALL_WIDGETS}?limit=1")).await?.len(), consumers.len());
    }
    Ok(())
}

#[tokio::test]
async fn a_list_that_has_expired_can_go_on_in_the_present() -> Result<()> {
    let mut server = warren().flags([SLEEPY]).start().await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    tenant.post(CONFIG_MAPS, &config_map("a")).await?.ok()?;
    let first = tenant.get(&format!("{CONFIG_MAPS}?limit=1")).await?.ok()?;
    tenant.post(CONFIG_MAPS, &config_map("b")).await?.ok()?;
    // The history does not outlast the process.
    server.restart().await?;
    let tenant = server.admin().workspace("root:tenant");
    let go_on = async |from: &Value| {
        tenant.get(&format!("{CONFIG_MAPS}?limit=1&continue={}", from["metadata"]["continue"].text())).await
    };
    let refusal = go_on(&first).await?.expect(410)?.json()?;
    assert_eq!(names(&go_on(&refusal).await?.ok()?), ["b"]);
    Ok(())
}
