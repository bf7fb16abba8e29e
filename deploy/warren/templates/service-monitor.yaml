{{- if .Values.serviceMonitor.enabled }}
{{- $name := include "warren.name" . }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "warren.metadata" (list . "") | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  # The alert rules expect the job warren.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "warren.selector" . | nindent 6 }}
    # The main Service has no component, and would scrape some pods twice. Only masters may call the cache server.
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: Exists}
      - {key: app.kubernetes.io/component, operator: NotIn, values: [cache]}
  endpoints:
    - port: https
      scheme: https
      authorization:
        credentials: {name: {{ $name }}-tokens, key: metrics}
      tlsConfig:
        serverName: {{ include "warren.host" (list . "") }}
        ca:
          secret: {name: {{ $name }}-ca, key: tls.crt}
{{- end }}
