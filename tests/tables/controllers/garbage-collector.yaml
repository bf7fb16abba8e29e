- name: a dependent goes with its owner
  given:
    - tenant ConfigMap/default/owner: {}
    - tenant Secret/default/child: &child
        metadata: {ownerReferences: [&owner {apiVersion: v1, kind: ConfigMap, name: owner, uid: uid of tenant ConfigMap/default/owner}]}
  when:
    - tenant ConfigMap/default/owner: deleted
  then:
    - tenant Secret/default/child: absent
- name: an owner with the finalizer orphan leaves its dependent
  given:
    - tenant ConfigMap/default/owner: {metadata: {finalizers: [orphan]}}
    - tenant Secret/default/child: *child
  when:
    - tenant ConfigMap/default/owner: deleted
  then:
    - tenant ConfigMap/default/owner: absent
    - tenant Secret/default/child: {metadata: {ownerReferences: []}}
- name: a dependent stays while another owner does
  given:
    - tenant ConfigMap/default/owner: {}
    - tenant Secret/default/child:
        metadata: {ownerReferences: [*owner, {apiVersion: v1, kind: Namespace, name: default, uid: uid of tenant Namespace/default}]}
  when:
    - tenant ConfigMap/default/owner: deleted
  then:
    - tenant Secret/default/child: {metadata: {ownerReferences: [{kind: Namespace}, {not: {kind: ConfigMap}}]}}
- name: an owner in a version that is not served deletes nothing
  when:
    - tenant Secret/default/child: {metadata: {ownerReferences: [{apiVersion: v7, kind: ConfigMap, name: owner, uid: none}]}}
- name: a dependent whose references cannot be read stays
  given:
    - tenant Secret/default/child: {}
  when:
    - tenant Secret/default/child: {metadata: {ownerReferences: [{uid: gone, apiVersion: v1, kind: ConfigMap, name: 1}]}}
  fails: has an unexpected shape
