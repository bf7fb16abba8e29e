{{- $name := printf "warren-sync-agent:%s:%s" .Release.Namespace .Release.Name }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" .Release.Name "namespace" .Release.Namespace) }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ quote $name }}}
rules:
  {{- if .Values.workloads }}
  {{- $kept := "[get, list, watch, create, patch, delete]" }}
  - apiGroups: [""]
    resources: [namespaces, resourcequotas, limitranges, configmaps, secrets, serviceaccounts, pods, services,
                persistentvolumeclaims, replicationcontrollers]
    verbs: {{ $kept }}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets, controllerrevisions], verbs: {{ $kept }}}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: {{ $kept }}}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: {{ $kept }}}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: {{ $kept }}}
  - {apiGroups: [networking.k8s.io], resources: [ingresses, networkpolicies], verbs: {{ $kept }}}
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/log, pods/exec, pods/attach, pods/portforward], verbs: [get, create]}
  {{- else }}
  - {apiGroups: [syncagent.kcp.io], resources: [publishedresources], verbs: [get, list, watch]}
  - {apiGroups: [syncagent.kcp.io], resources: [publishedresources/status], verbs: [patch]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch, create]}
  {{- end }}
  {{- range .Values.rules }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ quote $name }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $name }}}
subjects: {{ toJson $subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}}
subjects: {{ toJson $subjects }}
