- name: a mount needs its gate
  request:
    tenant Workspace/mounted: &mount {spec: {mount: {ref: {apiVersion: example.com/v1, kind: Offer, name: target}}}}
  refused: --feature-gates=WorkspaceMounts=true
- name: with the gate it is admitted
  gates: true
  request:
    tenant Workspace/mounted: *mount
  admitted: {}
- name: a mount that exists can be changed without the gate
  given:
    - tenant Workspace/mounted: *mount
  request:
    tenant Workspace/mounted: {metadata: {labels: {a: b}}}
  admitted: {}
- name: a CachedResource needs its gate
  request:
    tenant CachedResource/roles: {spec: {group: rbac.authorization.k8s.io, version: v1, resource: clusterroles}}
  refused: --feature-gates=CacheAPIs=true
