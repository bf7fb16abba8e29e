//! `--encryption-provider-config-automatic-reload`.

use super::*;
use crate::operations::metric;
use crate::support::until_logged;

pub const RELOAD: &str = "--encryption-provider-config-automatic-reload";
pub const IN_USE: &str = "the changed --encryption-provider-config is in use";

#[tokio::test]
async fn keys_rotate_without_a_restart_and_none_is_dropped_while_it_is_needed() -> Result<()> {
    let identity = json!({"identity": {}});
    let config = Config::new(std::slice::from_ref(&identity))?;
    let mut server = config.launch(warren().own_etcd()).flags([RELOAD]).start().await?;
    let data = create_secret(&server).await?["data"].take();
    let mut other_secret = provider("aesgcm", &[2, 1]);
    other_secret["aesgcm"]["keys"][1]["secret"] = BASE64_STANDARD.encode([9; 32]).into();
    let mut reloads = 0;
    for (providers, refusal, rewrites) in [
        (vec![provider("aesgcm", &[1])], Some("is plain text"), false),
        (vec![provider("aesgcm", &[1]), identity], None, true),
        (vec![provider("aesgcm", &[2])], Some(r#""aesgcm:key1" is the one that writes"#), false),
        (vec![provider("aesgcm", &[2, 1])], None, false),
        (vec![other_secret], Some(r#"needs the key "aesgcm:key1""#), true),
        (vec![provider("aesgcm", &[2])], None, false),
    ] {
        config.write(&providers)?;
        match refusal {
            Some(cause) => until_logged(&server.process, cause, 1).await?,
            None => {
                reloads += 1;
                until_logged(&server.process, IN_USE, reloads).await?;
            }
        }
        if rewrites {
            rewrite_secrets(&server).await?;
        }
    }
    assert!(metric(&server, r#"automatic_reloads_total{status="failure"}"#).await? >= 3.0);
    server.restart().await?;
    assert_eq!(server.admin().get(&format!("{SECRETS}/login")).await?.ok()?["data"], data);
    Ok(())
}
