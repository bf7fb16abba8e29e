{{/* Short enough that a shard's StatefulSet stays within 52 characters. */}}
{{- define "warren.name" -}}
{{- $name := ternary .Release.Name (printf "%s-warren" .Release.Name) (contains "warren" .Release.Name) -}}
{{- if gt (len $name) 30 -}}
{{- printf "%s-%s" (trunc 23 $name) (sha256sum $name | trunc 6) -}}
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end }}

{{- define "warren.selector" -}}
app.kubernetes.io/name: warren
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root context and what follows the release's name. Its labels come last, so that more can be added. */}}
{{- define "warren.metadata" -}}
{{- $ := first . -}}
name: {{ include "warren.name" $ }}{{ last . }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "warren.selector" $ | nindent 2 }}
  app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $.Release.Service }}
{{- end }}

{{/* Of a Service. Takes the same. */}}
{{- define "warren.host" -}}
{{ include "warren.name" (first .) }}{{ last . }}.{{ (first .).Release.Namespace }}.svc
{{- end }}

{{- define "warren.externalURL" -}}
{{ .Values.externalURL | default (printf "https://%s:%v" (include "warren.host" (list . "")) .Values.service.port) }}
{{- end }}

{{/* As JSON. In the modes without shards there is still root, so that a release can grow into having more. */}}
{{- define "warren.shards" -}}
{{- if eq .Values.mode "sharded" -}}
{{- toJson .Values.shards -}}
{{- else -}}
{{- dict "name" "root" "virtualWorkspaceURL" (include "warren.externalURL" .) | list | toJson -}}
{{- end -}}
{{- end }}

{{/* What the serving certificate is for, as JSON. Loopback is for `kubectl port-forward`. */}}
{{- define "warren.hosts" -}}
{{- $hosts := list "localhost" "127.0.0.1" (include "warren.host" (list . "")) (include "warren.host" (list . "-cache")) -}}
{{- $urls := list .Values.externalURL -}}
{{- range include "warren.shards" . | fromJsonArray -}}
{{- $hosts = append $hosts (include "warren.host" (list $ (print "-shard-" .name))) -}}
{{- $urls = append $urls .virtualWorkspaceURL -}}
{{- end -}}
{{- range compact $urls -}}
{{- $hosts = append $hosts (urlParse .).hostname -}}
{{- end -}}
{{- $names := list -}}
{{- $addresses := list -}}
{{- range uniq $hosts -}}
{{- if regexMatch "^[0-9.]+$|:" . -}}
{{- $addresses = append $addresses . -}}
{{- else -}}
{{- $names = append $names . -}}
{{- end -}}
{{- end -}}
{{- dict "names" $names "addresses" $addresses | toJson -}}
{{- end }}

{{/*
Not empty if a Job makes the keys. A tool that only renders the chart sees no Secrets, not even an empty list of them,
so what the chart made at random would be new each time.
*/}}
{{- define "warren.keysByJob" -}}
{{- $tokens := .Values.authentication.tokens -}}
{{- $needsNoRandom := and .Values.certManager.enabled $tokens.admin $tokens.master $tokens.metrics -}}
{{- if not (or $needsNoRandom (lookup "v1" "Secret" .Release.Namespace "")) -}}
true
{{- end -}}
{{- end }}

{{/* For the metadata of what must last as long as the data, which an uninstall leaves too. */}}
{{- define "warren.keep" -}}
annotations:
  helm.sh/resource-policy: keep
{{- end }}
