# Only the objects themselves, as dry runs, so that none of them acts on other cases.
variables:
  validating: $admission/validatingwebhookconfigurations?dryRun=All
  mutating: $admission/mutatingwebhookconfigurations?dryRun=All
  policies: $admission/validatingadmissionpolicies?dryRun=All
  hook: {name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: a, name: b}}}
  match: {resourceRules: [{apiGroups: [$group], apiVersions: [v1], resources: [widgets], operations: [CREATE]}]}
cases:
  webhook defaults: [POST $validating: {webhooks: [$hook]}, POST $mutating: {webhooks: [$hook]}]
  webhook required fields: [POST $validating: {webhooks: [{}]}]
  webhook values:
    - POST $mutating: {webhooks: [{name: a, sideEffects: Some, failurePolicy: x, matchPolicy: x, reinvocationPolicy: x, timeoutSeconds: 31, admissionReviewVersions: [v9], clientConfig: {url: "http://u@127.0.0.1/?q#f"}}]}
  webhook names are unique: [POST $validating: {webhooks: [$hook, $hook]}]
  webhook tables:
    - POST $admission/validatingwebhookconfigurations: {webhooks: [$hook]}
    - TABLE $admission/validatingwebhookconfigurations/$id
    - MERGE $admission/validatingwebhookconfigurations/$id: {webhooks: null}
    - DELETE $admission/validatingwebhookconfigurations/$id
  policy defaults: [POST $policies: {spec: {matchConstraints: $match, validations: [{expression: "true"}]}}]
  policy required fields: [POST $policies: {spec: {}}]
  binding validation:
    - POST $admission/validatingadmissionpolicybindings?dryRun=All: {spec: {validationActions: [Deny, Warn], paramRef: {}}}
    - POST $admission/validatingadmissionpolicybindings?dryRun=All: {spec: {policyName: p, validationActions: [Deny], matchResources: {}}}
