- name: a binding needs the verb bind
  request:
    tenant APIBinding/widgets: &binding {spec: {reference: {export: {path: "root:provider", name: widgets}}}}
  refused: no permission to bind to export root:provider:widgets
- name: with it the binding is admitted
  given:
    - provider ClusterRole/binder: {rules: [{verbs: [bind], apiGroups: [apis.kcp.io], resources: [apiexports]}]}
    - provider ClusterRoleBinding/binder: {roleRef: {kind: ClusterRole, name: binder}, subjects: [{kind: User, name: ann}]}
  request:
    tenant APIBinding/widgets: *binding
  admitted: {}
- name: an export that does not exist looks the same as one that is closed
  request:
    tenant APIBinding/tools: {spec: {reference: {export: {path: "root:provider", name: tools}}}}
  refused: no permission to bind to export root:provider:tools
- name: a type's default binding needs the verb too
  request:
    tenant WorkspaceType/shop: {spec: {defaultAPIBindings: [{path: "root:provider", export: widgets}]}}
  refused: no permission to bind
- name: so does an endpoint slice
  request:
    tenant APIExportEndpointSlice/widgets: {spec: {export: {path: "root:provider", name: widgets}}}
  refused: no permission to bind
- name: a malformed reference does not pass the check
  request:
    tenant APIBinding/widgets: {spec: {reference: {export: {path: ["root:provider"], name: widgets}}}}
  refused: the object has an unexpected shape
