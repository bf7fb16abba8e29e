- name: a workspace that another shard has scheduled here gets its cluster
  when:
    - "@parent Workspace/far":
        mirroredFrom: east
        metadata: {annotations: {core.kcp.io/shard: root}, labels: {tenancy.kcp.io/phase: Scheduling}}
        spec: {cluster: far, URL: "https://external.example/clusters/root:parent:far", type: {path: root, name: universal}}
  then:
    - "@far LogicalCluster/cluster":
        metadata: {annotations: {kcp.io/path: "root:parent:far"}}
        spec: {owner: {cluster: parent, name: far}}
- name: a workspace that is scheduled to a third shard gets none
  when:
    - "@parent Workspace/far":
        mirroredFrom: east
        metadata: {annotations: {core.kcp.io/shard: west}, labels: {tenancy.kcp.io/phase: Scheduling}}
        spec: {cluster: far, URL: "https://external.example/clusters/root:parent:far", type: {path: root, name: universal}}
