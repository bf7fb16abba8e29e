- name: a schema that only another shard's binding serves is copied
  given:
    - provider APIResourceSchema/v1.tools.example.com:
        spec:
          group: example.com
          scope: Namespaced
          names: {plural: tools, singular: tool, kind: Tool, listKind: ToolList}
          versions: [{name: v1, served: true, storage: true, schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}]
    - provider APIExport/tools:
        spec: {resources: [{group: example.com, name: tools, schema: v1.tools.example.com, storage: {crd: {}}}]}
        status: {identityHash: known}
  when:
    - "@far APIBinding/tools":
        mirroredFrom: east
        spec: {reference: {export: {path: "root:provider", name: tools}}}
        status:
          apiExportClusterName: cluster of provider
          boundResources:
            - group: example.com
              resource: tools
              schema: {identityHash: known, UID: uid of provider APIResourceSchema/v1.tools.example.com}
  then:
    - "@system:bound-crds CustomResourceDefinition/*": {spec: {names: {kind: Tool}}}
