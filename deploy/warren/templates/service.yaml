apiVersion: v1
kind: Service
metadata:
  {{- include "warren.metadata" (list . "") | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "warren.selector" . | nindent 4 }}
    app.kubernetes.io/component: {{ ternary "front-proxy" "shard-root" (eq .Values.mode "sharded") }}
  ports:
    - {name: https, port: {{ .Values.service.port }}, targetPort: https}
