- name: a provider's policy judges its consumers' objects
  given:
    - provider ValidatingAdmissionPolicy/never: &policy
        spec:
          matchConstraints: {resourceRules: &rules [{apiGroups: ["*"], apiVersions: ["*"], resources: [widgets, secrets], operations: [CREATE]}]}
          validations: [{expression: "false", message: the policy says no}]
    - provider ValidatingAdmissionPolicyBinding/never: &binding {spec: {policyName: never, validationActions: [Deny]}}
  request:
    consumer Widget/default/first: {}
  refused: the policy says no
- name: it does not judge their other objects
  given:
    - provider ValidatingAdmissionPolicy/never: *policy
    - provider ValidatingAdmissionPolicyBinding/never: *binding
  request:
    consumer Secret/default/login: {}
  admitted: {}
- name: a consumer's own policy judges what it binds
  given:
    - consumer ValidatingAdmissionPolicy/never: *policy
    - consumer ValidatingAdmissionPolicyBinding/never: *binding
  request:
    consumer Widget/default/first: {}
  refused: the policy says no
- name: a consumer's webhook for a bound resource gets a warning
  request:
    consumer ValidatingWebhookConfiguration/own:
      webhooks:
        - name: own.example.com
          rules: [{apiGroups: [example.com], apiVersions: [v1], resources: [widgets], operations: [CREATE]}]
          clientConfig: {url: "https://hook.example"}
  admitted: {}
  warns: widgets.example.com
