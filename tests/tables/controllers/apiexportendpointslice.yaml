- name: the URL is listed for the first consumer
  given:
    - provider APIExport/tools: {}
  when:
    - tenant APIBinding/tools:
        spec: {reference: {export: {path: "root:provider", name: tools}}}
        status: {apiExportClusterName: cluster of provider}
  then:
    - provider APIExportEndpointSlice/tools: {status: {endpoints: [{url: "https://virtual.example/services/apiexport/*/tools"}]}}
- name: the URL goes with the last consumer
  when:
    - consumer APIBinding/widgets: erased
  then:
    - provider APIExportEndpointSlice/widgets: {status: {endpoints: []}}
- name: a slice with a partition that does not exist lists nothing
  when:
    - provider APIExportEndpointSlice/east: {spec: {export: {name: widgets}, partition: east}}
  then:
    - provider APIExportEndpointSlice/east: {status: {endpoints: [], conditions: [{reason: PartitionInvalidReference}]}}
- name: a slice that cannot be read is left alone
  when:
    - provider APIExportEndpointSlice/widgets: {spec: {export: damaged}}
  fails: has an unexpected shape
