- name: its admin cannot delete it
  request:
    tenant LogicalCluster/cluster: deleted
  refused: delete its Workspace
- name: a master can
  groups: ["system:masters"]
  request:
    tenant LogicalCluster/cluster: deleted
  admitted: {}
- name: nobody deletes root
  groups: ["system:masters"]
  request:
    LogicalCluster/cluster: deleted
  refused: root cannot be deleted
- name: its spec is the system's
  request:
    tenant LogicalCluster/cluster: {spec: {directlyDeletable: true}}
  refused: spec is set by the system
- name: its status is the system's
  request:
    tenant LogicalCluster/cluster: {status: {phase: Initializing}}
  refused: status is set by the system
- name: a cluster cannot be founded at a path that is taken
  groups: ["system:masters"]
  request:
    "@founded LogicalCluster/cluster": {metadata: {annotations: {kcp.io/path: "root:tenant"}}}
  refused: is malformed or taken
