- name: a manifest that leaves the system's metadata out keeps it
  request:
    consumer APIBinding/widgets: {metadata: {labels: null, finalizers: null}}
  admitted: {metadata: {labels: {internal.apis.kcp.io/export: "*"}, finalizers: [apis.kcp.io/apibinding-finalizer]}}
- name: one that says otherwise is refused
  request:
    tenant LogicalCluster/cluster: {metadata: {annotations: {kcp.io/path: "root:provider"}}}
  refused: is set by the system
- name: an export shows its real path
  request:
    tenant APIExport/tools: {metadata: {annotations: {kcp.io/path: root}}}
  admitted: {metadata: {annotations: {kcp.io/path: "root:tenant"}}}
- name: no CRD is in one of kcp's groups
  request:
    tenant CustomResourceDefinition/things.tenancy.kcp.io:
      spec: {group: tenancy.kcp.io, scope: Cluster, names: {plural: things, kind: Thing}, versions: []}
  refused: tenancy.kcp.io is a reserved group
- name: no type below root is named root
  request:
    tenant WorkspaceType/root: {}
  refused: the name root is reserved
