# The outcomes are those of kube-apiserver 1.34.3. `update` is a merge patch on the created object.

- resource: "mutatingwebhookconfigurations.admissionregistration.k8s.io"
  create: {"webhooks": [{"name": "a.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"], "clientConfig": {"service": {"name": "a", "namespace": "b"}}, "rules": [{"operations": ["CREATE"], "apiGroups": ["none.example.com"], "apiVersions": ["v1"], "resources": ["a"]}]}]}
  stored: {"metadata": {"generation": 1}, "webhooks": [{"name": "a.example.com", "clientConfig": {"service": {"namespace": "b", "name": "a", "port": 443}}, "rules": [{"operations": ["CREATE"], "apiGroups": ["none.example.com"], "apiVersions": ["v1"], "resources": ["a"], "scope": "*"}], "failurePolicy": "Fail", "matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}, "sideEffects": "None", "timeoutSeconds": 10, "admissionReviewVersions": ["v1"], "reinvocationPolicy": "Never"}]}

- resource: "mutatingwebhookconfigurations.admissionregistration.k8s.io"
  create: {"webhooks": [{}]}
  errors:
    - 'webhooks[0].admissionReviewVersions: Required value: must specify one of v1, v1beta1'
    - 'webhooks[0].clientConfig: Required value: exactly one of url or service is required'
    - 'webhooks[0].name: Required value'
    - 'webhooks[0].sideEffects: Required value: must specify one of None, NoneOnDryRun'

- resource: "mutatingwebhookconfigurations.admissionregistration.k8s.io"
  create: {"webhooks": [{"name": "a.b", "sideEffects": "Some", "admissionReviewVersions": ["v2", "v2"], "timeoutSeconds": 0, "failurePolicy": "X", "matchPolicy": "X", "reinvocationPolicy": "X", "clientConfig": {"url": "http://u:p@a.example?q#f"}}]}
  errors:
    - 'webhooks[0].admissionReviewVersions: Invalid value: ["v2","v2"]: must include at least one of v1, v1beta1'
    - 'webhooks[0].admissionReviewVersions[1]: Invalid value: "v2": duplicate version'
    - 'webhooks[0].clientConfig.url: Invalid value: "f": fragments are not permitted in the URL'
    - 'webhooks[0].clientConfig.url: Invalid value: "http": ''https'' is the only allowed URL scheme; desired format: https://host[/path]'
    - 'webhooks[0].clientConfig.url: Invalid value: "q": query parameters are not permitted in the URL'
    - 'webhooks[0].clientConfig.url: Invalid value: "u:p": user information is not permitted in the URL'
    - 'webhooks[0].failurePolicy: Unsupported value: "X": supported values: "Fail", "Ignore"'
    - 'webhooks[0].matchPolicy: Unsupported value: "X": supported values: "Equivalent", "Exact"'
    - 'webhooks[0].name: Invalid value: "a.b": should be a domain with at least three segments separated by dots'
    - 'webhooks[0].reinvocationPolicy: Unsupported value: "X": supported values: "IfNeeded", "Never"'
    - 'webhooks[0].sideEffects: Unsupported value: "Some": supported values: "None", "NoneOnDryRun"'
    - 'webhooks[0].timeoutSeconds: Invalid value: 0: the timeout value must be between 1 and 30 seconds'

- resource: "mutatingwebhookconfigurations.admissionregistration.k8s.io"
  create: {"webhooks": [{"name": "a.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"], "clientConfig": {"service": {"name": "a", "port": 0, "path": "a//b"}}}, {"name": "a.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"], "clientConfig": {"url": "a"}}]}
  errors:
    - 'webhooks[0].clientConfig.service.name: Required value'
    - 'webhooks[0].clientConfig.service.path: Invalid value: "a//b": must start with a ''/'''
    - 'webhooks[0].clientConfig.service.path: Invalid value: "a//b": segment[0] may not be empty'
    - 'webhooks[0].clientConfig.service.path: Invalid value: "a//b": segment[1] may not be empty'
    - 'webhooks[0].clientConfig.service.port: Invalid value: 0: port is not valid: must be between 1 and 65535, inclusive'
    - 'webhooks[1].clientConfig.url: Invalid value: "": ''https'' is the only allowed URL scheme; desired format: https://host[/path]'
    - 'webhooks[1].clientConfig.url: Invalid value: "": host must be specified; desired format: https://host[/path]'
    - 'webhooks[1].name: Duplicate value: "a.example.com"'

- resource: "mutatingwebhookconfigurations.admissionregistration.k8s.io"
  create: {"webhooks": [{"name": "a.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"], "clientConfig": {"url": "https://a.example"}, "rules": [{"scope": "X"}, {"operations": ["*", "X"], "apiGroups": ["*", "a"], "apiVersions": [""], "resources": ["*", "a", "a/*", "a/b", "*/*"]}]}]}
  errors:
    - 'webhooks[0].rules[0].apiGroups: Required value'
    - 'webhooks[0].rules[0].apiVersions: Required value'
    - 'webhooks[0].rules[0].operations: Required value'
    - 'webhooks[0].rules[0].resources: Required value'
    - 'webhooks[0].rules[0].scope: Unsupported value: "X": supported values: "*", "Cluster", "Namespaced"'
    - 'webhooks[0].rules[1].apiGroups: Invalid value: ["*","a"]: if ''*'' is present, must not specify other API groups'
    - 'webhooks[0].rules[1].apiVersions[0]: Required value'
    - 'webhooks[0].rules[1].operations: Invalid value: ["*","X"]: if ''*'' is present, must not specify other operations'
    - 'webhooks[0].rules[1].operations[1]: Unsupported value: "X": supported values: "*", "CONNECT", "CREATE", "DELETE", "UPDATE"'
    - 'webhooks[0].rules[1].resources: Invalid value: ["*","a","a/*","a/b","*/*"]: if ''*'' is present, must not specify other resources without subresources'
    - 'webhooks[0].rules[1].resources: Invalid value: ["*","a","a/*","a/b","*/*"]: if ''*/*'' is present, must not specify other resources'
    - 'webhooks[0].rules[1].resources[3]: Invalid value: "a/b": if ''a/*'' is present, must not specify a/b'

- resource: "mutatingwebhookconfigurations.admissionregistration.k8s.io"
  create: {"webhooks": [{"name": "a.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"], "clientConfig": {"url": "https://a.example"}, "matchConditions": [{"name": "a"}, {"name": "a", "expression": "true"}, {"expression": "true"}]}]}
  errors:
    - 'webhooks[0].matchConditions[0].expression: Required value'
    - 'webhooks[0].matchConditions[1].name: Duplicate value: "a"'
    - 'webhooks[0].matchConditions[2].name: Required value'

- resource: "mutatingwebhookconfigurations.admissionregistration.k8s.io"
  create: {}
  update: {"webhooks": [{"name": "a.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"], "clientConfig": {"url": "https://a.example"}}]}
  stored: {"metadata": {"generation": 2}, "webhooks": [{"name": "a.example.com", "clientConfig": {"url": "https://a.example"}, "failurePolicy": "Fail", "matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}, "sideEffects": "None", "timeoutSeconds": 10, "admissionReviewVersions": ["v1"], "reinvocationPolicy": "Never"}]}

- resource: "validatingadmissionpolicies.admissionregistration.k8s.io"
  create: {"spec": {"matchConstraints": {"resourceRules": [{"operations": ["CREATE"], "apiGroups": ["none.example.com"], "apiVersions": ["v1"], "resources": ["a"]}]}, "validations": [{"expression": "true"}]}, "status": {"observedGeneration": 1}}
  stored: {"metadata": {"generation": 1}, "spec": {"matchConstraints": {"namespaceSelector": {}, "objectSelector": {}, "resourceRules": [{"operations": ["CREATE"], "apiGroups": ["none.example.com"], "apiVersions": ["v1"], "resources": ["a"], "scope": "*"}], "matchPolicy": "Equivalent"}, "validations": [{"expression": "true"}], "failurePolicy": "Fail"}, "status": {}}

- resource: "validatingadmissionpolicies.admissionregistration.k8s.io"
  create: {"spec": {"paramKind": {}}}
  errors:
    - 'spec.auditAnnotations: Required value: validations or auditAnnotations must contain at least one item'
    - 'spec.matchConstraints: Required value'
    - 'spec.paramKind.apiVersion: Required value'
    - 'spec.paramKind.kind: Required value'
    - 'spec.validations: Required value: validations or auditAnnotations must contain at least one item'

- resource: "validatingadmissionpolicies.admissionregistration.k8s.io"
  create: {"spec": {"matchConstraints": {"resourceRules": [{"operations": ["CREATE"], "apiGroups": ["none.example.com"], "apiVersions": ["v1"], "resources": ["a"]}]}, "validations": [{"message": " ", "messageExpression": " ", "reason": "X"}, {"expression": "true", "message": "a\nb"}], "paramKind": {"apiVersion": "a/b/c", "kind": "A"}, "variables": [{}, {"name": "in", "expression": "1"}]}}
  errors:
    - 'spec.paramKind.apiVersion: Invalid value: "a/b/c": unexpected GroupVersion string: a/b/c'
    - 'spec.validations[0].expression: Required value: expression is not specified'
    - 'spec.validations[0].message: Invalid value: " ": must be non-empty if specified'
    - 'spec.validations[0].messageExpression: Invalid value: " ": must be non-empty if specified'
    - 'spec.validations[0].reason: Unsupported value: "X": supported values: "Forbidden", "Invalid", "RequestEntityTooLarge"'
    - 'spec.validations[1].message: Invalid value: "a\nb": must not contain line breaks'
    - 'spec.variables[0].expression: Required value: expression is not specified'
    - 'spec.variables[0].name: Required value: name is not specified'
    - 'spec.variables[1].name: Invalid value: "in": must be a valid CEL identifier'

- resource: "validatingadmissionpolicies.admissionregistration.k8s.io"
  create: {"spec": {"matchConstraints": {"resourceRules": [{"operations": ["CREATE"], "apiGroups": ["none.example.com"], "apiVersions": ["v1"], "resources": ["a"]}]}, "validations": [{"expression": "variables.a || request.dryRun || request.options.x == 1", "messageExpression": "namespaceObject.metadata.name"}], "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}, "variables": [{"name": "a", "expression": "params.data.a == request.namespace"}], "auditAnnotations": [{"key": "a", "valueExpression": "request.userInfo.username"}]}}
  stored: {"metadata": {"generation": 1}, "spec": {"paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}, "matchConstraints": {"namespaceSelector": {}, "objectSelector": {}, "resourceRules": [{"operations": ["CREATE"], "apiGroups": ["none.example.com"], "apiVersions": ["v1"], "resources": ["a"], "scope": "*"}], "matchPolicy": "Equivalent"}, "validations": [{"expression": "variables.a || request.dryRun || request.options.x == 1", "messageExpression": "namespaceObject.metadata.name"}], "failurePolicy": "Fail", "auditAnnotations": [{"key": "a", "valueExpression": "request.userInfo.username"}], "variables": [{"name": "a", "expression": "params.data.a == request.namespace"}]}, "status": {}}

- resource: "validatingadmissionpolicies.admissionregistration.k8s.io"
  create: {"spec": {"matchConstraints": {"resourceRules": [{"operations": ["CREATE"], "apiGroups": ["none.example.com"], "apiVersions": ["v1"], "resources": ["a"]}]}, "validations": [{"expression": "1", "messageExpression": "true"}, {"expression": "object.a"}], "auditAnnotations": [{"key": "a", "valueExpression": "1"}]}}
  errors:
    - 'spec.auditAnnotations[0].valueExpression: Invalid value: "1": must evaluate to one of [string null_type] but got int'
    - 'spec.validations[0].expression: Invalid value: "1": must evaluate to bool but got int'
    - 'spec.validations[0].messageExpression: Invalid value: "true": must evaluate to string but got bool'
    - 'spec.validations[1].expression: Invalid value: "object.a": must evaluate to bool but got dyn'

- resource: "validatingadmissionpolicies.admissionregistration.k8s.io"
  create: {"spec": {"matchConstraints": {"resourceRules": [{"operations": ["CREATE"], "apiGroups": ["none.example.com"], "apiVersions": ["v1"], "resources": ["a"]}]}, "validations": [{"expression": "params.a == 1"}, {"expression": "request.bogus == 1"}]}}
  errors:
    - "spec.validations[0].expression: Invalid value: \"params.a == 1\": compilation failed: ERROR: <input>:1:1: undeclared reference to 'params' (in container '')\n | params.a == 1\n | ^"
    - "spec.validations[1].expression: Invalid value: \"request.bogus == 1\": compilation failed: ERROR: <input>:1:8: undefined field 'bogus'\n | request.bogus == 1\n | .......^"

- resource: "validatingadmissionpolicies.admissionregistration.k8s.io"
  create: {"spec": {"matchConstraints": {"resourceRules": [{"operations": ["CREATE"], "apiGroups": ["none.example.com"], "apiVersions": ["v1"], "resources": ["a"]}]}, "validations": [{"expression": "true"}], "auditAnnotations": [{"key": "a"}, {"key": "a", "valueExpression": "'a'"}]}}
  errors:
    - 'spec.auditAnnotations[0].valueExpression: Required value: valueExpression is not specified'
    - 'spec.auditAnnotations[1].key: Duplicate value: "a"'

- resource: "validatingadmissionpolicies.admissionregistration.k8s.io"
  create: {"spec": {"matchConstraints": {"resourceRules": [{"operations": ["CREATE"], "apiGroups": ["none.example.com"], "apiVersions": ["v1"], "resources": ["a"]}]}, "validations": [{"expression": "true"}]}}
  update: {"status": {"conditions": [{"type": "A", "status": "X", "reason": "1"}]}}
  subresource: "status"
  errors:
    - 'status.conditions[0].lastTransitionTime: Required value'
    - 'status.conditions[0].reason: Invalid value: "1": a condition reason must start with alphabetic character, optionally followed by a string of alphanumeric characters or ''_,:'', and must end with an alphanumeric character or ''_'' (e.g. ''my_name'',  or ''MY_NAME'',  or ''MyName'',  or ''ReasonA,ReasonB'',  or ''ReasonA:ReasonB'', regex used for validation is ''[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?'')'
    - 'status.conditions[0].status: Unsupported value: "X": supported values: "False", "True", "Unknown"'

- resource: "validatingadmissionpolicybindings.admissionregistration.k8s.io"
  create: {"spec": {"policyName": "none", "validationActions": ["Audit"], "matchResources": {}}}
  stored: {"metadata": {"generation": 1}, "spec": {"policyName": "none", "matchResources": {"namespaceSelector": {}, "objectSelector": {}, "matchPolicy": "Equivalent"}, "validationActions": ["Audit"]}}

- resource: "validatingadmissionpolicybindings.admissionregistration.k8s.io"
  create: {"spec": {"policyName": "", "validationActions": [], "paramRef": {}}}
  errors:
    - 'spec.paramRef.parameterNotFoundAction: Required value'
    - 'spec.paramRef: Required value: one of name or selector must be specified'
    - 'spec.policyName: Required value'
    - 'spec.validationActions: Required value: at least one validation action is required'

- resource: "validatingadmissionpolicybindings.admissionregistration.k8s.io"
  create: {"spec": {"policyName": "none", "validationActions": ["Deny", "Warn", "Warn", "X"], "paramRef": {"name": "a", "selector": {}, "parameterNotFoundAction": "X"}}}
  errors:
    - 'spec.paramRef.name: Forbidden: name and selector are mutually exclusive'
    - 'spec.paramRef.parameterNotFoundAction: Unsupported value: "X": supported values: "Deny", "Allow"'
    - 'spec.paramRef.selector: Forbidden: name and selector are mutually exclusive'
    - 'spec.validationActions: Invalid value: ["Deny","Warn","Warn","X"]: must not contain both Deny and Warn (repeating the same validation failure information in the API response and headers serves no purpose)'
    - 'spec.validationActions[2]: Duplicate value: "Warn"'
    - 'spec.validationActions[3]: Unsupported value: "X": supported values: "Audit", "Deny", "Warn"'
