# The outcomes are those of kube-apiserver 1.34.3. `update` is a merge patch on the created object.

- resource: "configmaps"
  create: {"data": {"a": "b"}, "binaryData": {"c": "YQ=\n=", "d": [1, 2]}, "immutable": false, "bogus": 1, "metadata": {"labels": {}, "other": 1}}
  stored: {"metadata": {}, "immutable": false, "data": {"a": "b"}, "binaryData": {"c": "YQ==", "d": "AQI="}}
  warnings:
    - 'unknown field "bogus"'
    - 'unknown field "metadata.other"'

- resource: "configmaps"
  create: {"data": {"a": 1}}
  unreadable: "json: cannot unmarshal number into Go struct field ConfigMap.data of type string"

- resource: "configmaps"
  create: {"data": []}
  unreadable: "json: cannot unmarshal array into Go struct field ConfigMap.data of type map[string]string"

- resource: "configmaps"
  create: {"binaryData": {"a": "!!"}}
  unreadable: "illegal base64 data at input byte 0"

- resource: "configmaps"
  create: {"metadata": {"generation": 1.5}}
  unreadable: "json: cannot unmarshal number 1.5 into Go struct field ObjectMeta.metadata.generation of type int64"

- resource: "configmaps"
  create: {"metadata": {"creationTimestamp": "2020-01-01 00:00:00"}}
  unreadable: "parsing time \"2020-01-01 00:00:00\" as \"2006-01-02T15:04:05Z07:00\": cannot parse \" 00:00:00\" as \"T\""

- resource: "configmaps"
  create: {"metadata": {"ownerReferences": [{"uid": 1}]}}
  unreadable: "json: cannot unmarshal number into Go struct field OwnerReference.metadata.ownerReferences.uid of type types.UID"

- resource: "configmaps"
  create: {"metadata": {"name": ""}}
  errors:
    - 'metadata.name: Required value: name or generateName is required'

- resource: "configmaps"
  create: {"metadata": {"name": "A", "generateName": "a-", "generation": -1, "labels": {"a": "b c"}, "annotations": {"Up.Per/x": ""}}}
  errors:
    - 'metadata.generation: Invalid value: -1: must be greater than or equal to 0'
    - 'metadata.labels: Invalid value: "b c": a valid label must be an empty string or consist of alphanumeric characters, ''-'', ''_'' or ''.'', and must start and end with an alphanumeric character (e.g. ''MyValue'',  or ''my_value'',  or ''12345'', regex used for validation is ''(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?'')'
    - 'metadata.name: Invalid value: "A": a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, ''-'' or ''.'', and must start and end with an alphanumeric character (e.g. ''example.com'', regex used for validation is ''[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*'')'

- resource: "configmaps"
  create: {"metadata": {"finalizers": ["foo", "orphan", "foregroundDeletion"]}}
  errors:
    - 'metadata.finalizers: Invalid value: ["foo","orphan","foregroundDeletion"]: finalizer orphan and foregroundDeletion cannot be both set'
    - 'metadata.finalizers[0]: Invalid value: "foo": name is neither a standard finalizer name nor is it fully qualified'

- resource: "configmaps"
  create: {"metadata": {"ownerReferences": [{}, {"apiVersion": "v1", "kind": "Event", "name": "a", "uid": "1", "controller": true}, {"apiVersion": "v1", "kind": "X", "name": "b", "uid": "2", "controller": true}]}}
  errors:
    - 'metadata.ownerReferences.apiVersion: Invalid value: "": version must not be empty'
    - 'metadata.ownerReferences.kind: Invalid value: "": must not be empty'
    - 'metadata.ownerReferences.name: Invalid value: "": must not be empty'
    - 'metadata.ownerReferences.uid: Invalid value: "": must not be empty'
    - 'metadata.ownerReferences: Invalid value: [{"apiVersion":"","kind":"","name":"","uid":""},{"apiVersion":"v1","kind":"Event","name":"a","uid":"1","controller":true},{"apiVersion":"v1","kind":"X","name":"b","uid":"2","controller":true}]: Only one reference can have Controller set to true. Found "true" in references for Event/a and X/b'
    - 'metadata.ownerReferences: Invalid value: {"apiVersion":"v1","kind":"Event","name":"a","uid":"1","controller":true}: /v1, Kind=Event is disallowed from being an owner'

- resource: "configmaps"
  create: {"data": {"a": "x", "..a": "", ".": "", "b c": ""}, "binaryData": {"a": ""}}
  errors:
    - 'data[..a]: Invalid value: "..a": must not start with ''..'''
    - 'data[.]: Invalid value: ".": must not be ''.'''
    - 'data[a]: Invalid value: "a": duplicate of key present in binaryData'
    - 'data[b c]: Invalid value: "b c": a valid config key must consist of alphanumeric characters, ''-'', ''_'' or ''.'' (e.g. ''key.name'',  or ''KEY_NAME'',  or ''key-name'', regex used for validation is ''[-._a-zA-Z0-9]+'')'

- resource: "configmaps"
  create: {"immutable": true, "data": {"a": "b"}}
  update: {"immutable": false, "data": {"a": "c"}, "binaryData": {"b": ""}}
  errors:
    - 'binaryData: Forbidden: field is immutable when `immutable` is set'
    - 'data: Forbidden: field is immutable when `immutable` is set'
    - 'immutable: Forbidden: field is immutable when `immutable` is set'

- resource: "configmaps"
  create: {"immutable": true, "metadata": {"generation": 4}}
  update: {"metadata": {"generation": 9, "labels": {"a": "b"}}}
  stored: {"metadata": {"generation": 4, "labels": {"a": "b"}}, "immutable": true}

- resource: "secrets"
  create: {"stringData": {"a": "é"}, "data": {"a": "YQ==", "b": ""}}
  stored: {"metadata": {}, "data": {"a": "w6k=", "b": ""}, "type": "Opaque"}

- resource: "secrets"
  create: {"type": "kubernetes.io/tls"}
  errors:
    - 'data[tls.crt]: Required value'
    - 'data[tls.key]: Required value'

- resource: "secrets"
  create: {"type": "kubernetes.io/tls", "data": {"tls.crt": "", "tls.key": ""}}
  stored: {"metadata": {}, "data": {"tls.crt": "", "tls.key": ""}, "type": "kubernetes.io/tls"}
  warnings:
    - 'tls: failed to find any PEM data in certificate input'

- resource: "secrets"
  create: {"type": "kubernetes.io/dockercfg", "stringData": {".dockercfg": "x"}}
  errors:
    - 'data[.dockercfg]: Invalid value: "<secret contents redacted>": invalid character ''x'' looking for beginning of value'

- resource: "secrets"
  create: {"type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": "[]"}}
  errors:
    - 'data[.dockerconfigjson]: Invalid value: "<secret contents redacted>": json: cannot unmarshal array into Go value of type map[string]interface {}'

- resource: "secrets"
  create: {"type": "kubernetes.io/basic-auth"}
  errors:
    - 'data[password]: Required value'
    - 'data[username]: Required value'

- resource: "secrets"
  create: {"type": "kubernetes.io/ssh-auth"}
  errors:
    - 'data[ssh-privatekey]: Required value'

- resource: "secrets"
  create: {"type": "kubernetes.io/service-account-token"}
  errors:
    - 'metadata.annotations[kubernetes.io/service-account.name]: Required value'

- resource: "secrets"
  create: {"immutable": true}
  update: {"type": "other", "stringData": {"a": "b"}}
  errors:
    - 'data: Forbidden: field is immutable when `immutable` is set'
    - 'type: Invalid value: "other": field is immutable'

- resource: "serviceaccounts"
  create: {"secrets": [{"name": "a", "kind": "x"}], "imagePullSecrets": [{}], "metadata": {"annotations": {"kubernetes.io/enforce-mountable-secrets": "true"}}}
  stored: {"metadata": {"annotations": {"kubernetes.io/enforce-mountable-secrets": "true"}}, "secrets": [{"name": "a"}], "imagePullSecrets": [{}]}
  warnings:
    - 'metadata.annotations[kubernetes.io/enforce-mountable-secrets]: deprecated in v1.32+; prefer separate namespaces to isolate access to mounted secrets'

- resource: "namespaces"
  create: {"spec": {"finalizers": ["a.b/c"]}, "status": {"phase": "Terminating"}}
  stored: {"metadata": {"labels": {"kubernetes.io/metadata.name": "x"}}, "spec": {"finalizers": ["a.b/c", "kubernetes"]}, "status": {"phase": "Active"}}

- resource: "namespaces"
  create: {"metadata": {"name": "a.b"}, "spec": {"finalizers": ["foo"]}}
  errors:
    - 'metadata.name: Invalid value: "a.b": must not contain dots'
    - 'spec.finalizers: Invalid value: "foo": name is neither a standard finalizer name nor is it fully qualified'

- resource: "namespaces"
  create: {}
  update: {"spec": {"finalizers": []}, "status": {"phase": "Terminating"}, "metadata": {"labels": {"kubernetes.io/metadata.name": "z"}}}
  stored: {"metadata": {"labels": {"kubernetes.io/metadata.name": "x"}}, "spec": {"finalizers": ["kubernetes"]}, "status": {"phase": "Active"}}

- resource: "namespaces"
  create: {}
  update: {"status": {"phase": "Terminating"}}
  subresource: "status"
  errors:
    - 'status.Phase: Invalid value: "Terminating": may only be ''Active'' if `deletionTimestamp` is empty'

- resource: "namespaces"
  create: {}
  update: {"status": {"conditions": [{"type": "A"}]}, "spec": {"finalizers": []}, "metadata": {"labels": {"a": "b"}}}
  subresource: "status"
  stored: {"metadata": {"labels": {"a": "b", "kubernetes.io/metadata.name": "x"}}, "spec": {"finalizers": ["kubernetes"]}, "status": {"phase": "Active", "conditions": [{"type": "A", "status": "", "lastTransitionTime": null}]}}

- resource: "namespaces"
  create: {}
  update: {"spec": {"finalizers": []}}
  subresource: "finalize"
  stored: {"metadata": {"labels": {"kubernetes.io/metadata.name": "x"}}, "spec": {}, "status": {"phase": "Active"}}

- resource: "namespaces"
  create: {}
  update: {"spec": {"finalizers": ["foo"]}}
  subresource: "finalize"
  errors:
    - 'spec.finalizers[0]: Invalid value: "foo": name is neither a standard finalizer name nor is it fully qualified'

- resource: "resourcequotas"
  create: {"spec": {"hard": {"cpu": 0.0001, "pods": "1000", "memory": "1.5Gi", "count/a.b": "1e3"}}, "status": {"used": {"pods": 1}}}
  stored: {"metadata": {}, "spec": {"hard": {"count/a.b": "1e3", "cpu": "1m", "memory": "1536Mi", "pods": "1k"}}, "status": {}}

- resource: "resourcequotas"
  create: {"spec": {"hard": {"cpu": "x"}}}
  unreadable: "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"

- resource: "resourcequotas"
  create: {"spec": {"hard": {"foo": 1, "storage": 1, "pods": 0.5, "count/a.b": -1}}}
  errors:
    - 'spec.hard[count/a.b]: Invalid value: "-1": must be greater than or equal to 0'
    - 'spec.hard[foo]: Invalid value: "foo": must be a standard resource for quota'
    - 'spec.hard[foo]: Invalid value: "foo": must be a standard resource type or fully qualified'
    - 'spec.hard[pods]: Invalid value: "500m": must be an integer'
    - 'spec.hard[storage]: Invalid value: "storage": must be a standard resource for quota'

- resource: "resourcequotas"
  create: {"spec": {"hard": {"secrets": 1}, "scopes": ["BestEffort", "NotBestEffort", "Other"]}}
  errors:
    - 'spec.scopes: Invalid value: ["BestEffort","NotBestEffort","Other"]: conflicting scopes'
    - 'spec.scopes: Invalid value: ["BestEffort","NotBestEffort","Other"]: unsupported scope'
    - 'spec.scopes: Invalid value: ["BestEffort","NotBestEffort","Other"]: unsupported scope applied to resource'

- resource: "resourcequotas"
  create: {"spec": {"scopeSelector": {"matchExpressions": [{"scopeName": "BestEffort", "operator": "In"}, {"scopeName": "X", "operator": "Y"}]}}}
  errors:
    - 'spec.scopeSelector.matchExpressions.operator: Invalid value: "In": must be ''Exists'' when scope is any of ResourceQuotaScopeTerminating, ResourceQuotaScopeNotTerminating, ResourceQuotaScopeBestEffort, ResourceQuotaScopeNotBestEffort or ResourceQuotaScopeCrossNamespacePodAffinity'
    - 'spec.scopeSelector.matchExpressions.operator: Invalid value: "Y": not a valid selector operator'
    - 'spec.scopeSelector.matchExpressions.scopeName: Invalid value: "X": unsupported scope'
    - 'spec.scopeSelector.matchExpressions.values: Required value: must be at least one value when `operator` is ''In'' or ''NotIn'' for scope selector'

- resource: "resourcequotas"
  create: {}
  update: {"spec": {"scopes": ["BestEffort"]}}
  errors:
    - 'spec.scopes: Invalid value: ["BestEffort"]: field is immutable'

- resource: "resourcequotas"
  create: {}
  update: {"status": {"used": {"pods": -1}}}
  subresource: "status"
  errors:
    - 'status.used[pods]: Invalid value: "-1": must be greater than or equal to 0'

- resource: "events"
  create: {"involvedObject": {"namespace": "test"}, "firstTimestamp": "2020-01-01T01:00:00.123456+01:00", "count": 0}
  stored: {"metadata": {}, "involvedObject": {"namespace": "test"}, "source": {}, "firstTimestamp": "2020-01-01T00:00:00Z", "lastTimestamp": null, "eventTime": null, "reportingComponent": "", "reportingInstance": ""}

- resource: "events"
  create: {"involvedObject": {"namespace": "other"}}
  errors:
    - 'involvedObject.namespace: Invalid value: "other": does not match event.namespace'

- resource: "events"
  create: {"involvedObject": {"namespace": "test"}, "eventTime": "2020-01-01T00:00:00Z"}
  unreadable: "parsing time \"2020-01-01T00:00:00Z\" as \"2006-01-02T15:04:05.000000Z07:00\": cannot parse \"Z\" as \".000000\""

- resource: "events"
  create: {"involvedObject": {"namespace": "test"}, "eventTime": "2020-01-01T00:00:00.000001Z"}
  errors:
    - 'action: Required value'
    - 'reason: Required value'
    - 'reportingComponent: Invalid value: "": name part must be non-empty'
    - 'reportingComponent: Invalid value: "": name part must consist of alphanumeric characters, ''-'', ''_'' or ''.'', and must start and end with an alphanumeric character (e.g. ''MyName'',  or ''my.name'',  or ''123-abc'', regex used for validation is ''([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]'')'
    - 'reportingComponent: Required value'
    - 'reportingInstance: Required value'

- resource: "events.events.k8s.io"
  create: {"regarding": {"namespace": "test"}, "eventTime": "2020-01-01T00:00:00.000001Z", "type": "Normal", "action": "a", "reason": "r", "reportingController": "c", "reportingInstance": "i", "note": "text"}
  stored: {"metadata": {}, "eventTime": "2020-01-01T00:00:00.000001Z", "reportingController": "c", "reportingInstance": "i", "action": "a", "reason": "r", "regarding": {"namespace": "test"}, "note": "text", "type": "Normal", "deprecatedSource": {}, "deprecatedFirstTimestamp": null, "deprecatedLastTimestamp": null}

- resource: "events.events.k8s.io"
  create: {"regarding": {"namespace": "test"}, "eventTime": "2020-01-01T00:00:00.000001Z", "type": "X", "action": "a", "reason": "r", "reportingController": "c", "reportingInstance": "i", "deprecatedCount": 1, "deprecatedSource": {"host": "h"}, "series": {"count": 1}}
  errors:
    - 'count: Invalid value: "": needs to be unset'
    - 'series.count: Invalid value: "": should be at least 2'
    - 'series.lastObservedTime: Required value'
    - 'source: Invalid value: "": needs to be unset'
    - 'type: Invalid value: "": has invalid value: X'

- resource: "events.events.k8s.io"
  create: {"regarding": {"namespace": "test"}, "type": "Normal", "action": "a", "reason": "r", "reportingController": "c", "reportingInstance": "i"}
  errors:
    - 'eventTime: Required value'

- resource: "events.events.k8s.io"
  create: {"regarding": {"namespace": "test"}, "eventTime": "2020-01-01T00:00:00.000001Z", "type": "Normal", "action": "a", "reason": "r", "reportingController": "c", "reportingInstance": "i"}
  update: {"note": "other", "regarding": {"name": "x"}, "deprecatedCount": 2}
  errors:
    - 'count: Invalid value: 2: field is immutable'
    - 'involvedObject: Invalid value: {"Kind":"","Namespace":"test","Name":"x","UID":"","APIVersion":"","ResourceVersion":"","FieldPath":""}: field is immutable'
    - 'message: Invalid value: "other": field is immutable'

- resource: "leases.coordination.k8s.io"
  create: {"spec": {"holderIdentity": "", "leaseTransitions": 0, "strategy": "X", "renewTime": "2020-01-01T02:00:00.100000+02:00"}, "metadata": {"finalizers": ["foo"]}}
  stored: {"metadata": {"finalizers": ["foo"]}, "spec": {"holderIdentity": "", "renewTime": "2020-01-01T00:00:00.100000Z", "leaseTransitions": 0}}

- resource: "leases.coordination.k8s.io"
  create: {"spec": {"leaseDurationSeconds": 0, "leaseTransitions": -1}}
  errors:
    - 'spec.leaseDurationSeconds: Invalid value: 0: must be greater than 0'
    - 'spec.leaseTransitions: Invalid value: -1: must be greater than or equal to 0'

- resource: "leases.coordination.k8s.io"
  create: {"spec": {"leaseDurationSeconds": 3000000000}}
  unreadable: "json: cannot unmarshal number 3000000000 into Go struct field LeaseSpec.spec.leaseDurationSeconds of type int32"
