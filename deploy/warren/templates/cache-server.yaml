{{- if eq .Values.mode "sharded" }}
{{- include "warren.workload" (dict
  "root" .
  "component" "cache"
  "command" "cache-server"
  "args" "[]"
  "values" .Values.cacheServer
  "replicas" 1
  "etcd" .Values.etcd.servers
  "prefix" (print .Values.etcd.prefix "-cache")
  "secrets" (dict "tokens" (dict "cache.csv" "tokens.csv"))) }}
{{- end }}
