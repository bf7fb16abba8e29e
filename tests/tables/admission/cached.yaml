- name: caching a resource needs the right to list it
  gates: true
  request:
    provider CachedResource/offers: &offers {spec: {group: example.com, version: v1, resource: offers}}
  refused: needs the right to list them
- name: whoever may list it can cache it
  gates: true
  groups: ["system:kcp:admin"]
  request:
    provider CachedResource/offers: *offers
  admitted: {}
- name: a resource is cached once
  gates: true
  given:
    - provider CachedResource/offers: *offers
  request:
    provider CachedResource/again: *offers
  refused: already
- name: a namespaced resource cannot be cached
  gates: true
  request:
    tenant CachedResource/secrets: {spec: {version: v1, resource: secrets}}
  refused: only cluster-scoped resources can be cached
- name: a slice needs the right to get its CachedResource
  request:
    tenant CachedResourceEndpointSlice/offers: {spec: {cachedResource: {path: "root:provider", name: offers}, export: {name: any}}}
  refused: needs the right to get that CachedResource
