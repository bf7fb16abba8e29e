- name: a new workspace gets its owner and its parent's default type
  request:
    tenant Workspace/new: {}
  admitted:
    metadata: {annotations: {experimental.tenancy.kcp.io/owner: '*"username":"ann"}'}}
    spec: {type: {path: root, name: universal}}
- name: a type whose name a template left null is the default one
  request:
    tenant Workspace/new: {spec: {type: {name: null}}}
  admitted: {spec: {type: {path: root, name: universal}}}
- name: a type needs the verb use
  given:
    - provider WorkspaceType/shop: {}
  request:
    tenant Workspace/new: {spec: {type: {path: "root:provider", name: shop}}}
  refused: unable to use workspace type root:provider:shop
- name: a type limits its parents
  request:
    tenant Workspace/new: {spec: {type: {path: root, name: organization}}}
  refused: only allows [root:root] parent workspaces
- name: nobody chooses a workspace's cluster
  groups: ["system:masters"]
  request:
    tenant Workspace/new: {spec: {cluster: cluster of provider}}
  refused: spec.cluster is set by the system
- name: the manifest that made a workspace keeps what the system filled in
  request:
    Workspace/tenant: {spec: null}
  admitted: {spec: {cluster: "*", URL: "*/clusters/root:tenant", type: {name: universal}}}
- name: a malformed spec does not pass for an empty one
  request:
    tenant Workspace/new: {spec: {type: {path: root, name: [universal]}}}
  refused: the object has an unexpected shape
# A second step for one object is a patch, which is stored in whatever shape it has.
- name: a type that cannot be read cannot be used
  given: &unreadable
    - tenant WorkspaceType/shop: {}
    - tenant WorkspaceType/shop: {spec: {limitAllowedParents: {none: "true"}}}
  request:
    tenant Workspace/new: {spec: {type: {name: shop}}}
  refused: workspace type root:tenant:shop cannot be read
- name: nor can one that extends it
  given:
    - tenant WorkspaceType/shop: {}
    - tenant WorkspaceType/stall: {spec: {extend: {with: [{path: "root:tenant", name: shop}]}}}
    - tenant WorkspaceType/shop: {spec: {initializer: "true"}}
  request:
    tenant Workspace/new: {spec: {type: {name: stall}}}
  refused: workspace type root:tenant:shop cannot be read
- name: it can be repaired
  given: *unreadable
  request:
    tenant WorkspaceType/shop: &repaired {spec: {limitAllowedParents: {none: true}}}
  admitted: *repaired
