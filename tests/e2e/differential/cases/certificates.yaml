variables:
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlISk1IRUNBUUF3RHpFTk1Bc0dBMVVFQXd3RWRHVnpkREJaTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSApBMElBQkJMQnRHRG14MTM0ODFzaVRIWjU4OCswcEc5ZEl4R2tKNWllZitOUzg3SWpYNFhpTC91OHllN1lkNmc0CnhmTStXK2dxTGlYb1haK3Q4NVpyQ0gvOVpscWdBREFLQmdncWhrak9QUVFEQWdOSUFEQkZBaUVBK1Z1VHloZXIKQkpuNWhEbVJ4cVF5NGFlMW9RTkZpNGRkL0FOallORzVwQ01DSUQxTGUwK2QwOWg4VU85L2o1NWNPSCtrTHlpdQpEUjduc0dIR1YzWnF6bnUzCi0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=
  good: {spec: {request: $request, signerName: example.com/signer, usages: [client auth], expirationSeconds: 600}}
  csr: $csrs/$id
  approved: {status: {conditions: [{type: Approved, status: "True", reason: Mine}]}}
cases:
  the requester is recorded:
    - POST $csrs: {spec: {request: $request, signerName: example.com/signer, usages: [client auth], username: other, groups: [other]}, status: {certificate: eA==}}
    - DELETE $csr
  validation:
    - POST $csrs: {spec: {request: $request}}
    - POST $csrs: {spec: {request: $request, signerName: a, usages: [odd, signing, signing], expirationSeconds: 1}}
    - POST $csrs: {spec: {request: $request, signerName: kubernetes.io/legacy-unknown, usages: [signing]}}
  a request that is no PEM: [POST $csrs: {spec: {request: eA==, signerName: example.com/signer, usages: [signing]}}]
  the spec is fixed: [POST $csrs: $good, MERGE $csr: {spec: {usages: [signing]}, metadata: {labels: {k: v}}}, MERGE $csr: $approved]
  approval:
    - POST $csrs: $good
    - MERGE $csr/status: $approved
    - MERGE $csr/approval: $approved
    - GET $csr/approval
    - TABLE $csr
    - MERGE $csr/approval: {status: {conditions: []}}
    - MERGE $csr/approval: {status: {conditions: [{type: Approved, status: "True"}, {type: Denied, status: "True"}]}}
  a failure by the signer: [POST $csrs: $good, MERGE $csr/status: {status: {conditions: [{type: Failed, status: "True"}]}}, TABLE $csr]
  a certificate that is no PEM: [POST $csrs: $good, MERGE $csr/status: {status: {certificate: eA==}}]
  by signer: [POST $csrs: $good, "GET $csrs?fieldSelector=spec.signerName=example.com/signer,metadata.name=$id"]
  approving needs a right to the signer:
    - POST $csrs: $good
    - POST $rbac/clusterroles: {rules: [{apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests, certificatesigningrequests/approval], verbs: ["*"]}]}
    - POST $rbac/clusterrolebindings: {roleRef: {kind: ClusterRole, name: $id}, subjects: [{kind: User, name: $user}]}
    - {GET $csr: null, as: $user, until: 200}
    - {MERGE $csr/approval: $approved, as: $user}
