- name: a new workspace is Ready at once, with its cluster and its first content
  when:
    - Workspace/new: {metadata: {finalizers: [core.kcp.io/logicalcluster]}, spec: {type: {path: root, name: universal}}}
  then:
    - Workspace/new: {spec: {URL: "https://external.example/clusters/root:new"}, status: {phase: Ready}}
    - new LogicalCluster/cluster: {spec: {owner: {name: new, uid: uid of Workspace/new}}}
    - new ServiceAccount/default/default: {}
    - new APIBinding/tenancy.kcp.io-*: {status: {phase: Bound}}
- name: a workspace that selects no shard waits
  when:
    - Workspace/new: {spec: {type: {path: root, name: universal}, location: {selector: {matchLabels: {name: moon}}}}}
  then:
    - Workspace/new:
        spec: {cluster: null}
        status: {phase: Scheduling, conditions: [{type: WorkspaceScheduled, status: "False", reason: Unschedulable}]}
- name: a deleted workspace has its cluster deleted
  when:
    - Workspace/tenant: deleted
  then:
    - tenant LogicalCluster/cluster: {metadata: {deletionTimestamp: "*"}}
- name: another's finalizer keeps the cluster
  given:
    - Workspace/tenant: {metadata: {finalizers: [core.kcp.io/logicalcluster, example.com/hold]}}
  when:
    - Workspace/tenant: deleted
- name: an inactive cluster shows on its workspace
  when:
    - tenant LogicalCluster/cluster: {metadata: {annotations: {core.kcp.io/inactive: "true"}}}
  then:
    - Workspace/tenant: {status: {phase: Ready, conditions: [{type: Accessible, status: "False", reason: Inactive}]}}
- name: a workspace whose cluster has vanished is lost, and stays
  when:
    - tenant LogicalCluster/cluster: erased
  then:
    - Workspace/tenant: {status: {phase: Unavailable, conditions: [{type: WorkspaceClusterFound, reason: Lost}]}}
- name: a Workspace that cannot be read is not scheduled again
  when:
    - Workspace/tenant: {spec: {cluster: 1}}
  fails: has an unexpected shape
- name: a deleted Workspace stays while its LogicalCluster cannot be read
  given:
    - tenant LogicalCluster/cluster: {spec: {owner: damaged}}
  when:
    - Workspace/tenant: deleted
  fails: has an unexpected shape
