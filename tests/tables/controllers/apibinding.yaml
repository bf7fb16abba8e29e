- name: a binding takes its export's resources
  when:
    - tenant APIBinding/widgets: {spec: {reference: {export: {path: "root:provider", name: widgets}}}}
  then:
    - tenant APIBinding/widgets:
        status:
          phase: Bound
          apiExportClusterName: cluster of provider
          boundResources:
            - resource: widgets
              storageVersions: [v1]
              schema: {UID: uid of provider APIResourceSchema/v1.widgets.example.com}
- name: a binding waits for an export that does not exist
  when:
    - tenant APIBinding/tools: {spec: {reference: {export: {path: "root:provider", name: tools}}}}
  then:
    - tenant APIBinding/tools: {status: {phase: Binding, conditions: [{type: APIExportValid, reason: APIExportNotFound}]}}
- name: a second binding cannot take the same names
  when:
    - consumer APIBinding/again: {spec: {reference: {export: {path: "root:provider", name: widgets}}}}
  then:
    - consumer APIBinding/again: {status: {phase: Binding, conditions: [{type: BindingUpToDate, reason: NamingConflicts}]}}
- name: a binding keeps its resources when the export is deleted
  when:
    - provider APIExport/widgets: deleted
  then:
    - consumer APIBinding/widgets:
        status: {phase: Bound, boundResources: [{resource: widgets}], conditions: [{reason: APIExportNotFound}]}
- name: a schema that changes the scope is refused
  given:
    - provider APIResourceSchema/v2.widgets.example.com:
        spec:
          group: example.com
          scope: Cluster
          names: {plural: widgets, singular: widget, kind: Widget, listKind: WidgetList}
          versions: [{name: v1, served: true, storage: true, schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}]
  when:
    - provider APIExport/widgets:
        spec: {resources: [{group: example.com, name: widgets, schema: v2.widgets.example.com, storage: {crd: {}}}]}
  then:
    - consumer APIBinding/widgets:
        status: {boundResources: [{schema: {name: v1.widgets.example.com}}], conditions: [{reason: APIResourceSchemaInvalid}]}
- name: a new claim is unanswered
  when:
    - provider APIExport/widgets: {spec: {permissionClaims: [{resource: secrets, verbs: [get]}]}}
  then:
    - consumer APIBinding/widgets:
        status: {exportPermissionClaims: [{resource: secrets}], appliedPermissionClaims: [], conditions: [{reason: Unanswered}]}
- name: a deleted binding goes after its objects
  given:
    - consumer Widget/default/first: {}
  when:
    - consumer APIBinding/widgets: deleted
  then:
    - consumer APIBinding/widgets: absent
- name: a deleted binding waits for its objects' finalizers
  given:
    - consumer Widget/default/first: {metadata: {finalizers: [example.com/hold]}}
  when:
    - consumer APIBinding/widgets: deleted
  then:
    - consumer Widget/default/first: {metadata: {deletionTimestamp: "*"}}
    - consumer APIBinding/widgets: {status: {conditions: [{reason: SomeFinalizersRemain}]}}
- name: a binding that cannot be read is reported, and does not go without its objects
  given:
    - consumer Widget/default/first: {}
  when:
    - consumer APIBinding/widgets: {status: {boundResources: damaged}}
    - consumer APIBinding/widgets: deleted
  fails: has an unexpected shape
- name: a binding keeps its resources while its export cannot be read
  when:
    - provider APIExport/widgets: {spec: {resources: damaged}}
  fails: has an unexpected shape
