{{- if not (include "warren.keysByJob" .) }}
{{- $stored := (lookup "v1" "Secret" .Release.Namespace (print (include "warren.name" .) "-tokens")).data | default dict }}
{{- $tokens := dict }}
{{- range list "admin" "master" "metrics" }}
{{- $_ := set $tokens . (get $.Values.authentication.tokens . | default (get $stored . | b64dec) | default (randAlphaNum 40)) }}
{{- end }}
{{- $users := printf "%s,kcp-admin,,system:kcp:admin\n%s,metrics-viewer,\n" $tokens.admin $tokens.metrics }}
{{- $master := printf "%s,shard-admin,,system:masters\n" $tokens.master }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "warren.metadata" (list . "-tokens") | nindent 2 }}
  {{- include "warren.keep" . | nindent 2 }}
data:
  {{- range $user, $token := $tokens }}
  {{ $user }}: {{ b64enc $token | quote }}
  {{- end }}
  shards.csv: {{ print $users $master | b64enc | quote }}
  front-proxy.csv: {{ b64enc $users | quote }}
  cache.csv: {{ b64enc $master | quote }}
{{- end }}
