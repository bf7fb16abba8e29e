{{- /* The authority and the key of service accounts last. What the authority signs is made anew at each upgrade. */}}
{{- if not (or .Values.certManager.enabled (include "warren.keysByJob" .)) }}
{{- $pairs := dict }}
{{- range list "ca" "service-accounts" }}
{{- $name := printf "%s-%s" (include "warren.name" $) . }}
{{- $stored := (lookup "v1" "Secret" $.Release.Namespace $name).data }}
{{- if $stored }}
{{- $_ := set $pairs . (buildCustomCert (get $stored "tls.crt") (get $stored "tls.key")) }}
{{- else }}
{{- $_ := set $pairs . (genCA $name 3650) }}
{{- end }}
{{- end }}
{{- $hosts := include "warren.hosts" . | fromJson }}
{{- $_ := set $pairs "serving" (genSignedCert "warren" $hosts.addresses $hosts.names 3650 $pairs.ca) }}
{{- if eq .Values.mode "sharded" }}
{{- $_ := set $pairs "front-proxy" (genSignedCert "front-proxy" nil nil 3650 $pairs.ca) }}
{{- end }}
{{- range $name, $pair := $pairs }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "warren.metadata" (list $ (print "-" $name)) | nindent 2 }}
  {{- if has $name (list "ca" "service-accounts") }}
  {{- include "warren.keep" $ | nindent 2 }}
  {{- end }}
type: kubernetes.io/tls
data:
  tls.crt: {{ b64enc $pair.Cert }}
  tls.key: {{ b64enc $pair.Key }}
{{- end }}
{{- end }}
