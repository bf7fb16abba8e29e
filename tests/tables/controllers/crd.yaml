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
- name: a CRD gets a short name once its holder has gone
  given:
    - tenant CustomResourceDefinition/widgets.example.com: *widgets
    - tenant CustomResourceDefinition/gadgets.example.com:
        spec:
          group: example.com
          scope: Namespaced
          names: {plural: gadgets, singular: gadget, kind: Gadget, listKind: GadgetList, shortNames: [widget]}
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  when:
    - tenant CustomResourceDefinition/widgets.example.com: erased
  then:
    - tenant CustomResourceDefinition/gadgets.example.com: {status: {acceptedNames: {shortNames: [widget]}}}
- name: a CRD with more names than are indexed still holds them
  given:
    - tenant CustomResourceDefinition/gadgets.example.com:
        spec:
          group: example.com
          scope: Namespaced
          names:
            plural: gadgets
            kind: Gadget
            shortNames: [a, b, c, d, e, f, g, h, i, j, k, l, m, nn, o, p, q, r, s, t, u, v, w, x, yy, z, aa, bb, cc, dd, widget]
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  when:
    - tenant CustomResourceDefinition/widgets.example.com: *widgets
  then:
    - tenant CustomResourceDefinition/widgets.example.com: {status: {conditions: [{reason: SingularConflict}]}}
