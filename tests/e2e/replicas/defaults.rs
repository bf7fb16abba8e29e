//! Replicas that are given no flag but where etcd is, and where their keys are.

use anyhow::{Result, ensure};
use rcgen::KeyPair;
use warren_harness::{Etcd, Launch, eventually};

use super::{CONTROLLERS_LEASE, leads};
use crate::identity::{robot, who};
use crate::support::{CONFIG_MAPS, Files, master, settled, until, version_of, warren, workspace};

const ROBOT: &str = "system:serviceaccount:default:robot";

fn replica(etcd: &Etcd) -> Launch {
    warren().flags([format!("--etcd-servers={}", etcd.url())])
}

async fn refusal(launch: Launch) -> String {
    format!("{:#}", launch.start().await.err().expect("it must not start"))
}

#[tokio::test]
async fn one_of_two_replicas_leads_without_a_flag() -> Result<()> {
    let etcd = Etcd::start().await?;
    let first = replica(&etcd).start().await?;
    let key = format!("--service-account-private-key-file={}", first.root_directory().join("sa.key").display());
    let second = replica(&etcd).flags([key]).start().await?;
    assert_eq!([leads(&first.admin()).await?, leads(&second.admin()).await?], [true, false]);
    workspace(&second.admin(), "team").await?;

    // Each has an authority of its own, which both would publish in turn.
    settled(&first).await?;
    let authority = format!("{CONFIG_MAPS}/kube-root-ca.crt");
    let before = version_of(&first.admin().get(&authority).await?.ok()?);
    let master = master(&first).await?.at("");
    let lease = version_of(&master.get(CONTROLLERS_LEASE).await?.ok()?);
    until(&master, CONTROLLERS_LEASE, |renewed| version_of(renewed) > lease).await?;
    assert_eq!(version_of(&second.admin().get(&authority).await?.ok()?), before);
    Ok(())
}

#[tokio::test]
async fn a_replica_that_would_refuse_the_others_tokens_is_refused() -> Result<()> {
    let (etcd, files) = (Etcd::start().await?, Files::new());
    let first = replica(&etcd).start().await?;
    let error = refusal(replica(&etcd)).await;
    assert!(error.contains("sa.key is missing") && error.contains("from another replica"), "{error}");

    let theirs = first.root_directory().join("sa.key").display().to_string();
    let other_key = files.flag("service-account-private-key-file", KeyPair::generate()?.serialize_pem());
    let same_key = format!("--service-account-private-key-file={theirs}");
    for (flags, remedy) in [
        (vec![&*other_key], "--service-account-key-file"),
        (vec![&other_key, "--service-account-key-file", &theirs], "--service-account-key-file"),
        (vec![&same_key, "--service-account-issuer=https://other.example"], "--service-account-issuer"),
        (vec![&same_key, "--api-audiences=other"], "--api-audiences"),
    ] {
        let error = refusal(replica(&etcd).flags(flags)).await;
        assert!(error.contains("each other's service account tokens") && error.contains(remedy), "{error}");
    }

    // A replica that no longer runs keeps nobody out, even if it was killed.
    drop(first);
    replica(&etcd).flags([&other_key, "--leader-election-lease-duration=1s"]).start().await.map(drop)
}

#[tokio::test]
async fn the_key_is_rotated_while_replicas_run_and_start() -> Result<()> {
    let (etcd, files) = (Etcd::start().await?, Files::new());
    let (old, new) = (KeyPair::generate()?, KeyPair::generate()?);
    let accepted = files.flag("service-account-key-file", old.public_key_pem() + &new.public_key_pem());
    let signing = |name: &str, key: &KeyPair| {
        format!("--service-account-private-key-file={}", files.save(name, key.serialize_pem()))
    };
    let first = replica(&etcd).flags([&accepted, &signing("first", &old)]).start().await?;
    let token = robot(&first.admin()).await?;
    let second = replica(&etcd).flags([&accepted, &signing("second", &new)]).start().await?;
    assert_eq!(who(&second.admin().with_token(&token)?).await?["username"], ROBOT);

    // The first follows without a restart, and then the old key goes.
    signing("first", &new);
    files.save("service-account-key-file", new.public_key_pem());
    for server in [&first, &second] {
        eventually("the old key to go", async || {
            ensure!(who(&server.admin().with_token(&token)?).await? == 401);
            Ok(())
        })
        .await?;
    }
    replica(&etcd).flags([&signing("third", &new), "--leader-election-lease-duration=2s"]).start().await?;
    assert!(refusal(replica(&etcd).flags([signing("fourth", &old)])).await.contains("each other's"));
    Ok(())
}
