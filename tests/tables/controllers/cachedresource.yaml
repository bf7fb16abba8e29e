- name: it gets an identity, and counts what it selects
  given:
    - provider Offer/small: {metadata: {labels: {shown: "true"}}}
    - provider Offer/secret: {}
  when:
    - provider CachedResource/offers:
        spec: {group: example.com, version: v1, resource: offers, labelSelector: {matchLabels: {shown: "true"}}}
  then:
    - provider CachedResource/offers: {status: {phase: Ready, identityHash: "*", resourceCounts: {local: 1}}}
    - provider Secret/kcp-system/offers: {data: {key: "*"}}
- name: a namespaced resource is not valid
  when:
    - provider CachedResource/secrets: {spec: {version: v1, resource: secrets}}
  then:
    - provider CachedResource/secrets:
        status: {phase: Initializing, conditions: [{type: ResourceValid, status: "False", reason: ResourceNotFound}]}
- name: one that cannot be read is left alone
  given:
    - provider CachedResource/offers: {spec: {group: example.com, version: v1, resource: offers}}
  when:
    - provider CachedResource/offers: {spec: {resource: 1}}
  fails: has an unexpected shape
