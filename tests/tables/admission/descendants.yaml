- name: a workspace within the limit is admitted
  given:
    - tenant LogicalCluster/cluster: &limit {metadata: {annotations: {warren.io/max-workspaces: "1"}}}
  request:
    tenant Workspace/first: &workspace {spec: {type: {path: root, name: universal}}}
  admitted: {}
- name: a child cannot escape its parent's limit
  given:
    - tenant LogicalCluster/cluster: *limit
    - tenant Workspace/first: *workspace
  request:
    tenant:first Workspace/second: *workspace
  refused: root:tenant has 1 workspaces below it
