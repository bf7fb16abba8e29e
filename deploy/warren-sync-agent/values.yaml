# The APIExportEndpointSlice of the export to fill and serve. Required.
apiExportEndpointSliceName: ""
# A Secret in this namespace, whose key `kubeconfig` is for the workspace of that slice. Required.
kcpKubeconfig: ""
# Marks the copies, so it must not change. If empty, the slice's name and "-syncagent".
agentName: ""
# Serve only the PublishedResources with these labels.
publishedResourceSelector: ""
# ClusterRole rules for the published and related resources. Each needs get, list, watch, create, update and delete.
rules: []
# Run tenants' workloads, in place of serving PublishedResources. Its other flags go into extraArgs.
workloads: false
# The Pod Security level of the namespaces that the agent makes: privileged, baseline or restricted.
podSecurity: baseline

# One works, and the others stand by.
replicas: 2
extraArgs: []

# The image is Warren's.
image: {repository: warren, tag: "", pullPolicy: IfNotPresent}
imagePullSecrets: []
resources:
  requests: {cpu: 50m, memory: 64Mi}
podSecurityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
