- name: a role takes the rules of those that it selects
  given:
    - tenant ClusterRole/all: &all {aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: "true"}}]}}
  when:
    - tenant ClusterRole/reader: &reader
        metadata: {labels: {part: "true"}}
        rules: [{verbs: [get], apiGroups: [""], resources: [secrets]}]
  then:
    - tenant ClusterRole/all: {rules: [{verbs: [get], resources: [secrets]}]}
- name: the rules go with the role that gave them
  given:
    - tenant ClusterRole/all: *all
    - tenant ClusterRole/reader: *reader
  when:
    - tenant ClusterRole/reader: deleted
  then:
    - tenant ClusterRole/all: {rules: []}
- name: another workspace's role is not selected
  given:
    - tenant ClusterRole/all: *all
  when:
    - provider ClusterRole/reader: *reader
- name: a role keeps its rules while one that it selects cannot be read
  given:
    - tenant ClusterRole/all: *all
    - tenant ClusterRole/reader: *reader
  when:
    - tenant ClusterRole/reader: {rules: damaged}
  fails: has an unexpected shape
- name: a change reaches each of many roles, whatever their selectors
  given:
    - tenant ClusterRole/a: *all
    - tenant ClusterRole/b: *all
    - tenant ClusterRole/c: *all
    - tenant ClusterRole/d: *all
    - tenant ClusterRole/e: *all
    - tenant ClusterRole/f:
        aggregationRule:
          clusterRoleSelectors: [{matchLabels: {part: other}}, {matchExpressions: [{key: part, operator: Exists}]}]
  when:
    - tenant ClusterRole/reader: *reader
  then:
    - tenant ClusterRole/a: &filled {rules: [{verbs: [get]}]}
    - tenant ClusterRole/c: *filled
    - tenant ClusterRole/e: *filled
    - tenant ClusterRole/f: *filled
- name: the rules go when their role loses its label
  given:
    - tenant ClusterRole/all: *all
    - tenant ClusterRole/reader: *reader
  when:
    - tenant ClusterRole/reader: {metadata: {labels: null}}
  then:
    - tenant ClusterRole/all: {rules: []}
