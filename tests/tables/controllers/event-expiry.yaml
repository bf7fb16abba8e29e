- name: a new event stays
  when:
    - tenant Event/default/new: {}
- name: an old event goes
  when:
    - tenant Event/default/old: {}
    - tenant Event/default/old: {metadata: {creationTimestamp: "2020-01-01T00:00:00Z"}}
  then:
    - tenant Event/default/old: absent
- name: an event whose times cannot be read stays
  when:
    - tenant Event/default/new: {}
    - tenant Event/default/new: {metadata: {creationTimestamp: 1}}
  fails: has an unexpected shape
