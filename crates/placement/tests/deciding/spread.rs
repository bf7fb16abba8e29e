use crate::support::*;

#[test]
fn spread_by_cluster_takes_the_best_that_have_room() {
    let cases = [
        ("", "maxGroups: 2", 1, "", "c=1 d=1"),
        ("", "maxGroups: 2", 1, "a=1", "a=1 d=1"),
        ("", "minGroups: 2", 1, "", "a=1 b=1 c=1 d=1"),
        ("", "minGroups: 5", 1, "a=1", "SchedulerError a=1"),
        (DYNAMIC, "maxGroups: 2", 5, "a=1 b=1", "a=2 b=3"),
        (DYNAMIC, "maxGroups: 2", 12, "a=1 b=1", "b=3 d=9"),
        (DYNAMIC, "maxGroups: 2", 15, "a=1 b=1", "c=6 d=9"),
        (DYNAMIC, "maxGroups: 2", 16, "a=1 b=1", "SchedulerError a=1 b=1"),
        ("replicaScheduling: {}", "maxGroups: 1", 4, "", "a=1 b=1 c=1 d=1"),
    ];
    for (strategy, constraint, replicas, current, expected) in cases {
        let placement = format!("spreadConstraints: [{{{constraint}}}], {strategy}");
        let found = outcome(&binding(replicas, current, &placement), &plain_fleet("a=1 b=2 c=6 d=9"));
        assert_eq!(found, expected, "{placement}");
    }
}

#[test]
fn spread_by_region_takes_the_best_regions_that_have_enough_clusters() {
    let members = [("as1", 30), ("eu1", 9), ("eu2", 8), ("us1", 3), ("us2", 2), ("us3", 1)];
    let fleet = fleet(members.map(|(name, pods)| cluster(name, pods, &format!("spec: {{region: {}}}", &name[..2]))));
    let cases = [
        ("", "maxGroups: 1", "maxGroups: 2", 1, "us1=1 us2=1"),
        ("", "maxGroups: 1", "maxGroups: 2", 5, "eu1=5 eu2=5"),
        ("", "maxGroups: 3", "maxGroups: 1", 5, "eu1=5"),
        ("", "minGroups: 2, maxGroups: 2", "minGroups: 2, maxGroups: 3", 5, "as1=5 eu1=5 eu2=5"),
        ("", "maxGroups: 2", "minGroups: 5, maxGroups: 5", 5, "eu1=5 eu2=5 us1=5 us2=5 us3=5"),
        ("", "maxGroups: 2", "minGroups: 6", 1, "SchedulerError"),
        ("", "minGroups: 4", "minGroups: 4", 1, "SchedulerError"),
        (AGGREGATED, "maxGroups: 1", "maxGroups: 2", 20, "as1=20"),
        (AGGREGATED, "maxGroups: 1", "minGroups: 2", 17, "eu1=9 eu2=8"),
        (AGGREGATED, "maxGroups: 1", "minGroups: 2", 20, "Unschedulable"),
    ];
    for (strategy, regions, clusters, replicas, expected) in cases {
        let placement =
            format!("spreadConstraints: [{{spreadByField: region, {regions}}}, {{{clusters}}}], {strategy}");
        assert_eq!(outcome(&binding(replicas, "", &placement), &fleet), expected, "{placement}");
    }
}

#[test]
fn components_go_whole_to_a_cluster_that_has_room_for_a_set() {
    let components = "components: [{name: manager, replicas: 1, replicaRequirements: {resourceRequest: {cpu: 2}}},
        {name: worker, replicas: 3, replicaRequirements: {resourceRequest: {cpu: 1}}}]";
    let one = format!("spreadConstraints: [{{minGroups: 1, maxGroups: 1}}], {DYNAMIC}");
    let cases = [
        (one.as_str(), [(9, 4), (4, 5)], "", "b=0"),
        (&one, [(9, 4), (3, 5)], "", "SchedulerError"),
        (&one, [(0, 0), (9, 9)], "a=0", "a=0"),
        (DYNAMIC, [(0, 0), (9, 9)], "", "a=0 b=0"),
    ];
    for (placement, sizes, current, expected) in cases {
        let sized = |(name, (pods, cpu))| {
            cluster(name, pods, &format!("status: {{resourceSummary: {{allocatable: {{cpu: {cpu}}}}}}}"))
        };
        let fleet = fleet(["a", "b"].into_iter().zip(sizes).map(sized));
        assert_eq!(outcome(&binding_with(0, current, placement, components), &fleet), expected, "{sizes:?}");
    }
}
