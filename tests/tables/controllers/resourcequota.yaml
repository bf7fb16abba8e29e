- name: a quota shows what is used
  when:
    - tenant ResourceQuota/default/limits: &quota {spec: {hard: {count/secrets: "5", cpu: "1"}}}
  then:
    - tenant ResourceQuota/default/limits: {status: {hard: {count/secrets: "5"}, used: {count/secrets: "0", cpu: "0"}}}
- name: only objects of its namespace count
  given:
    - tenant ResourceQuota/default/limits: *quota
  when:
    - tenant Secret/default/counted: {}
    - tenant Secret/kube-system/elsewhere: {}
  then:
    - tenant ResourceQuota/default/limits: {status: {used: {count/secrets: "1"}}}
- name: a quota that cannot be read keeps its status
  given:
    - tenant ResourceQuota/default/limits: *quota
  when:
    - tenant ResourceQuota/default/limits: {spec: {hard: damaged}}
  fails: has an unexpected shape
