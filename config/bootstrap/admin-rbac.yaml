# The content of system:admin. Its bindings apply in every workspace, and any workspace can refer to its roles.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cluster-admin
rules:
  - verbs: ["*"]
    apiGroups: ["*"]
    resources: ["*"]
  - verbs: ["*"]
    nonResourceURLs: ["*"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cluster-admin
roleRef: {kind: ClusterRole, name: "cluster-admin"}
subjects:
  - {kind: Group, name: "system:masters"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:kcp:admin:cluster-admin
roleRef: {kind: ClusterRole, name: "cluster-admin"}
subjects:
  - {kind: Group, name: "system:kcp:admin"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:discovery
rules:
  - verbs: [get]
    nonResourceURLs: [/api, "/api/*", /apis, "/apis/*", /healthz, /livez, /openapi, "/openapi/*", /readyz, /version, /version/]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:discovery
roleRef: {kind: ClusterRole, name: "system:discovery"}
subjects:
  - {kind: Group, name: "system:authenticated"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:public-info-viewer
rules:
  - verbs: [get]
    nonResourceURLs: [/healthz, /livez, /readyz, /version, /version/]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:public-info-viewer
roleRef: {kind: ClusterRole, name: "system:public-info-viewer"}
subjects:
  - {kind: Group, name: "system:authenticated"}
  - {kind: Group, name: "system:unauthenticated"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:basic-user
rules:
  - verbs: [create]
    apiGroups: [authorization.k8s.io]
    resources: [selfsubjectaccessreviews, selfsubjectrulesreviews]
  - verbs: [create]
    apiGroups: [authentication.k8s.io]
    resources: [selfsubjectreviews]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:basic-user
roleRef: {kind: ClusterRole, name: "system:basic-user"}
subjects:
  - {kind: Group, name: "system:authenticated"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:monitoring
rules:
  - verbs: [get]
    nonResourceURLs: [/metrics, "/healthz/*", "/livez/*", "/readyz/*"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:monitoring
roleRef: {kind: ClusterRole, name: "system:monitoring"}
subjects:
  - {kind: Group, name: "system:monitoring"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:service-account-issuer-discovery
rules:
  - verbs: [get]
    nonResourceURLs: [/.well-known/openid-configuration, /.well-known/openid-configuration/, /openid/v1/jwks, /openid/v1/jwks/]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:service-account-issuer-discovery
roleRef: {kind: ClusterRole, name: "system:service-account-issuer-discovery"}
subjects:
  - {kind: Group, name: "system:serviceaccounts"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:auth-delegator
rules:
  - verbs: [create]
    apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
  - verbs: [create]
    apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: view
  labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: edit
  labels: {rbac.authorization.k8s.io/aggregate-to-admin: "true"}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: admin
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {rbac.authorization.k8s.io/aggregate-to-admin: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:aggregate-to-view
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
  - verbs: [get, list, watch]
    apiGroups: [""]
    resources: [configmaps, namespaces, namespaces/status, resourcequotas, resourcequotas/status, serviceaccounts]
  - verbs: [get, list, watch]
    apiGroups: ["", events.k8s.io]
    resources: [events]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:aggregate-to-edit
  labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
rules:
  - verbs: [get, list, watch]
    apiGroups: [""]
    resources: [secrets]
  - verbs: [create, delete, deletecollection, patch, update]
    apiGroups: [""]
    resources: [configmaps, secrets, serviceaccounts]
  - verbs: [create, delete, deletecollection, patch, update]
    apiGroups: ["", events.k8s.io]
    resources: [events]
  - verbs: [get, list, watch, create, delete, deletecollection, patch, update]
    apiGroups: [coordination.k8s.io]
    resources: [leases]
  - verbs: [impersonate]
    apiGroups: [""]
    resources: [serviceaccounts]
  - verbs: [create]
    apiGroups: [""]
    resources: [serviceaccounts/token]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:aggregate-to-admin
  labels: {rbac.authorization.k8s.io/aggregate-to-admin: "true"}
rules:
  - verbs: [get, list, watch, create, delete, deletecollection, patch, update]
    apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings, roles]
  - verbs: [create]
    apiGroups: [authorization.k8s.io]
    resources: [localsubjectaccessreviews]
---
# In a workspace that has bound workloads.warren.io, these three stand for view, edit and admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:warren:view-with-workloads
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
    - matchLabels: {warren.io/aggregate-to-workloads: view}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:warren:edit-with-workloads
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
    - matchLabels: {warren.io/aggregate-to-workloads: view}
    - matchLabels: {warren.io/aggregate-to-workloads: edit}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:warren:admin-with-workloads
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {rbac.authorization.k8s.io/aggregate-to-admin: "true"}
    - matchLabels: {warren.io/aggregate-to-workloads: view}
    - matchLabels: {warren.io/aggregate-to-workloads: edit}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:warren:view-workloads
  labels: {warren.io/aggregate-to-workloads: view}
rules:
  - verbs: [get, list, watch]
    apiGroups: [""]
    resources:
      - endpoints
      - limitranges
      - persistentvolumeclaims
      - persistentvolumeclaims/status
      - pods
      - pods/log
      - pods/status
      - replicationcontrollers
      - replicationcontrollers/scale
      - replicationcontrollers/status
      - services
      - services/status
  - verbs: [get, list, watch]
    apiGroups: [apps]
    resources:
      - controllerrevisions
      - daemonsets
      - daemonsets/status
      - deployments
      - deployments/scale
      - deployments/status
      - replicasets
      - replicasets/scale
      - replicasets/status
      - statefulsets
      - statefulsets/scale
      - statefulsets/status
  - verbs: [get, list, watch]
    apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers, horizontalpodautoscalers/status]
  - verbs: [get, list, watch]
    apiGroups: [batch]
    resources: [cronjobs, cronjobs/status, jobs, jobs/status]
  - verbs: [get, list, watch]
    apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
  - verbs: [get, list, watch]
    apiGroups: [networking.k8s.io]
    resources: [ingresses, ingresses/status, networkpolicies]
  - verbs: [get, list, watch]
    apiGroups: [policy]
    resources: [poddisruptionbudgets, poddisruptionbudgets/status]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:warren:edit-workloads
  labels: {warren.io/aggregate-to-workloads: edit}
rules:
  - verbs: [create, delete, deletecollection, patch, update]
    apiGroups: [""]
    resources: [persistentvolumeclaims, pods, replicationcontrollers, replicationcontrollers/scale, services]
  - verbs: [create, get]
    apiGroups: [""]
    resources: [pods/attach, pods/exec, pods/portforward]
  - verbs: [create, delete, deletecollection, patch, update]
    apiGroups: [apps]
    resources:
      - daemonsets
      - deployments
      - deployments/scale
      - replicasets
      - replicasets/scale
      - statefulsets
      - statefulsets/scale
  - verbs: [create, delete, deletecollection, patch, update]
    apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
  - verbs: [create, delete, deletecollection, patch, update]
    apiGroups: [batch]
    resources: [cronjobs, jobs]
  - verbs: [create, delete, deletecollection, patch, update]
    apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
  - verbs: [create, delete, deletecollection, patch, update]
    apiGroups: [policy]
    resources: [poddisruptionbudgets]
---
# Without this, no other right in a workspace counts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:kcp:workspace:access
rules:
  - verbs: [access]
    nonResourceURLs: [/]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:kcp:tenancy:reader
rules:
  - verbs: [get, list, watch]
    apiGroups: [tenancy.kcp.io]
    resources: [workspaces, workspacetypes]
  - verbs: [get, list, watch]
    apiGroups: [core.kcp.io]
    resources: [logicalclusters]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:kcp:metrics-reader
rules:
  - verbs: [get]
    nonResourceURLs: [/metrics]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:kcp:logical-cluster-admin
rules:
  - verbs: ["*"]
    apiGroups: [core.kcp.io]
    resources: [logicalclusters, logicalclusters/status]
  - verbs: [get, update, delete]
    apiGroups: [tenancy.kcp.io]
    resources: [workspaces]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:kcp:logical-cluster-admin
roleRef: {kind: ClusterRole, name: "system:kcp:logical-cluster-admin"}
subjects:
  - {kind: Group, name: "system:kcp:logical-cluster-admin"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:kcp:external-logical-cluster-admin
rules:
  - verbs: [access]
    nonResourceURLs: [/]
  - verbs: [get, update, delete]
    apiGroups: [core.kcp.io]
    resources: [logicalclusters, logicalclusters/status]
  - verbs: [get, update, patch, delete]
    apiGroups: [tenancy.kcp.io]
    resources: [workspaces]
  - verbs: [get]
    apiGroups: [""]
    resources: [serviceaccounts, secrets]
  - verbs: [create]
    apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
  - verbs: [get, list, watch]
    apiGroups: [apis.kcp.io, cache.kcp.io]
    resources: [apiexportendpointslices, cachedresourceendpointslices]
  - verbs: [get, update, patch]
    apiGroups: [apis.kcp.io, cache.kcp.io]
    resources: [apiexportendpointslices/status, cachedresourceendpointslices/status]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:kcp:external-logical-cluster-admin
roleRef: {kind: ClusterRole, name: "system:kcp:external-logical-cluster-admin"}
subjects:
  - {kind: Group, name: "system:kcp:external-logical-cluster-admin"}
