- name: a tenant cannot lift its own limit
  request:
    tenant LogicalCluster/cluster: &limit {metadata: {annotations: {warren.io/max-bytes: "0"}}}
  refused: is set by the server's operator
- name: the operator can
  groups: &operator ["system:kcp:admin"]
  request:
    tenant LogicalCluster/cluster: *limit
  admitted: *limit
- name: a limit is a number
  groups: *operator
  request:
    tenant LogicalCluster/cluster: {metadata: {annotations: {warren.io/max-bytes: 1Gi}}}
  refused: must be a whole number
- name: a limit on the Workspace is refused with the right place
  groups: *operator
  request:
    Workspace/tenant: *limit
  refused: set it on the workspace's LogicalCluster
