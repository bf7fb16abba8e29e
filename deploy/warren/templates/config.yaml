apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "warren.metadata" (list . "") | nindent 2 }}
data:
  authentication.yaml: |
    apiVersion: apiserver.config.k8s.io/v1
    kind: AuthenticationConfiguration
    jwt: {{ toJson .Values.authentication.jwt }}
  {{- with .Values.authentication.clientCA }}
  client-ca.crt: {{ quote . }}
  {{- end }}
  {{- if eq .Values.mode "sharded" }}
  mapping.yaml: |
    - path: /clusters/
      backend_server_ca: /etc/warren/ca.crt
      proxy_client_cert: /etc/warren/front-proxy.crt
      proxy_client_key: /etc/warren/front-proxy.key
  {{- range list "shard-root" "cache" }}
  {{ . }}.kubeconfig: |
    apiVersion: v1
    kind: Config
    current-context: master
    contexts:
      - name: master
        context: {cluster: {{ . }}, user: master}
    clusters:
      - name: {{ . }}
        cluster:
          server: https://{{ include "warren.host" (list $ (print "-" .)) }}:6443
          certificate-authority: /etc/warren/ca.crt
    users:
      - name: master
        user: {tokenFile: /etc/warren/master-token}
  {{- end }}
  {{- end }}
