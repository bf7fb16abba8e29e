- name: a new export gets an identity and an endpoint slice
  when:
    - tenant APIExport/tools: {}
  then:
    - tenant APIExport/tools:
        spec: {identity: {secretRef: {namespace: kcp-system, name: tools}}}
        status: {identityHash: "*", conditions: [{type: IdentityValid, status: "True"}]}
    - tenant Secret/kcp-system/tools: {data: {key: "*"}}
    - tenant APIExportEndpointSlice/tools: {metadata: {ownerReferences: [{uid: uid of tenant APIExport/tools}]}}
- name: an export can do without the slice
  when:
    - tenant APIExport/tools: {metadata: {annotations: {apiexports.apis.kcp.io/skip-endpointslice: "true"}}}
  then:
    - tenant APIExport/tools: {status: {identityHash: "*"}}
    - tenant APIExportEndpointSlice/tools: absent
- name: a key that is lost is not made anew
  when:
    - provider Secret/kcp-system/widgets: deleted
  then:
    - provider APIExport/widgets: {status: {conditions: [{type: IdentityValid, reason: IdentityVerificationFailed}]}}
    - provider Secret/kcp-system/widgets: absent
- name: an export that cannot be read gets no new identity
  when:
    - provider APIExport/widgets: {spec: {identity: damaged}}
  fails: has an unexpected shape
- name: an identity Secret that cannot be read is not taken for a missing one
  when:
    - provider Secret/kcp-system/widgets: {data: damaged}
  fails: has an unexpected shape
