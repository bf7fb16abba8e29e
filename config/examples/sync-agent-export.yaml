# For the provider's workspace: an export for the sync agent to fill, and the rights of the user `sync-agent` there.
apiVersion: apis.kcp.io/v1alpha2
kind: APIExport
metadata: {name: services}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: sync-agent}
rules:
  - {nonResourceURLs: [/], verbs: [access]}
  - {apiGroups: [apis.kcp.io], resources: [apiexportendpointslices], verbs: [get, list, watch]}
  - {apiGroups: [apis.kcp.io], resources: [apiresourceschemas], verbs: [get, create]}
  - {apiGroups: [apis.kcp.io], resources: [apiexports], resourceNames: [services], verbs: [get, update]}
  - {apiGroups: [apis.kcp.io], resources: [apiexports/content], resourceNames: [services], verbs: ["*"]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: sync-agent}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sync-agent}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: sync-agent}]
