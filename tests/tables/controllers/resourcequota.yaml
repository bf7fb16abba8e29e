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
- name: amounts are added up over the Pods that have not ended
  given:
    - &workloads
      tenant APIBinding/workloads: {spec: {reference: {export: {path: root, name: workloads.warren.io}}}}
    - tenant ResourceQuota/default/limits: *quota
  when:
    - tenant Pod/default/a: {spec: &pod {containers: [{name: web, resources: {requests: {cpu: 200m}}}]}}
    - tenant Pod/default/b: {spec: *pod}
    - tenant Pod/default/ended: {spec: *pod, status: {phase: Succeeded}}
    - tenant Pod/kube-system/elsewhere: {spec: *pod}
  then:
    - tenant ResourceQuota/default/limits: {status: {used: {cpu: 400m}}}
- name: a deleted Pod's amounts are given back
  given:
    - *workloads
    - tenant ResourceQuota/default/limits: *quota
    - tenant Pod/default/a: {spec: *pod}
  when:
    - tenant Pod/default/a: deleted
  then:
    - tenant ResourceQuota/default/limits: {status: {used: {cpu: "0"}}}
