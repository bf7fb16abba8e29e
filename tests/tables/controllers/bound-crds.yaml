- name: a copy that has just lost its last binding stays
  when:
    - consumer APIBinding/widgets: erased
- name: a copy that has long been unused goes
  when:
    - "@system:bound-crds CustomResourceDefinition/old":
        metadata: {labels: {warren.io/unused-since: "1"}}
        spec:
          group: example.com
          scope: Namespaced
          names: {plural: relics, singular: relic, kind: Relic, listKind: RelicList}
          versions:
            - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  then:
    - "@system:bound-crds CustomResourceDefinition/old": absent
- name: no copy counts as unused while a binding cannot be read
  when:
    - consumer APIBinding/widgets: {status: {boundResources: damaged}}
  fails: has an unexpected shape
