- name: a pod stays during its grace period
  given: &running
    - tenant APIBinding/workloads: {spec: {reference: {export: {path: root, name: workloads.warren.io}}}}
    - tenant Pod/default/web: {}
  when:
    - tenant Pod/default/web: {metadata: {deletionTimestamp: "2999-01-01T00:00:00Z", deletionGracePeriodSeconds: 30}}
- name: a pod goes at the end of its grace period
  given: *running
  when:
    - tenant Pod/default/web: {metadata: {deletionTimestamp: "2020-01-01T00:00:30Z", deletionGracePeriodSeconds: 30}}
  then:
    - tenant Pod/default/web: absent
- name: a finalizer holds a pod beyond its grace period
  given: *running
  when:
    - tenant Pod/default/web:
        metadata: {deletionTimestamp: "2020-01-01T00:00:30Z", deletionGracePeriodSeconds: 30, finalizers: [example.com/f]}
  then:
    - tenant Pod/default/web: {metadata: {deletionTimestamp: "2020-01-01T00:00:00Z", deletionGracePeriodSeconds: 0}}
