{{- range list "pre-install" "post-install" "pre-upgrade" "post-rollback" "post-delete" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ . }}
  annotations:
    helm.sh/hook: {{ . }}
    helm.sh/hook-delete-policy: {{ eq . "post-install" | ternary "hook-succeeded" "before-hook-creation" }}
{{- end }}
