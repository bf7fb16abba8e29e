//! Which clusters a start wakes, given their checkpoints.

use warren_meta::{ClusterName, yaml};

use super::world::{Step, World};
use crate::survey::Survey;
use crate::wakes::Item;

/// Returns the workspaces in which keys are due, after a crash that came straight after these writes.
fn woken_after_crash(settled: &World, writes: &str) -> Vec<&'static str> {
    let mut world = settled.fork();
    for step in yaml::parse_as::<Vec<Step>>(writes.as_bytes()).unwrap() {
        world.write(&step).unwrap();
    }
    world.crash();
    let woken = world.woken_clusters();
    let is_woken = |name: &&str| woken.contains(&settled.cluster_of(name).unwrap());
    ["@root", "provider", "consumer", "tenant"].into_iter().filter(is_woken).collect()
}

#[tokio::test]
async fn a_start_wakes_only_the_clusters_that_unseen_writes_concern() {
    let mut settled = World::start().await;
    settled.checkpoint();
    for (writes, woken) in [
        ("[]", &[][..]),
        ("- ConfigMap/default/a: {}", &["@root"]),
        ("- provider ConfigMap/default/a: {}", &["provider"]),
        ("- consumer ConfigMap/default/a: {}", &["consumer"]),
        ("- provider APIExport/other: {}", &["provider"]),
        ("- tenant LogicalCluster/cluster: {metadata: {labels: {a: b}}}", &["@root", "tenant"]),
        ("- Workspace/tenant: erased", &["@root", "tenant"]),
    ] {
        assert_eq!(woken_after_crash(&settled, writes), woken, "{writes}");
    }
    let woken = woken_after_crash(&settled, "- provider APIExport/widgets: erased");
    assert!(woken.contains(&"consumer") && !woken.contains(&"tenant"), "{woken:?}");
}

#[tokio::test]
async fn other_rules_bring_a_look_over_every_cluster() {
    let mut world = World::start().await;
    world.checkpoint();
    let tenant = world.cluster_of("tenant").unwrap();
    let state = world.with_asleep(&tenant);
    let looks = |rules| {
        let mut survey = Survey::new(rules);
        let mut names = Vec::<ClusterName>::new();
        while survey.backlog() > 0 {
            survey.walk_on(&state);
            if let Some(Item::LookOver(name, _)) = survey.next_look(&state) {
                names.extend((!name.is_system()).then_some(name));
            }
        }
        names
    };
    assert_eq!(looks(0), []);
    let names = looks(1);
    assert_eq!((names.len(), &names[0], &names[3]), (4, &ClusterName::ROOT, &tenant), "what sleeps comes last");
}
