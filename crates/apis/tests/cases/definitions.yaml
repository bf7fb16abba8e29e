# The outcomes are those of kube-apiserver 1.34.3. `update` is a merge patch on the created object.

- resource: "customresourcedefinitions.apiextensions.k8s.io"
  create: {"metadata": {"name": "as.a.example"}, "spec": {"group": "a.example", "scope": "Cluster", "names": {"plural": "as", "kind": "A"}, "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}, "status": {"storedVersions": ["v0"]}}
  stored: {"metadata": {"generation": 1}, "spec": {"group": "a.example", "names": {"plural": "as", "singular": "a", "kind": "A", "listKind": "AList"}, "scope": "Cluster", "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}], "conversion": {"strategy": "None"}}, "status": {"conditions": null, "acceptedNames": {"plural": "", "kind": ""}, "storedVersions": ["v1"]}}

- resource: "customresourcedefinitions.apiextensions.k8s.io"
  create: {"metadata": {"name": "as.a.example"}, "spec": {"group": "a.example", "scope": "Cluster", "names": {"plural": "as", "kind": "A"}, "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "bogus": 1, "properties": {"a": {"type": "number", "maximum": 1.0, "nullable": false}}}}}]}}
  stored: {"metadata": {"generation": 1}, "spec": {"group": "a.example", "names": {"plural": "as", "singular": "a", "kind": "A", "listKind": "AList"}, "scope": "Cluster", "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "properties": {"a": {"type": "number", "maximum": 1}}}}}], "conversion": {"strategy": "None"}}, "status": {"conditions": null, "acceptedNames": {"plural": "", "kind": ""}, "storedVersions": ["v1"]}}
  warnings:
    - 'unknown field "spec.versions[0].schema.openAPIV3Schema.bogus"'

- resource: "customresourcedefinitions.apiextensions.k8s.io"
  create: {"metadata": {"name": "as.a.example"}, "spec": {"group": "a", "scope": "X", "names": {"plural": "as", "kind": "A", "shortNames": ["1"], "listKind": "A"}, "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}}
  errors:
    - 'metadata.name: Invalid value: "as.a.example": must be spec.names.plural+"."+spec.group'
    - 'spec.group: Invalid value: "a": should be a domain with at least one dot'
    - 'spec.names.listKind: Invalid value: "A": kind and listKind may not be the same'
    - 'spec.names.shortNames[0]: Invalid value: "1": a DNS-1035 label must consist of lower case alphanumeric characters or ''-'', start with an alphabetic character, and end with an alphanumeric character (e.g. ''my-name'',  or ''abc-123'', regex used for validation is ''[a-z]([-a-z0-9]*[a-z0-9])?'')'
    - 'spec.scope: Unsupported value: "X": supported values: "Cluster", "Namespaced"'

- resource: "customresourcedefinitions.apiextensions.k8s.io"
  create: {"metadata": {"name": "as.a.example"}, "spec": {"group": "a.example", "scope": "", "names": {"plural": "as", "kind": "A"}}}
  errors:
    - 'spec.scope: Required value'
    - 'spec.versions: Invalid value: null: must have exactly one version marked as storage version'
    - 'status.storedVersions: Invalid value: null: must have at least one stored version'

- resource: "customresourcedefinitions.apiextensions.k8s.io"
  create: {"metadata": {"name": "as.a.example"}, "spec": {"group": "a.example", "scope": "Cluster", "names": {"plural": "as", "kind": "A"}, "versions": [{"name": "v1", "served": true, "storage": true}]}}
  errors:
    - 'spec.versions[0].schema.openAPIV3Schema: Required value'

- resource: "customresourcedefinitions.apiextensions.k8s.io"
  create: {"metadata": {"name": "as.a.example"}, "spec": {"group": "a.example", "scope": "Cluster", "names": {"plural": "as", "kind": "A"}, "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}, {"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}, "deprecationWarning": "a"}]}}
  errors:
    - 'spec.versions: Invalid value: [{"Name":"v1","Served":true,"Storage":true,"Deprecated":false,"DeprecationWarning":null,"Schema":null,"Subresources":null,"AdditionalPrinterColumns":null,"SelectableFields":null},{"Name":"v1","Served":true,"Storage":true,"Deprecated":false,"DeprecationWarning":"a","Schema":null,"Subresources":null,"AdditionalPrinterColumns":null,"SelectableFields":null}]: must contain unique version names'
    - 'spec.versions: Invalid value: [{"Name":"v1","Served":true,"Storage":true,"Deprecated":false,"DeprecationWarning":null,"Schema":null,"Subresources":null,"AdditionalPrinterColumns":null,"SelectableFields":null},{"Name":"v1","Served":true,"Storage":true,"Deprecated":false,"DeprecationWarning":"a","Schema":null,"Subresources":null,"AdditionalPrinterColumns":null,"SelectableFields":null}]: must have exactly one version marked as storage version'
    - 'spec.versions[1].deprecationWarning: Invalid value: "a": can only be set for deprecated versions'
    - 'status.storedVersions: Invalid value: ["v1"]: must have the storage version v1'

- resource: "customresourcedefinitions.apiextensions.k8s.io"
  create: {"metadata": {"name": "as.a.example"}, "spec": {"group": "a.example", "scope": "Cluster", "names": {"plural": "as", "kind": "A"}, "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "properties": {"a": {}}}}}]}}
  errors:
    - 'spec.validation.openAPIV3Schema.properties[a].type: Required value: must not be empty for specified object fields'

- resource: "customresourcedefinitions.apiextensions.k8s.io"
  create: {"metadata": {"name": "as.a.example"}, "spec": {"group": "a.example", "scope": "Cluster", "names": {"plural": "as", "kind": "A"}, "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}, {"name": "v2", "schema": {"openAPIV3Schema": {}}, "subresources": {"scale": {"specReplicasPath": ".a", "statusReplicasPath": "a", "labelSelectorPath": ".b"}}}]}}
  errors:
    - 'spec.versions[1].schema.openAPIV3Schema.type: Required value: must not be empty at the root'
    - 'spec.versions[1].subresources.scale.labelSelectorPath: Invalid value: ".b": should be a json path under either .spec or .status'
    - 'spec.versions[1].subresources.scale.specReplicasPath: Invalid value: ".a": should be a json path under .spec'
    - 'spec.versions[1].subresources.scale.statusReplicasPath: Invalid value: "a": must be a simple json path starting with .'

- resource: "customresourcedefinitions.apiextensions.k8s.io"
  create: {"metadata": {"name": "as.a.example"}, "spec": {"group": "a.example", "scope": "Cluster", "names": {"plural": "as", "kind": "A"}, "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}, "additionalPrinterColumns": [{}, {"name": "a", "type": "x", "format": "x", "jsonPath": "a"}]}]}}
  errors:
    - 'spec.additionalPrinterColumns[0].JSONPath: Required value'
    - 'spec.additionalPrinterColumns[0].name: Required value'
    - 'spec.additionalPrinterColumns[0].type: Required value: must be one of boolean,date,integer,number,string'
    - 'spec.additionalPrinterColumns[1].JSONPath: Invalid value: "a": must be a simple json path starting with .'
    - 'spec.additionalPrinterColumns[1].format: Invalid value: "x": must be one of byte,date,date-time,double,float,int32,int64,password'
    - 'spec.additionalPrinterColumns[1].type: Invalid value: "x": must be one of boolean,date,integer,number,string'

- resource: "customresourcedefinitions.apiextensions.k8s.io"
  create: {"metadata": {"name": "as.a.example"}, "spec": {"group": "a.example", "scope": "Cluster", "names": {"plural": "as", "kind": "A"}, "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "properties": {"a": {"type": "number"}}}}, "selectableFields": [{}, {"jsonPath": ".a"}, {"jsonPath": ".a"}, {"jsonPath": ".b"}, {"jsonPath": "a"}, {"jsonPath": ".a[0]"}]}]}}
  errors:
    - 'spec.selectableFields[0].jsonPath: Required value'
    - 'spec.selectableFields[1].jsonPath: Invalid value: ".a": must point to a field of type string, boolean or integer. Enum string fields and strings with formats are allowed.'
    - 'spec.selectableFields[2].jsonPath: Duplicate value: ".a"'
    - 'spec.selectableFields[2].jsonPath: Invalid value: ".a": must point to a field of type string, boolean or integer. Enum string fields and strings with formats are allowed.'
    - 'spec.selectableFields[3].jsonPath: Invalid value: ".b": is an invalid path: does not refer to a valid field'
    - 'spec.selectableFields[4].jsonPath: Invalid value: "a": is an invalid path: expected [ or . but got: a'
    - 'spec.selectableFields[5].jsonPath: Invalid value: ".a[0]": is an invalid path: array notation is not allowed'

- resource: "customresourcedefinitions.apiextensions.k8s.io"
  create: {"metadata": {"name": "as.a.example"}, "spec": {"group": "a.example", "scope": "Cluster", "names": {"plural": "as", "kind": "A"}, "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}], "conversion": {"strategy": "Webhook"}}}
  errors:
    - 'spec.conversion.conversionReviewVersions: Required value'
    - 'spec.conversion.webhookClientConfig: Required value: required when strategy is set to Webhook'

- resource: "customresourcedefinitions.apiextensions.k8s.io"
  create: {"metadata": {"name": "as.a.example"}, "spec": {"group": "a.example", "scope": "Cluster", "names": {"plural": "as", "kind": "A"}, "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}], "conversion": {"strategy": "None", "webhook": {"clientConfig": {}, "conversionReviewVersions": ["v1"]}}}}
  errors:
    - 'spec.conversion.conversionReviewVersions: Forbidden: should not be set when strategy is not set to Webhook'
    - 'spec.conversion.webhookClientConfig: Forbidden: should not be set when strategy is not set to Webhook'

- resource: "customresourcedefinitions.apiextensions.k8s.io"
  create: {"metadata": {"name": "as.a.example"}, "spec": {"group": "a.example", "scope": "Cluster", "names": {"plural": "as", "kind": "A"}, "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}], "conversion": {"strategy": "Webhook", "webhook": {"clientConfig": {"service": {"name": "a"}}, "conversionReviewVersions": ["v2"]}}}}
  errors:
    - 'spec.conversion.conversionReviewVersions: Invalid value: ["v2"]: must include at least one of v1, v1beta1'
    - 'spec.conversion.webhookClientConfig.service.name: Required value'

- resource: "customresourcedefinitions.apiextensions.k8s.io"
  create: {"metadata": {"name": "as.a.example"}, "spec": {"group": "a.example", "scope": "Cluster", "names": {"plural": "as", "kind": "A"}, "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}], "preserveUnknownFields": true}}
  errors:
    - 'spec.preserveUnknownFields: Invalid value: true: cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead'

- resource: "customresourcedefinitions.apiextensions.k8s.io"
  create: {"metadata": {"name": "as.a.k8s.io"}, "spec": {"group": "a.k8s.io", "scope": "Cluster", "names": {"plural": "as", "kind": "A"}, "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}}
  errors:
    - 'metadata.annotations[api-approved.kubernetes.io]: Required value: protected groups must have approval annotation "api-approved.kubernetes.io", see https://github.com/kubernetes/enhancements/pull/1111'

- resource: "customresourcedefinitions.apiextensions.k8s.io"
  create: {"metadata": {"name": "as.a.k8s.io", "annotations": {"api-approved.kubernetes.io": "maybe"}}, "spec": {"group": "a.k8s.io", "scope": "Cluster", "names": {"plural": "as", "kind": "A"}, "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}}
  errors:
    - 'metadata.annotations[api-approved.kubernetes.io]: Invalid value: "maybe": protected groups must have approval annotation "api-approved.kubernetes.io" with either a URL or a reason starting with "unapproved", see https://github.com/kubernetes/enhancements/pull/1111'

- resource: "customresourcedefinitions.apiextensions.k8s.io"
  create: {"metadata": {"name": "as.a.example"}, "spec": {"group": "a.example", "scope": "Cluster", "names": {"plural": "as", "kind": "A"}, "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}}
  update: {"spec": {"group": "b.example", "versions": [{"name": "v2", "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}}
  errors:
    - 'spec.group: Invalid value: "b.example": field is immutable'
    - 'status.storedVersions[0]: Invalid value: "v1": missing from spec.versions; v1 was previously a storage version, and must remain in spec.versions until a storage migration ensures no data remains persisted in v1 and removes v1 from status.storedVersions'
