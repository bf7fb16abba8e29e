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
# A second step for one object is a patch, which is stored in whatever shape it has.
- name: a quota that cannot be read refuses every create in its namespace
  given: &unreadable
    - tenant ResourceQuota/default/limits: *quota
    - tenant ResourceQuota/default/limits: {spec: {hard: [secrets]}}
  request:
    tenant ConfigMap/default/first: {}
  refused: resourcequotas "limits" cannot be read
- name: so does one whose limit is no quantity
  given:
    - tenant ResourceQuota/default/limits: *quota
    - tenant ResourceQuota/default/limits: {spec: {hard: {count/secrets: few}}}
  request:
    tenant Secret/default/first: {}
  refused: resourcequotas "limits" cannot be read
- name: it refuses nothing in another namespace
  given: *unreadable
  request:
    tenant ConfigMap/kube-system/first: {}
  admitted: {}
- name: it can be repaired
  given: *unreadable
  request:
    tenant ResourceQuota/default/limits: *quota
  admitted: *quota
- name: it can be deleted
  given: *unreadable
  request:
    tenant ResourceQuota/default/limits: deleted
  admitted: {}
- name: an operator's limit that is no number refuses every create
  given: &no_number
    - tenant LogicalCluster/cluster: {metadata: {annotations: {warren.io/max-bytes: plenty}}}
  request:
    tenant Secret/default/first: {}
  refused: the annotation warren.io/max-bytes of the workspace's LogicalCluster is no whole number
- name: the operator can repair it
  given: *no_number
  groups: ["system:masters"]
  request:
    tenant LogicalCluster/cluster: {metadata: {annotations: {warren.io/max-bytes: "0"}}}
  admitted: {}
