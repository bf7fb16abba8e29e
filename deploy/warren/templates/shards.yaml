{{- define "warren.shardArgs" -}}
{{- $ := .root -}}
- --shard-name={{ .shard.name }}
- --shard-base-url=https://{{ include "warren.host" (list $ (print "-shard-" .shard.name)) }}:6443
- --shard-external-url={{ include "warren.externalURL" $ }}
{{- with .shard.virtualWorkspaceURL }}
- --shard-virtual-workspace-url={{ . }}
{{- end }}
- --root-ca-file=/etc/warren/ca.crt
- --service-account-private-key-file=/etc/warren/service-accounts.key
- --batteries-included=workspace-types,metrics-viewer
{{ include "warren.authenticationArgs" $ }}
{{- if eq $.Values.mode "sharded" }}
- --root-shard-kubeconfig-file=/etc/warren/shard-root.kubeconfig
- --logical-cluster-admin-kubeconfig=/etc/warren/shard-root.kubeconfig
- --cache-kubeconfig=/etc/warren/cache.kubeconfig
- --requestheader-client-ca-file=/etc/warren/ca.crt
- --requestheader-allowed-names=front-proxy
- --requestheader-username-headers=X-Remote-User
- --requestheader-uid-headers=X-Remote-Uid
- --requestheader-group-headers=X-Remote-Group
- --requestheader-extra-headers-prefix=X-Remote-Extra-
{{- end }}
{{- end }}

{{- $seen := list }}
{{- range include "warren.shards" . | fromJsonArray }}
{{- if has .name $seen }}
{{- fail (printf "shards: the name %s is used twice" .name) }}
{{- end }}
{{- $seen = append $seen .name }}
{{- include "warren.workload" (dict
  "root" $
  "component" (print "shard-" .name)
  "command" "start"
  "args" (include "warren.shardArgs" (dict "root" $ "shard" .))
  "values" $.Values.server
  "replicas" $.Values.replicas
  "etcd" (.etcdServers | default $.Values.etcd.servers)
  "prefix" (print $.Values.etcd.prefix (ternary "" (print "-shard-" .name) (eq .name "root")))
  "secrets" (dict
    "tokens" (dict "shards.csv" "tokens.csv" "master" "master-token")
    "service-accounts" (dict "tls.key" "service-accounts.key"))) }}
{{- end }}
