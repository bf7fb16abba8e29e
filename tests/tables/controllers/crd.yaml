- name: a CRD whose names are free is established
  when:
    - tenant CustomResourceDefinition/widgets.example.com: &widgets
        spec:
          group: example.com
          scope: Namespaced
          names: {plural: widgets, singular: widget, kind: Widget, listKind: WidgetList}
          versions:
            - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  then:
    - tenant CustomResourceDefinition/widgets.example.com:
        status: {acceptedNames: {kind: Widget}, conditions: [{type: Established, status: "True"}]}
- name: a CRD whose names a binding holds is not
  when:
    - consumer CustomResourceDefinition/widgets.example.com: *widgets
  then:
    - consumer CustomResourceDefinition/widgets.example.com:
        status: {conditions: [{type: NamesAccepted, status: "False"}, {type: Established, status: "False"}]}
- name: a deleted CRD waits for its objects' finalizers
  given:
    - provider Offer/held: {metadata: {finalizers: [example.com/hold]}}
    - provider Offer/free: {}
  when:
    - provider CustomResourceDefinition/offers.example.com: deleted
  then:
    - provider Offer/free: absent
    - provider Offer/held: {metadata: {deletionTimestamp: "*"}}
- name: a deleted CRD without objects goes
  when:
    - provider CustomResourceDefinition/offers.example.com: deleted
  then:
    - provider CustomResourceDefinition/offers.example.com: absent
- name: the names of a binding that cannot be read are not free
  given:
    - consumer APIBinding/widgets: {status: {boundResources: damaged}}
  when:
    - consumer CustomResourceDefinition/widgets.example.com: *widgets
  fails: has an unexpected shape
- name: a deleted CRD that cannot be read does not go without its objects
  given:
    - provider Offer/first: {}
  when:
    - provider CustomResourceDefinition/offers.example.com: {spec: {names: damaged}}
    - provider CustomResourceDefinition/offers.example.com: deleted
  fails: has an unexpected shape
