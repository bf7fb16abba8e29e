//! Those of tokens, issuers and rights.

use super::*;
use crate::identity::fixtures::{Files, Issuer, authentication_config};

#[tokio::test]
async fn of_what_an_issuer_says() -> Result<()> {
    let (files, issuer) = (Files::new(), Issuer::start().await?);
    let mut entry = issuer.entry("");
    entry["claimMappings"]["groups"] = json!({"claim": "groups", "prefix": "p".repeat(1000)});
    entry["claimValidationRules"] = json!([{"expression": "lists.range(int(claims.work)).all(a, a >= 0)"}]);
    let server = capped(warren().flags([files.flag("authentication-config", authentication_config(&[entry]))])).await?;
    // A client is told only that its token is refused.
    let why_not = async |groups: usize, work: usize| {
        let review = json!({"spec": {"token": issuer.token(json!({"groups": many(groups, |at| json!(at.to_string())), "work": work}))}});
        let answer = server.admin().post("/apis/authentication.k8s.io/v1/tokenreviews", &review).await?.ok()?;
        anyhow::Ok(answer["status"]["error"].as_str().unwrap_or_default().to_owned())
    };
    assert_eq!(why_not(120, 100_000).await?, "");
    assert!(why_not(5000, 1).await?.contains("131072 bytes"));
    let costly = why_not(1, 1_000_000_000).await?;
    assert!(costly.contains("cost"), "{costly}");
    Ok(())
}

#[tokio::test]
async fn of_the_escalation_check() -> Result<()> {
    let server = capped(warren().user("ann", &[])).await?;
    let_in(&server.admin(), "ann").await?;
    grant(&server.admin(), "ann", json!({"verbs": ["get", "create"], "apiGroups": ["*"], "resources": ["*"]})).await?;
    let ann = server.user("ann")?;
    let role = async |side| {
        let names = many(side, |at| json!(format!("n{at}")));
        create(
            &ann,
            ROLES,
            json!({"metadata": {"name": "r"}, "rules": [{"verbs": ["get"], "apiGroups": names, "resources": names}]}),
        )
        .await
    };
    check("50000000 comparisons", [400, 20_000], role).await
}
