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
# A second step for one object is a patch, which is stored in whatever shape it has.
- name: a validating webhook configuration that cannot be read refuses
  given: &unreadable
    - tenant ValidatingWebhookConfiguration/own: {}
    - tenant ValidatingWebhookConfiguration/own: &mistyped {webhooks: [{name: own.example.com, rules: [{resources: secrets}]}]}
  request:
    tenant Secret/default/login: {}
  refused: validatingwebhookconfigurations.admissionregistration.k8s.io "own" cannot be read
- name: it can be repaired
  given: *unreadable
  request:
    tenant ValidatingWebhookConfiguration/own: {webhooks: null}
  admitted: {webhooks: null}
- name: it can be deleted
  given: *unreadable
  request:
    tenant ValidatingWebhookConfiguration/own: deleted
  admitted: {}
- name: a provider's mutating one refuses its consumers' objects
  given:
    - provider MutatingWebhookConfiguration/own: {}
    - provider MutatingWebhookConfiguration/own: *mistyped
  request:
    consumer Widget/default/first: {}
  refused: "\"own\" in the provider's workspace cannot be read"
- name: a bound policy that cannot be read refuses
  given: &unreadable_policy
    - tenant ValidatingAdmissionPolicy/never: *policy
    - tenant ValidatingAdmissionPolicyBinding/never: *binding
    - tenant ValidatingAdmissionPolicy/never: {spec: {validations: {expression: "false"}}, status: {observedGeneration: 2}}
  request:
    tenant Secret/default/login: {}
  refused: validatingadmissionpolicies.admissionregistration.k8s.io "never" cannot be read
- name: that policy can be repaired
  given: *unreadable_policy
  request:
    tenant ValidatingAdmissionPolicy/never: *policy
  admitted: *policy
- name: a policy's binding that cannot be read refuses
  given:
    - tenant ValidatingAdmissionPolicy/never: *policy
    - tenant ValidatingAdmissionPolicyBinding/never: *binding
    - tenant ValidatingAdmissionPolicyBinding/never: {spec: {validationActions: Deny}}
  request:
    tenant Secret/default/login: {}
  refused: validatingadmissionpolicybindings.admissionregistration.k8s.io "never" cannot be read
