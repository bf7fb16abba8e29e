# single: one pod on a volume. replicated: several pods on etcd. sharded: shards, the front-proxy and the cache server.
mode: single

# No image is published. Build deploy/Dockerfile, and push it to a registry of yours.
image:
  repository: warren
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Where users reach the main Service, such as https://warren.example.com. If empty, its name in the cluster.
externalURL: ""
service:
  type: ClusterIP
  port: 6443
  annotations: {}

etcd:
  # Required for replicated. With none, each shard and the cache server get a volume.
  servers: []
  prefix: /warren
  # A Secret with ca.crt, tls.crt and tls.key, for mutual TLS.
  tlsSecret: ""
# Of each shard that is on etcd.
replicas: 3
persistence:
  size: 10Gi
  storageClass: ""

# For sharded. Each may have its own etcdServers, and a virtualWorkspaceURL for controllers outside the cluster.
shards:
  - name: root
  - name: east

# Such as WorkspaceAuthentication: true
featureGates: {}
authentication:
  # The jwt list of an AuthenticationConfiguration.
  jwt: []
  # Authorities of users' client certificates, in PEM.
  clientCA: ""
  # Random if empty, and then kept, also by an uninstall.
  tokens:
    admin: ""
    master: ""
    metrics: ""

# Let cert-manager issue and renew the certificates. Otherwise the chart makes them.
certManager:
  enabled: false
serviceMonitor:
  enabled: false
  labels: {}

server:
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  extraArgs: []
frontProxy:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 64Mi}
  extraArgs: []
cacheServer:
  resources:
    requests: {cpu: 50m, memory: 64Mi}
  extraArgs: []

# For all pods.
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
