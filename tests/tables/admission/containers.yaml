- name: an object needs its namespace
  request:
    tenant Secret/nowhere/login: {}
  refused: namespaces "nowhere" not found
- name: a namespace that is being deleted takes nothing new
  given:
    - tenant Namespace/app: {metadata: {finalizers: [example.com/hold]}}
    - tenant Namespace/app: deleted
  request:
    tenant Secret/app/login: {}
  refused: because it is being terminated
- name: a binding that is being deleted takes nothing new
  given:
    - consumer Widget/default/held: {metadata: {finalizers: [example.com/hold]}}
    - consumer APIBinding/widgets: deleted
  request:
    consumer Widget/default/new: {}
  refused: APIBinding is terminating
- name: the namespace default stays
  request:
    tenant Namespace/default: deleted
  refused: this namespace may not be deleted
- name: root's binding of workspaces stays
  groups: ["system:masters"]
  request:
    APIBinding/tenancy.kcp.io: deleted
  refused: the server depends on this binding
