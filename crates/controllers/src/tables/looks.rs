//! Which clusters a start or a fan-out wakes.

use warren_catalog::consumer_term;
use warren_fairness::Work;
use warren_meta::{ClusterName, yaml};

use super::world::{Step, World};
use crate::audience::Audience;
use crate::cluster::Cluster;
use crate::spread::{Stop, Turn};
use crate::survey::Survey;
use crate::wakes::{Cause, Item, Wakes};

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

#[tokio::test]
async fn a_fan_out_asks_for_a_sleeping_cluster_and_passes_over_a_damaged_one() {
    let world = World::start().await;
    let [provider, consumer] = ["provider", "consumer"].map(|name| world.cluster_of(name).unwrap());
    let state = &world.with_asleep(&consumer);
    let mut queued = None;
    let cause = Cause { cluster: provider.clone(), is_known_elsewhere: false };
    // Every workspace binds this export.
    Wakes::new(Cluster::open(state, &provider).unwrap(), 0, &cause, &mut |item| queued = Some(item))
        .all(Audience::Shared(consumer_term(&ClusterName::ROOT, "tenancy.kcp.io")));
    let Some(Item::FanOut(fan_out)) = queued else { panic!("no fan-out is queued") };

    let mut survey = Survey::new(0);
    let mut woken = Vec::new();
    let turn = Turn { state, survey: &survey, progress: None, has_time: &|| true };
    let stop = turn.fan_out(&fan_out, &mut |item| woken.push(item.cluster()));
    let Stop::Missed { progress, clusters } = stop else { panic!("it has not missed the consumer") };
    assert_eq!(clusters, std::slice::from_ref(&consumer));

    assert!(survey.note_damage(&consumer).is_some() && !survey.is_done_with(&consumer));
    let turn = Turn { state, survey: &survey, progress: progress.as_ref(), has_time: &|| true };
    assert!(matches!(turn.fan_out(&fan_out, &mut |item| woken.push(item.cluster())), Stop::Ended));
    let mut others = [ClusterName::ROOT, provider, world.cluster_of("tenant").unwrap()];
    others.sort();
    assert_eq!(woken, others);
}
