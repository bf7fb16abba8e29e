- name: nobody grants a right that it lacks
  request:
    provider ClusterRole/reader: &reader {rules: [{verbs: [get], apiGroups: [""], resources: [secrets]}]}
  refused: not currently held
- name: a right that is held can be granted
  request:
    tenant ClusterRole/reader: *reader
  admitted: {}
