{{/* The flags that a shard and the front-proxy must agree on. */}}
{{- define "warren.authenticationArgs" -}}
- --authentication-config=/etc/warren/authentication.yaml
{{- if .Values.authentication.clientCA }}
- --client-ca-file=/etc/warren/client-ca.crt
{{- end }}
{{- range $gate, $isOn := .Values.featureGates }}
- --feature-gates={{ $gate }}={{ $isOn }}
{{- end }}
{{- end }}

{{/*
A Deployment or StatefulSet, with its Service and disruption budget. It takes:
  root, component  the root context, and what follows the release's name
  command, args    the subcommand, and its own flags as a YAML list
  values           its resources and extraArgs
  replicas         how many, unless it is on a volume
  etcd, prefix     where it stores. With a prefix and no servers, it gets a volume
  secrets          for each of the release's Secrets, the files that it gets of its keys
*/}}
{{- define "warren.workload" -}}
{{- $ := .root -}}
{{- $name := include "warren.name" $ -}}
{{- $metadata := include "warren.metadata" (list $ (print "-" .component)) -}}
{{- $selector := printf "%s\napp.kubernetes.io/component: %s" (include "warren.selector" $) .component -}}
{{- $hasVolume := and (hasKey . "prefix") (empty .etcd) -}}
{{- $replicas := ternary 1 (int .replicas) $hasVolume -}}
{{- $etcdSecret := and .etcd $.Values.etcd.tlsSecret -}}
{{- $secrets := merge .secrets (dict "ca" (dict "tls.crt" "ca.crt") "serving" (dict "tls.crt" "tls.crt" "tls.key" "tls.key")) }}
---
apiVersion: apps/v1
kind: {{ if $hasVolume }}StatefulSet{{ else }}Deployment{{ end }}
metadata:
  {{- $metadata | nindent 2 }}
spec:
  replicas: {{ $replicas }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  {{- if $hasVolume }}
  serviceName: {{ $name }}-{{ .component }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $.Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ quote $.Values.persistence.size }}
  {{- else }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  {{- end }}
  template:
    metadata:
      labels:
        {{- $selector | nindent 8 }}
      annotations: {{ toJson $.Values.podAnnotations }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      nodeSelector: {{ toJson $.Values.nodeSelector }}
      tolerations: {{ toJson $.Values.tolerations }}
      securityContext: {{ toJson $.Values.podSecurityContext }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- $selector | nindent 14 }}
      containers:
        - name: warren
          image: {{ printf "%s:%s" $.Values.image.repository ($.Values.image.tag | default $.Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          command: [/warren, {{ .command }}]
          args:
            - --secure-port=6443
            - --logging-format=json
            - --tls-cert-file=/etc/warren/tls.crt
            - --tls-private-key-file=/etc/warren/tls.key
            - --token-auth-file=/etc/warren/tokens.csv
            - --root-directory={{ if $hasVolume }}/var/lib/warren{{ end }}
            {{- with dig "resources" "limits" "memory" "" .values }}
            - {{ print "--memory-limit=" . | quote }}
            {{- end }}
            {{- if .etcd }}
            - {{ print "--etcd-servers=" (join "," .etcd) | quote }}
            - --etcd-prefix={{ .prefix }}
            {{- end }}
            {{- if $etcdSecret }}
            - --etcd-cafile=/etc/warren/etcd-ca.crt
            - --etcd-certfile=/etc/warren/etcd.crt
            - --etcd-keyfile=/etc/warren/etcd.key
            {{- end }}
            {{- range concat (fromYamlArray .args) .values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: https, containerPort: 6443}
          # A start loads the whole store, and a new shard waits for root.
          startupProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          # No request needs a KMS plugin, so its outage must not take every replica out of the Service.
          readinessProbe:
            httpGet: {path: "/readyz?exclude=kms-providers", port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 2
          {{- if not $hasVolume }}
          # Until the Service has stopped sending connections here.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- end }}
          resources: {{ toJson .values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: files, mountPath: /etc/warren, readOnly: true}
            {{- if $hasVolume }}
            - {name: data, mountPath: /var/lib/warren}
            {{- end }}
            {{- with $.Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: files
          projected:
            sources:
              - configMap:
                  name: {{ $name }}
              {{- range $secret, $files := $secrets }}
              - secret:
                  name: {{ $name }}-{{ $secret }}
                  items:
                    {{- range $key, $path := $files }}
                    - {key: {{ $key }}, path: {{ $path }}}
                    {{- end }}
              {{- end }}
              {{- with $etcdSecret }}
              - secret:
                  name: {{ quote . }}
                  items:
                    - {key: ca.crt, path: etcd-ca.crt}
                    - {key: tls.crt, path: etcd.crt}
                    - {key: tls.key, path: etcd.key}
              {{- end }}
        {{- with $.Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- $metadata | nindent 2 }}
    app.kubernetes.io/component: {{ .component }}
spec:
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - {name: https, port: 6443, targetPort: https}
{{- if gt $replicas 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- $metadata | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
{{- end }}
{{- end }}
