- name: a quota that is used up refuses
  given:
    - tenant ResourceQuota/default/limits: &quota {spec: {hard: {count/secrets: "1"}}}
    - tenant Secret/default/first: {}
  request:
    tenant Secret/default/second: {}
  refused: "exceeded quota: limits"
- name: it does not count in another namespace
  given:
    - tenant ResourceQuota/default/limits: *quota
    - tenant Secret/default/first: {}
  request:
    tenant Secret/kube-system/second: {}
  admitted: {}
- name: the operator's limit on objects refuses
  given:
    - tenant LogicalCluster/cluster: {metadata: {annotations: {core.kcp.io/max-total-objects: "1"}}}
  request:
    tenant Secret/default/first: {}
  refused: and its limit is 1
