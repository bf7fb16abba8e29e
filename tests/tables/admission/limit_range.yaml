- name: a container gets the range's defaults
  given: &range
    - tenant APIBinding/workloads: {spec: {reference: {export: {path: root, name: workloads.warren.io}}}}
    - tenant LimitRange/default/bounds: {spec: {limits: [{type: Container, max: {cpu: "1"}}]}}
  request:
    tenant Pod/default/web: {spec: {containers: [{name: web}]}}
  admitted: {spec: {containers: [{resources: {limits: {cpu: "1"}, requests: {cpu: "1"}}}]}}
- name: a container above the range is refused
  given: *range
  request:
    tenant Pod/default/web: &large {spec: {containers: [{name: web, resources: {limits: {cpu: "2"}}}]}}
  refused: maximum cpu usage per Container is 1, but limit is 2
- name: the range does not hold in another namespace
  given: *range
  request:
    tenant Pod/kube-system/web: *large
  admitted: {}
