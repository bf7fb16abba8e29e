# For the workspace of a provider that runs tenants' workloads. The sync agent gives the export its claims.
apiVersion: apis.kcp.io/v1alpha2
kind: APIExport
metadata: {name: compute}
---
# The claims name the workload kinds by their identity, which the agent reads from this binding.
apiVersion: apis.kcp.io/v1alpha2
kind: APIBinding
metadata: {name: workloads.warren.io}
spec:
  reference:
    export: {path: root, name: workloads.warren.io}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: sync-agent, namespace: default}
---
apiVersion: v1
kind: Secret
metadata:
  name: sync-agent
  namespace: default
  annotations: {kubernetes.io/service-account.name: sync-agent}
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: sync-agent}
rules:
  - {apiGroups: [apis.kcp.io], resources: [apiexportendpointslices, apibindings], verbs: [get, list, watch]}
  - {apiGroups: [apis.kcp.io], resources: [apiexports], resourceNames: [compute], verbs: [get, update]}
  - {apiGroups: [apis.kcp.io], resources: [apiexports/content], resourceNames: [compute], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: sync-agent}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sync-agent}
subjects: [{kind: ServiceAccount, namespace: default, name: sync-agent}]
---
# Whoever may bind the export gets to run workloads.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: compute-tenant}
rules:
  - {nonResourceURLs: [/], verbs: [access]}
  - {apiGroups: [apis.kcp.io], resources: [apiexports], resourceNames: [compute], verbs: [bind]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: compute-tenants}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: compute-tenant}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: tenants}]
