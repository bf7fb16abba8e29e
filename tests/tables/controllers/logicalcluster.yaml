- name: a cluster that is marked inactive has that phase
  when:
    - tenant LogicalCluster/cluster: {metadata: {annotations: {core.kcp.io/inactive: "true"}}}
  then:
    - tenant LogicalCluster/cluster: {status: {phase: Inactive}}
- name: a cluster is Ready when its last initializer has finished
  given:
    - WorkspaceType/special: {spec: {initializer: true}}
    - Workspace/new: {spec: {type: {path: root, name: special}}}
  when:
    - new LogicalCluster/cluster: {status: {initializers: null}}
  then:
    - new LogicalCluster/cluster: {status: {phase: Ready, conditions: [{type: WorkspaceInitialized, status: "True"}]}}
- name: a deleted cluster keeps what a finalizer holds, and says so
  given:
    - tenant ConfigMap/default/held: {metadata: {finalizers: [example.com/hold]}}
    - tenant ConfigMap/default/free: {}
  when:
    - tenant LogicalCluster/cluster: deleted
  then:
    - tenant ConfigMap/default/free: absent
    - tenant ConfigMap/default/held: {metadata: {deletionTimestamp: "*"}}
    - tenant LogicalCluster/cluster: {status: {conditions: [{type: WorkspaceContentDeleted, status: "False"}]}}
- name: a cluster whose workspace has vanished is closed, and keeps its content
  given:
    - tenant ConfigMap/default/data: {}
  when:
    - Workspace/tenant: erased
  then:
    - tenant LogicalCluster/cluster: {metadata: {labels: {warren.io/orphaned: "*"}}, status: {phase: Unavailable}}
    - tenant ConfigMap/default/data: {}
- name: a LogicalCluster that cannot be read is left alone
  when:
    - tenant LogicalCluster/cluster: {status: {terminators: damaged}}
  fails: has an unexpected shape
- name: a cluster is no orphan because its Workspace cannot be read
  when:
    - Workspace/tenant: {spec: {cluster: 1}}
    - tenant LogicalCluster/cluster: {metadata: {labels: {touched: "true"}}}
  fails: has an unexpected shape
