- name: a field that the kind lacks gets a warning
  when:
    - tenant ValidatingAdmissionPolicy/rule:
        metadata: {generation: 1}
        spec:
          matchConstraints: &secrets {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE]}]}
          validations: [{expression: "object.colour == 'red'"}]
  then:
    - tenant ValidatingAdmissionPolicy/rule:
        status: {observedGeneration: 1, typeChecking: {expressionWarnings: [{fieldRef: "spec.validations[0].expression"}]}}
- name: a sound policy gets none
  when:
    - tenant ValidatingAdmissionPolicy/rule:
        metadata: {generation: 1}
        spec: {matchConstraints: *secrets, validations: [{expression: "object.type == 'Opaque'"}]}
  then:
    - tenant ValidatingAdmissionPolicy/rule: {status: {observedGeneration: 1, typeChecking: {expressionWarnings: []}}}
