- name: a migration waits for a destination that has not joined
  given:
    - APIBinding/migration: &binding {spec: {reference: {export: {path: root, name: migration.kcp.io}}}}
  when:
    - LogicalClusterMigration/away: {spec: {logicalCluster: cluster of tenant, destinationShard: moon}}
  then:
    - LogicalClusterMigration/away: {status: {phase: Preparing, conditions: [{type: Completed, reason: DestinationNotFound}]}}
- name: a path in place of a cluster's name fails
  given:
    - APIBinding/migration: *binding
  when:
    - LogicalClusterMigration/away: {spec: {logicalCluster: "root:tenant", destinationShard: moon}}
  then:
    - LogicalClusterMigration/away: {status: {phase: Failed, conditions: [{type: Completed, reason: Refused}]}}
- name: a migration that cannot be read is left alone
  given:
    - APIBinding/migration: *binding
    - LogicalClusterMigration/away: {spec: {logicalCluster: cluster of tenant, destinationShard: moon}}
  when:
    - LogicalClusterMigration/away: {spec: {logicalCluster: 1}}
  fails: has an unexpected shape
