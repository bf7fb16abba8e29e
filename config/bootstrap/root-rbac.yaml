# What every authenticated user may do in root.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:kcp:tenancy:authenticated:access
roleRef: {kind: ClusterRole, name: "system:kcp:workspace:access"}
subjects:
  - {kind: Group, name: "system:authenticated"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:kcp:authenticated:tenancy:reader
roleRef: {kind: ClusterRole, name: "system:kcp:tenancy:reader"}
subjects:
  - {kind: Group, name: "system:authenticated"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:kcp:apiexport:tenancy:bind
rules:
  - verbs: [bind]
    apiGroups: [apis.kcp.io]
    resources: [apiexports]
    resourceNames: [tenancy.kcp.io]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:kcp:authenticated:apiexport:tenancy:bind
roleRef: {kind: ClusterRole, name: "system:kcp:apiexport:tenancy:bind"}
subjects:
  - {kind: Group, name: "system:authenticated"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:kcp:apiexport:topology:bind
rules:
  - verbs: [bind]
    apiGroups: [apis.kcp.io]
    resources: [apiexports]
    resourceNames: [topology.kcp.io]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:kcp:authenticated:apiexport:topology:bind
roleRef: {kind: ClusterRole, name: "system:kcp:apiexport:topology:bind"}
subjects:
  - {kind: Group, name: "system:authenticated"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:warren:apiexport:workloads:bind
rules:
  - verbs: [bind]
    apiGroups: [apis.kcp.io]
    resources: [apiexports]
    resourceNames: [workloads.warren.io]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:warren:authenticated:apiexport:workloads:bind
roleRef: {kind: ClusterRole, name: "system:warren:apiexport:workloads:bind"}
subjects:
  - {kind: Group, name: "system:authenticated"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:kcp:universal-workspacetype-use
rules:
  - verbs: [use]
    apiGroups: [tenancy.kcp.io]
    resources: [workspacetypes]
    resourceNames: [universal, organization, team]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:kcp:authenticated:universal-workspacetype-use
roleRef: {kind: ClusterRole, name: "system:kcp:universal-workspacetype-use"}
subjects:
  - {kind: Group, name: "system:authenticated"}
---
# The most that any consumer may do with root's exports, whatever its own workspace grants.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:kcp:apiexport:tenancy:maximal-permission-policy
rules:
  - verbs: ["*"]
    apiGroups: [tenancy.kcp.io]
    resources: [workspaces, workspacetypes, workspaceauthenticationconfigurations]
  - verbs: [get, list, watch]
    apiGroups: [tenancy.kcp.io]
    resources: [workspaces/status, workspacetypes/status]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:kcp:authenticated:apiexport:tenancy:maximal-permission-policy
roleRef: {kind: ClusterRole, name: "system:kcp:apiexport:tenancy:maximal-permission-policy"}
subjects:
  - {kind: Group, name: "apis.kcp.io:binding:system:authenticated"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:kcp:apiexport:topology:maximal-permission-policy
rules:
  - verbs: ["*"]
    apiGroups: [topology.kcp.io]
    resources: [partitions, partitionsets]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:kcp:authenticated:apiexport:topology:maximal-permission-policy
roleRef: {kind: ClusterRole, name: "system:kcp:apiexport:topology:maximal-permission-policy"}
subjects:
  - {kind: Group, name: "apis.kcp.io:binding:system:authenticated"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:kcp:apiexport:kcp-admin:maximal-permission-policy
rules:
  - verbs: ["*"]
    apiGroups: [tenancy.kcp.io]
    resources: ["*"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:kcp:authenticated:apiexport:kcp-admin:maximal-permission-policy
roleRef: {kind: ClusterRole, name: "system:kcp:apiexport:kcp-admin:maximal-permission-policy"}
subjects:
  - {kind: Group, name: "apis.kcp.io:binding:system:kcp:admin"}
---
# Bound to --home-workspaces-home-creator-groups.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:kcp:home-clusterworkspace-create
rules:
  - verbs: [get, create]
    apiGroups: [tenancy.kcp.io]
    resources: [workspaces]
    resourceNames: ["~"]
