# The battery metrics-viewer: an account in root, with a lasting token, that may read /metrics.
apiVersion: v1
kind: ServiceAccount
metadata: {name: metrics, namespace: default}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: metrics
  namespace: default
  annotations: {kubernetes.io/service-account.name: metrics}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: metrics-viewer}
rules:
  - {verbs: [get], nonResourceURLs: [/metrics]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: metrics-viewer}
roleRef: {kind: ClusterRole, name: metrics-viewer}
subjects:
  - {kind: ServiceAccount, name: metrics, namespace: default}
  - {kind: User, name: metrics-viewer}
