- name: nobody grants a right that it lacks
  request:
    provider ClusterRole/reader: &reader {rules: [{verbs: [get], apiGroups: [""], resources: [secrets]}]}
  refused: not currently held
- name: a right that is held can be granted
  request:
    tenant ClusterRole/reader: *reader
  admitted: {}
- name: a role that cannot be read is not taken for one without rules
  given:
    - provider ClusterRole/damaged: {}
    - provider ClusterRole/damaged: {rules: damaged}
  request:
    provider ClusterRoleBinding/mine: {roleRef: {kind: ClusterRole, name: damaged}, subjects: [{kind: User, name: ann}]}
  refused: not found
- name: anybody may bind a role that has no rules
  given:
    - provider ClusterRole/empty: {}
  request:
    provider ClusterRoleBinding/mine: {roleRef: {kind: ClusterRole, name: empty}, subjects: [{kind: User, name: ann}]}
  admitted: {}
