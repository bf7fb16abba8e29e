apiVersion: example.com/v1
kind: Widget
metadata:
  name: {{ .Release.Name }}
spec:
  size: {{ .Values.size }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}
rules:
  - {apiGroups: [example.com], resources: [widgets], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
---
apiVersion: v1
kind: Secret
metadata:
  name: password
data:
  {{- $existing := lookup "v1" "Secret" .Release.Namespace "password" }}
  password: {{ dig "data" "password" (randAlphaNum 16 | b64enc) $existing }}
{{- if .Values.banner }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: banner
data:
  servesWidgets: {{ .Capabilities.APIVersions.Has "example.com/v1/Widget" | quote }}
{{- end }}
