//! A damaged workspace fails what needs it, and nothing else.

use anyhow::Result;
use warren_meta::Object;

use crate::support::{
    CONFIG_MAPS, LOGICAL_CLUSTERS, SLEEPY, asleep, cluster_name, master, toggle_damage, warren, workspace,
};

#[tokio::test]
async fn it_fails_requests_and_lists_by_name_and_tells_strangers_no_more() -> Result<()> {
    let mut server = warren().flags([SLEEPY]).user("stranger", &[]).start().await?;
    let cluster = cluster_name(&workspace(&server.admin(), "broken").await?).await?;
    workspace(&server.admin(), "whole").await?;
    asleep(&server).await?;
    toggle_damage(&mut server, &cluster).await?;
    server.restart().await?;

    let everywhere = master(&server).await?.workspace("*");
    for client in [&server.admin().workspace("root:broken"), &everywhere] {
        let said = client.get(CONFIG_MAPS).await?.expect(500)?.text();
        assert!(said.contains("root:broken") && said.contains("configmaps"), "{said}");
    }
    let said = server.user("stranger")?.workspace("root:broken").get(CONFIG_MAPS).await?.expect(500)?.text();
    assert!(said.contains("root:broken") && !said.contains("configmaps") && !said.contains(&cluster), "{said}");

    server.admin().workspace("root:whole").get(CONFIG_MAPS).await?.ok()?;
    assert_eq!(everywhere.get(LOGICAL_CLUSTERS).await?.ok()?["items"].items().len(), 3);
    Ok(())
}
