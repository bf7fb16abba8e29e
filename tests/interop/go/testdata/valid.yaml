# One valid object of each built-in kind.
apiVersion: v1
kind: ConfigMap
metadata: {name: sample}
data: {a: b}
---
apiVersion: v1
kind: Secret
metadata: {name: sample}
data: {a: Yg==}
---
apiVersion: v1
kind: Namespace
metadata: {name: sample}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: sample}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: sample}
spec: {hard: {secrets: "5"}}
---
apiVersion: v1
kind: Event
metadata: {name: sample}
involvedObject: {kind: Secret, namespace: default, name: a}
---
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: sample}
eventTime: "2030-01-02T03:04:05.678901Z"
type: Normal
reason: Tested
action: Test
reportingController: example.com/test
reportingInstance: one
regarding: {kind: Secret, namespace: default, name: a}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: sample}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: sample}
rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: sample}
rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: sample}
roleRef: {kind: ClusterRole, name: view}
subjects: [{kind: User, name: ann}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: sample}
roleRef: {kind: ClusterRole, name: view}
subjects: [{kind: User, name: ann}]
---
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: sample}
spec:
  signerName: example.com/ca
  usages: [client auth]
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlITE1ITUNBUUF3RVRFUE1BMEdBMVVFQXd3R2MyRnRjR3hsTUZrd0V3WUhLb1pJemowQ0FRWUlLb1pJemowRApBUWNEUWdBRUpTRU9CQjNqTlk1Y0U0bE1TRVNHYkllcFhHZzFlRUpJYnRNUWVSWm1wZEdpc2w3djNrYmNDWS9mCmozdGhjNVFmd2hCR1NSenFEN2s1VXhJc1QzQUhmS0FBTUFvR0NDcUdTTTQ5QkFNQ0EwZ0FNRVVDSUVxcDljZHkKaHFhbFVMd0hxRFFndk1uZVhuN3dQRHp6bXNZbXpFcVR6THFaQWlFQTlpQXBwQmxKQlFqcEdoTXVXK0VrWXlKYQpTQ0w3Q01DNzRnYWk5TmN0WWc0PQotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: sample}
webhooks:
  - name: hook.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: "https://127.0.0.1/never-called"}
    rules: [{apiGroups: [example.com], apiVersions: [v1], resources: [gadgets], operations: [CREATE]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: sample}
webhooks:
  - name: hook.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: "https://127.0.0.1/never-called"}
    rules: [{apiGroups: [example.com], apiVersions: [v1], resources: [gadgets], operations: [CREATE]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: sample}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [example.com], apiVersions: [v1], resources: [gadgets], operations: [CREATE]}]
  validations: [{expression: "true"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: sample}
spec: {policyName: sample, validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: sample}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{apiGroups: [example.com], apiVersions: [v1], resources: [gadgets], operations: [CREATE]}]
  mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{}"}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: sample}
spec: {policyName: sample}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Gadget, plural: gadgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-validations: [{rule: "true", reason: FieldValueForbidden}]
          properties:
            list: {type: array, maxItems: 0, items: {type: number, minimum: -1.5, enum: [1, 2.5]}}
            map: {type: object, default: {a: b}, additionalProperties: {type: string, nullable: true}}
            open: {type: object, additionalProperties: true}
---
apiVersion: authentication.k8s.io/v1
kind: TokenRequest
---
apiVersion: authentication.k8s.io/v1
kind: TokenReview
spec: {token: unknown}
---
apiVersion: authentication.k8s.io/v1
kind: SelfSubjectReview
---
apiVersion: authorization.k8s.io/v1
kind: SubjectAccessReview
spec: {user: ann, resourceAttributes: {verb: get, resource: secrets, namespace: default}}
---
apiVersion: authorization.k8s.io/v1
kind: LocalSubjectAccessReview
spec: {user: ann, resourceAttributes: {verb: get, resource: secrets, namespace: default}}
---
apiVersion: authorization.k8s.io/v1
kind: SelfSubjectAccessReview
spec: {resourceAttributes: {verb: get, resource: secrets, namespace: default}}
---
apiVersion: authorization.k8s.io/v1
kind: SelfSubjectRulesReview
spec: {namespace: default}
