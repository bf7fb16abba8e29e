{{- $labels := dict "app.kubernetes.io/name" .Chart.Name "app.kubernetes.io/instance" .Release.Name }}
{{- $flags := list
  "--kcp-kubeconfig=/etc/kcp/kubeconfig"
  (print "--apiexportendpointslice-ref=" .Values.apiExportEndpointSliceName)
  (print "--namespace=" .Release.Namespace)
  (print "--agent-name=" .Values.agentName)
  (.Values.workloads | default false | ternary "--workloads" (print "--published-resource-selector=" .Values.publishedResourceSelector))
  (print "--pod-security=" (.Values.podSecurity | default "baseline"))
  "--enable-leader-election" "--metrics-address=:8085" "--health-address=:8086" }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}, labels: {{ toJson $labels }}}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {{ toJson $labels }}}
  template:
    metadata: {labels: {{ toJson $labels }}}
    spec:
      serviceAccountName: {{ .Release.Name }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      volumes: [{name: kcp, secret: {secretName: {{ quote .Values.kcpKubeconfig }}}}]
      containers:
        - name: sync-agent
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/warren, sync-agent]
          args: {{ concat $flags .Values.extraArgs | toJson }}
          ports: [{name: metrics, containerPort: 8085}, {name: health, containerPort: 8086}]
          livenessProbe: {httpGet: {path: /healthz, port: health}}
          readinessProbe: {httpGet: {path: /readyz, port: health}}
          volumeMounts: [{name: kcp, mountPath: /etc/kcp, readOnly: true}]
          resources: {{ toJson .Values.resources }}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
