{{- define "warren.frontProxyArgs" -}}
- --mapping-file=/etc/warren/mapping.yaml
- --shards-kubeconfig=/etc/warren/shard-root.kubeconfig
- --service-account-key-file=/etc/warren/service-accounts.crt
{{ include "warren.authenticationArgs" . }}
{{- end }}

{{- if eq .Values.mode "sharded" }}
{{- include "warren.workload" (dict
  "root" .
  "component" "front-proxy"
  "command" "front-proxy"
  "args" (include "warren.frontProxyArgs" .)
  "values" .Values.frontProxy
  "replicas" .Values.frontProxy.replicas
  "secrets" (dict
    "tokens" (dict "front-proxy.csv" "tokens.csv" "master" "master-token")
    "service-accounts" (dict "tls.crt" "service-accounts.crt")
    "front-proxy" (dict "tls.crt" "front-proxy.crt" "tls.key" "front-proxy.key"))) }}
{{- end }}
