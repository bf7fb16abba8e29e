# The outcomes are those of kube-apiserver 1.34.3. `update` is a merge patch on the created object.

- resource: "roles.rbac.authorization.k8s.io"
  create: {"metadata": {"name": "a:b"}, "rules": []}
  stored: {"metadata": {}, "rules": null}

- resource: "roles.rbac.authorization.k8s.io"
  create: {"metadata": {"name": "a%b"}, "rules": [{}, {"verbs": ["get"], "nonResourceURLs": ["/a"], "resources": ["b"]}]}
  errors:
    - 'metadata.name: Invalid value: "a%b": may not contain ''%'''
    - 'rules[0].apiGroups: Required value: resource rules must supply at least one api group'
    - 'rules[0].resources: Required value: resource rules must supply at least one resource'
    - 'rules[0].verbs: Required value: verbs must contain at least one value'
    - 'rules[1].nonResourceURLs: Invalid value: ["/a"]: namespaced rules cannot apply to non-resource URLs'
    - 'rules[1].nonResourceURLs: Invalid value: ["/a"]: rules cannot apply to both regular resources and non-resource URLs'

- resource: "clusterroles.rbac.authorization.k8s.io"
  create: {"aggregationRule": {}}
  errors:
    - 'aggregationRule.clusterRoleSelectors: Required value: at least one clusterRoleSelector required if aggregationRule is non-nil'

- resource: "clusterroles.rbac.authorization.k8s.io"
  create: {"aggregationRule": {"clusterRoleSelectors": [{"matchExpressions": [{"key": "a", "operator": "In"}, {"key": "b", "operator": "Exists", "values": ["c"]}]}]}}
  errors:
    - 'aggregationRule.clusterRoleSelectors[0].matchExpressions[0].values: Required value: must be specified when `operator` is ''In'' or ''NotIn'''
    - 'aggregationRule.clusterRoleSelectors[0].matchExpressions[1].values: Forbidden: may not be specified when `operator` is ''Exists'' or ''DoesNotExist'''
    - 'aggregationRule.clusterRoleSelectors[0]: Invalid value: null: invalid label selector.'

- resource: "rolebindings.rbac.authorization.k8s.io"
  create: {"roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": [{"kind": "User", "name": "u"}, {"kind": "ServiceAccount", "name": "s"}]}
  stored: {"metadata": {}, "subjects": [{"kind": "User", "apiGroup": "rbac.authorization.k8s.io", "name": "u"}, {"kind": "ServiceAccount", "name": "s"}], "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"}}

- resource: "rolebindings.rbac.authorization.k8s.io"
  create: {"roleRef": {"kind": "X", "name": "", "apiGroup": "x"}, "subjects": [{}, {"kind": "Group", "name": "g", "apiGroup": "x"}, {"kind": "ServiceAccount", "name": "s", "apiGroup": "x"}]}
  errors:
    - 'roleRef.apiGroup: Unsupported value: "x": supported values: "rbac.authorization.k8s.io"'
    - 'roleRef.kind: Unsupported value: "X": supported values: "Role", "ClusterRole"'
    - 'roleRef.name: Required value'
    - 'subjects[0].kind: Unsupported value: "": supported values: "ServiceAccount", "User", "Group"'
    - 'subjects[0].name: Required value'
    - 'subjects[1].apiGroup: Unsupported value: "x": supported values: "rbac.authorization.k8s.io"'
    - 'subjects[2].apiGroup: Unsupported value: "x": supported values: ""'

- resource: "rolebindings.rbac.authorization.k8s.io"
  create: {"roleRef": {"kind": "ClusterRole", "name": "view"}}
  update: {"roleRef": {"name": "edit"}}
  errors:
    - 'roleRef: Invalid value: {"APIGroup":"rbac.authorization.k8s.io","Kind":"ClusterRole","Name":"edit"}: cannot change roleRef'

- resource: "clusterrolebindings.rbac.authorization.k8s.io"
  create: {"roleRef": {"kind": "Role", "name": "a"}, "subjects": [{"kind": "ServiceAccount", "name": "s"}]}
  errors:
    - 'roleRef.kind: Unsupported value: "Role": supported values: "ClusterRole"'
    - 'subjects[0].namespace: Required value'

- resource: "subjectaccessreviews.authorization.k8s.io"
  create: {}
  errors:
    - 'spec.resourceAttributes: Invalid value: null: exactly one of nonResourceAttributes or resourceAttributes must be specified'
    - 'spec.user: Invalid value: "": at least one of user or group must be specified'

- resource: "subjectaccessreviews.authorization.k8s.io"
  create: {"spec": {"user": "u", "resourceAttributes": {}, "nonResourceAttributes": {"path": "/"}}}
  errors:
    - 'spec.nonResourceAttributes: Invalid value: {"Path":"/","Verb":""}: cannot be specified in combination with resourceAttributes'

- resource: "subjectaccessreviews.authorization.k8s.io"
  create: {"spec": {"user": "u", "resourceAttributes": {"fieldSelector": {}, "labelSelector": {"rawSelector": "a", "requirements": [{"key": "a", "operator": "In"}]}}}}
  errors:
    - 'spec.resourceAttributes.fieldSelector.requirements: Required value: when spec.resourceAttributes.fieldSelector is specified, requirements or rawSelector is required'
    - 'spec.resourceAttributes.labelSelector.rawSelector: Invalid value: "a": may not specified at the same time as requirements'
    - 'spec.resourceAttributes.labelSelector.requirements[0].values: Required value: must be specified when `operator` is ''In'' or ''NotIn'''

- resource: "localsubjectaccessreviews.authorization.k8s.io"
  create: {"spec": {"user": "u", "resourceAttributes": {"namespace": "other"}}}
  errors:
    - 'spec.resourceAttributes.namespace: Invalid value: "other": must match metadata.namespace'

- resource: "certificatesigningrequests.certificates.k8s.io"
  create: {"spec": {"request": "YQ==", "signerName": "a/b", "usages": ["any", "any"], "expirationSeconds": 1}}
  errors:
    - 'spec.expirationSeconds: Invalid value: 1: may not specify a duration less than 600 seconds (10 minutes)'
    - 'spec.request: Invalid value: "YQ==": PEM block type must be CERTIFICATE REQUEST'
    - 'spec.signerName: Invalid value: "a": should be a domain with at least two segments separated by dots'
    - 'spec.usages[1]: Duplicate value: "any"'

- resource: "certificatesigningrequests.certificates.k8s.io"
  create: {"spec": {"request": "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlISk1IRUNBUUF3RHpFTk1Bc0dBMVVFQXd3RWRHVnpkREJaTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSApBMElBQkJMQnRHRG14MTM0ODFzaVRIWjU4OCswcEc5ZEl4R2tKNWllZitOUzg3SWpYNFhpTC91OHllN1lkNmc0CnhmTStXK2dxTGlYb1haK3Q4NVpyQ0gvOVpscWdBREFLQmdncWhrak9QUVFEQWdOSUFEQkZBaUVBK1Z1VHloZXIKQkpuNWhEbVJ4cVF5NGFlMW9RTkZpNGRkL0FOallORzVwQ01DSUQxTGUwK2QwOWg4VU85L2o1NWNPSCtrTHlpdQpEUjduc0dIR1YzWnF6bnUzCi0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=", "signerName": "a", "usages": []}}
  errors:
    - 'spec.signerName: Invalid value: "a": must be a fully qualified domain and path of the form ''example.com/signer-name'''
    - 'spec.usages: Required value'

- resource: "certificatesigningrequests.certificates.k8s.io"
  create: {"spec": {"request": "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlISk1IRUNBUUF3RHpFTk1Bc0dBMVVFQXd3RWRHVnpkREJaTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSApBMElBQkJMQnRHRG14MTM0ODFzaVRIWjU4OCswcEc5ZEl4R2tKNWllZitOUzg3SWpYNFhpTC91OHllN1lkNmc0CnhmTStXK2dxTGlYb1haK3Q4NVpyQ0gvOVpscWdBREFLQmdncWhrak9QUVFEQWdOSUFEQkZBaUVBK1Z1VHloZXIKQkpuNWhEbVJ4cVF5NGFlMW9RTkZpNGRkL0FOallORzVwQ01DSUQxTGUwK2QwOWg4VU85L2o1NWNPSCtrTHlpdQpEUjduc0dIR1YzWnF6bnUzCi0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=", "signerName": "example.com/a", "usages": ["any"]}}
  update: {"status": {"certificate": "YQ==", "conditions": [{"type": "Approved", "status": "True"}]}}
  subresource: "status"
  errors:
    - 'status.certificate: Invalid value: "<certificate data>": must contain at least one CERTIFICATE PEM block'
    - 'status.conditions: Forbidden: updates may not add a condition of type "Approved"'

- resource: "certificatesigningrequests.certificates.k8s.io"
  create: {"spec": {"request": "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlISk1IRUNBUUF3RHpFTk1Bc0dBMVVFQXd3RWRHVnpkREJaTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSApBMElBQkJMQnRHRG14MTM0ODFzaVRIWjU4OCswcEc5ZEl4R2tKNWllZitOUzg3SWpYNFhpTC91OHllN1lkNmc0CnhmTStXK2dxTGlYb1haK3Q4NVpyQ0gvOVpscWdBREFLQmdncWhrak9QUVFEQWdOSUFEQkZBaUVBK1Z1VHloZXIKQkpuNWhEbVJ4cVF5NGFlMW9RTkZpNGRkL0FOallORzVwQ01DSUQxTGUwK2QwOWg4VU85L2o1NWNPSCtrTHlpdQpEUjduc0dIR1YzWnF6bnUzCi0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=", "signerName": "example.com/a", "usages": ["any"]}}
  update: {"status": {"conditions": [{"type": "Approved", "status": "False"}, {"type": "Denied", "status": "True"}, {}]}}
  subresource: "approval"
  errors:
    - 'status.conditions: Invalid value: "Denied": Approved and Denied conditions are mutually exclusive'
    - 'status.conditions[0].status: Unsupported value: "False": supported values: "True"'
    - 'status.conditions[2].status: Required value'
    - 'status.conditions[2].type: Required value'

- resource: "certificatesigningrequests.certificates.k8s.io"
  create: {"spec": {"request": "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlISk1IRUNBUUF3RHpFTk1Bc0dBMVVFQXd3RWRHVnpkREJaTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSApBMElBQkJMQnRHRG14MTM0ODFzaVRIWjU4OCswcEc5ZEl4R2tKNWllZitOUzg3SWpYNFhpTC91OHllN1lkNmc0CnhmTStXK2dxTGlYb1haK3Q4NVpyQ0gvOVpscWdBREFLQmdncWhrak9QUVFEQWdOSUFEQkZBaUVBK1Z1VHloZXIKQkpuNWhEbVJ4cVF5NGFlMW9RTkZpNGRkL0FOallORzVwQ01DSUQxTGUwK2QwOWg4VU85L2o1NWNPSCtrTHlpdQpEUjduc0dIR1YzWnF6bnUzCi0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=", "signerName": "example.com/a", "usages": ["any"]}}
  update: {"spec": {"usages": ["signing"]}, "status": {"certificate": "YQ==", "conditions": [{"type": "Denied", "status": "True", "lastUpdateTime": "2020-01-01T00:00:00Z", "lastTransitionTime": "2020-01-01T00:00:00Z"}]}}
  subresource: "approval"
  stored: {"metadata": {}, "spec": {"request": "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlISk1IRUNBUUF3RHpFTk1Bc0dBMVVFQXd3RWRHVnpkREJaTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSApBMElBQkJMQnRHRG14MTM0ODFzaVRIWjU4OCswcEc5ZEl4R2tKNWllZitOUzg3SWpYNFhpTC91OHllN1lkNmc0CnhmTStXK2dxTGlYb1haK3Q4NVpyQ0gvOVpscWdBREFLQmdncWhrak9QUVFEQWdOSUFEQkZBaUVBK1Z1VHloZXIKQkpuNWhEbVJ4cVF5NGFlMW9RTkZpNGRkL0FOallORzVwQ01DSUQxTGUwK2QwOWg4VU85L2o1NWNPSCtrTHlpdQpEUjduc0dIR1YzWnF6bnUzCi0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=", "signerName": "example.com/a", "usages": ["any"]}, "status": {"conditions": [{"type": "Denied", "status": "True", "lastUpdateTime": "2020-01-01T00:00:00Z", "lastTransitionTime": "2020-01-01T00:00:00Z"}]}}
