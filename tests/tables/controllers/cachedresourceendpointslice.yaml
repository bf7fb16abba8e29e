- name: a slice lists nothing without its CachedResource
  when:
    - provider CachedResourceEndpointSlice/offers: &slice {spec: {cachedResource: {name: offers}, export: {name: widgets}}}
  then:
    - provider CachedResourceEndpointSlice/offers: {status: {endpoints: [], conditions: [{reason: CachedResourceNotFound}]}}
- name: a slice lists this shard once its CachedResource exists
  given:
    - provider CachedResourceEndpointSlice/offers: *slice
  when:
    - provider CachedResource/offers: {spec: {group: example.com, version: v1, resource: offers}}
  then:
    - provider CachedResourceEndpointSlice/offers:
        status: {endpoints: [{url: "https://virtual.example/services/replication/*/offers"}]}
- name: a slice that cannot be read is left alone
  given:
    - provider CachedResourceEndpointSlice/offers: *slice
  when:
    - provider CachedResourceEndpointSlice/offers: {spec: {export: damaged}}
  fails: has an unexpected shape
