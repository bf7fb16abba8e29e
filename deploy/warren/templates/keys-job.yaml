{{- /* Takes the root context, what follows the release's name, and the hook's weight. */}}
{{- define "warren.hookMetadata" -}}
{{ include "warren.metadata" (initial .) }}
# A hook runs before Argo CD prunes the Secrets that it no longer finds in the chart, and so can mark them as kept.
annotations:
  helm.sh/hook: pre-install,pre-upgrade
  helm.sh/hook-weight: {{ last . | quote }}
{{- end }}

{{- if include "warren.keysByJob" . }}
{{- $name := include "warren.name" . }}
{{- $args := list (print "--namespace=" .Release.Namespace) (print "--name=" $name) }}
{{- if not .Values.certManager.enabled }}
{{- $hosts := include "warren.hosts" . | fromJson }}
{{- $args = append $args (print "--hosts=" (concat $hosts.names $hosts.addresses | join ",")) }}
{{- if eq .Values.mode "sharded" }}
{{- $args = append $args "--front-proxy" }}
{{- end }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "warren.hookMetadata" (list . "-given-tokens" -1) | nindent 2 }}
data:
  {{- range list "admin" "master" "metrics" }}
  {{ . }}: {{ get $.Values.authentication.tokens . | b64enc | quote }}
  {{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "warren.hookMetadata" (list . "-keys" -1) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "warren.hookMetadata" (list . "-keys" -1) | nindent 2 }}
rules:
  # A create cannot be limited to names.
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, patch]
    resourceNames:
      {{- range list "given-tokens" "tokens" "ca" "service-accounts" "serving" "front-proxy" }}
      - {{ $name }}-{{ . }}
      {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "warren.hookMetadata" (list . "-keys" -1) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-keys}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-keys, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- /* A Job cannot be changed, so other values get another. */}}
  {{- $suffix := print "-keys-" (list .Values .Chart.Version .Chart.AppVersion | toJson | sha256sum | trunc 8) }}
  {{- include "warren.hookMetadata" (list . $suffix 0) | nindent 2 }}
spec:
  ttlSecondsAfterFinished: 600
  template:
    spec:
      restartPolicy: OnFailure
      serviceAccountName: {{ $name }}-keys
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      containers:
        - name: warren
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/warren, make-keys]
          args: {{ toJson $args }}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
{{- end }}
