//! The proxy's index wakes no workspace.

use anyhow::Result;

use super::{Site, until_indexed};
use crate::support::{CONFIG_MAPS, SLEEPY, asleep, loads, workspace};

#[tokio::test]
async fn the_index_is_read_while_all_sleep() -> Result<()> {
    let site = Site::new()?;
    let root = site.shard().flags([SLEEPY]).start().await?;
    workspace(&root.admin(), "company").await?;
    workspace(&root.admin().workspace("root:company"), "team").await?;
    let before = asleep(&root).await?;

    let _proxy = site.proxy(&root, &[], &[]).await?;
    let admin = site.admin().await?;
    until_indexed(&admin, 3).await?;
    assert_eq!(loads(&root).await?, before);
    admin.workspace("root:company:team").get(CONFIG_MAPS).await?.ok().map(drop)
}
