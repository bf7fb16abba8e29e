- name: a terminator on a type in use says how many workspaces it leaves out
  given:
    - tenant WorkspaceType/shop: {}
    - tenant Workspace/first: {spec: {type: {path: "root:tenant", name: shop}}}
  request:
    tenant WorkspaceType/shop: &terminator {spec: {terminator: true}}
  admitted: *terminator
  warns: 1 existing workspace(s)
- name: on a type that is not in use it says nothing
  given:
    - tenant WorkspaceType/shop: {}
  request:
    tenant WorkspaceType/shop: *terminator
  admitted: *terminator
