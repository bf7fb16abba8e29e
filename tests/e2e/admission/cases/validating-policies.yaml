# The reference takes a moment to notice a policy, so the first request that it affects is repeated until it does.
variables:
  policies: $admission/validatingadmissionpolicies
  policyBindings: $admission/validatingadmissionpolicybindings
  here: {matchLabels: {kubernetes.io/metadata.name: $ns}}
  rule: {operations: ["*"], apiGroups: [""], apiVersions: [v1], resources: [secrets]}
  match: {namespaceSelector: $here, resourceRules: [$rule]}
  try: $secrets?dryRun=All
  never: [{expression: "false"}]
  byConfigMap: {apiVersion: v1, kind: ConfigMap}
  checkParam: [{expression: "object.metadata.name != params.data.banned", messageExpression: "'by ' + params.metadata.name"}]
  deny: {POST $policyBindings: {spec: {policyName: $id, validationActions: [Deny]}}, quiet: true}
  denied: {POST $try: {}, until: 422}
cases:
  a false expression:
    - POST $policies: {spec: {matchConstraints: $match, validations: [{expression: " object.metadata.name != 'a' "}]}}
    - $deny
    - $denied
    - POST $secrets: {name: b}
  messages and reasons:
    - POST $policies:
        spec:
          matchConstraints: $match
          validations:
            - {expression: "object.metadata.name != 'a'", message: plain}
            - {expression: "object.metadata.name != 'b'", reason: Forbidden, message: plain, messageExpression: "'not ' + object.metadata.name"}
            - {expression: "object.metadata.name != 'c'", reason: RequestEntityTooLarge, message: plain, messageExpression: "string(object.nothing)"}
            - {expression: "object.metadata.name != 'd'", messageExpression: "'two\\nlines'"}
            - {expression: "object.metadata.name != 'e'", message: plain, messageExpression: "' '"}
    - $deny
    - $denied
    - POST $try: {name: b}
    - POST $try: {name: c}
    - POST $try: {name: d}
    - POST $try: {name: e}
  an expression that fails:
    - POST $policies: {spec: {matchConstraints: $match, validations: [{expression: "object.nothing == 1"}]}}
    - $deny
    - $denied
  a failure that is ignored:
    - POST $policies: {spec: {failurePolicy: Ignore, matchConstraints: $match, validations: [{expression: "object.nothing == 1"}, {expression: "object.metadata.name != 'a'"}]}}
    - $deny
    - $denied
    - {POST $try: {name: b}, code: 201}
  warn and audit:
    - POST $policies: {spec: {matchConstraints: $match, validations: [{expression: "false", message: one}, {expression: "object.nothing == 1"}]}}
    - POST $policyBindings: {spec: {policyName: $id, validationActions: [Warn, Audit]}}
    - POST $policyBindings: {name: $id-z, spec: {policyName: $id, validationActions: [Deny], matchResources: {objectSelector: {matchLabels: {a: b}}}}}
    - {POST $try: {metadata: {labels: {a: b}}}, until: 422}
    - {POST $try: {}, code: 201}
  an audit annotation that fails:
    - POST $policies: {spec: {matchConstraints: $match, auditAnnotations: [{key: k, valueExpression: "string(object.metadata.labels.a)"}]}}
    - $deny
    - $denied
    - POST $try: {metadata: {labels: {a: b}}}
  variables are lazy:
    - POST $policies:
        spec:
          matchConstraints: $match
          variables: [{name: broken, expression: object.nothing}, {name: one, expression: object.metadata.name}, {name: two, expression: "variables.one + '!'"}]
          validations: [{expression: "variables.two != 'a!'", messageExpression: "string(variables.two)"}]
    - $deny
    - $denied
    - POST $try: {name: b}
  conditions:
    - POST $policies: {spec: {matchConstraints: $match, matchConditions: [{name: a, expression: "object.metadata.labels.a == 'b'"}], validations: $never}}
    - $deny
    - $denied
    - POST $try: {metadata: {labels: {a: b}}}
    - POST $try: {metadata: {labels: {a: c}}}
  the request and the namespace:
    - POST $policies:
        spec:
          matchConstraints: $match
          validations:
            - expression: "false"
              messageExpression: >-
                [request.operation, request.name, request.namespace, request.userInfo.username, request.kind.kind,
                request.resource.resource, string(request.dryRun), string(request.options.kind), string(has(request.subResource)),
                namespaceObject.status.phase, string(oldObject == null), string(has(object.metadata.annotations))].join(' ')
    - $deny
    - $denied
  updates and deletes:
    - POST $secrets: {type: one}
    - POST $policies: {spec: {matchConstraints: $match, validations: [{expression: "oldObject == null", messageExpression: "oldObject.type + ' ' + string(object == null)"}]}}
    - $deny
    - {DELETE $secrets/a?dryRun=All: null, until: 422}
    - MERGE $secrets/a: {stringData: {k: v}}
    - {DELETE $secrets: null, differs: collection-name, in: [body.message, body.details.name]}
  names and exclusions:
    - POST $policies:
        spec:
          matchConstraints:
            namespaceSelector: $here
            resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [secrets], resourceNames: [a, b]}]
            excludeResourceRules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], resourceNames: [b]}]
          validations: $never
    - $deny
    - $denied
    - POST $try: {name: b}
    - POST $try: {name: c}
  a binding narrows its policy:
    - POST $policies: {spec: {matchConstraints: $match, validations: $never}}
    - POST $policyBindings: {spec: {policyName: $id, validationActions: [Deny], matchResources: {resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [secrets], resourceNames: [a]}]}}}
    - $denied
    - POST $try: {name: b}
    - DELETE $policies/$id
    - {POST $try: {}, until: 201}
  the authorizer:
    - POST $roles: {rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]}
    - POST $bindings: {roleRef: {kind: Role, name: a}, subjects: [{kind: ServiceAccount, name: b}]}
    - POST $policies:
        spec:
          matchConstraints: $match
          validations:
            - expression: authorizer.serviceAccount(request.namespace, request.name).group('').resource('secrets').namespace(request.namespace).check('get').allowed()
            - expression: authorizer.path('/healthz').check('get').allowed()
    - $deny
    - $denied
    - {POST $try: {name: b}, code: 201}
  an expression that costs too much:
    - POST $policies:
        spec:
          matchConstraints: $match
          validations: [{expression: "[1, 2, 3].all(n, authorizer.path('/').check('get').allowed())"}]
    - $deny
    - $denied
  expressions that together cost too much:
    - POST $policies:
        spec:
          matchConstraints: $match
          validations: [&v {expression: "[1, 2].all(n, authorizer.path('/').check('get').allowed())"}, *v, *v, *v, *v, *v, *v, *v, *v, *v, *v, *v, *v, *v, *v]
    - $deny
    - $denied
  a param by name:
    - POST $cm: {name: p, data: {banned: a}}
    - POST $policies: {spec: {paramKind: $byConfigMap, matchConstraints: $match, validations: $checkParam}}
    - POST $policyBindings: {spec: {policyName: $id, validationActions: [Deny], paramRef: {name: p, parameterNotFoundAction: Deny}}}
    - $denied
    - POST $try: {name: b}
    - MERGE $cm/p: {data: {banned: b}}
    - {POST $try: {name: b}, until: 422}
  params by selector:
    - POST $cm: {name: p, metadata: {labels: {param: "1"}}, data: {banned: b}}
    - POST $cm: {name: q, metadata: {labels: {param: "1"}}, data: {banned: a}}
    - POST $cm: {name: r, data: {banned: c}}
    - POST $policies: {spec: {paramKind: $byConfigMap, matchConstraints: $match, validations: $checkParam}}
    - POST $policyBindings: {spec: {policyName: $id, validationActions: [Deny], paramRef: {namespace: $ns, selector: {matchLabels: {param: "1"}}, parameterNotFoundAction: Allow}}}
    - $denied
    - POST $try: {name: b}
    - POST $try: {name: c}
    - DELETE $cm/q
    - DELETE $cm/p
    - {POST $try: {name: b}, until: 201}
  a missing param:
    - POST $policies: {spec: {paramKind: $byConfigMap, matchConstraints: $match, validations: $checkParam}}
    - POST $policyBindings: {spec: {policyName: $id, validationActions: [Warn], paramRef: {name: p, parameterNotFoundAction: Deny}}}
    - $denied
  a binding without a paramRef:
    - POST $policies: {spec: {paramKind: $byConfigMap, matchConstraints: $match, validations: [{expression: params != null}]}}
    - $deny
    - $denied
  a param of an unknown kind:
    - POST $policies: {spec: {paramKind: {apiVersion: $group/v1, kind: Nothing}, matchConstraints: $match, validations: $never}}
    - $deny
    - $denied
  a namespace for a param that has none:
    - POST $policies: {spec: {paramKind: {apiVersion: v1, kind: Namespace}, matchConstraints: $match, validations: $never}}
    - POST $policyBindings: {spec: {policyName: $id, validationActions: [Deny], paramRef: {name: p, namespace: p, parameterNotFoundAction: Allow}}}
    - $denied
  no namespace for a param that needs one:
    - POST $policies:
        spec:
          paramKind: $byConfigMap
          matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: ["*"], apiVersions: [v1], resources: [clusterroles], resourceNames: [$id]}]}
          validations: $never
    - POST $policyBindings: {spec: {policyName: $id, validationActions: [Deny], paramRef: {name: p, parameterNotFoundAction: Allow}}}
    - {POST $rbac/clusterroles?dryRun=All: {}, until: 422}
  whoever names params must be allowed to read them:
    - POST $rbac/clusterroles: {rules: [{apiGroups: [admissionregistration.k8s.io], resources: ["*"], verbs: ["*"]}, {apiGroups: [""], resources: [configmaps], verbs: [get], resourceNames: [open]}]}
    - POST $rbac/clusterrolebindings: {roleRef: {kind: ClusterRole, name: $id}, subjects: [{kind: User, name: $user}]}
    - {POST $policies: &policy {spec: {paramKind: $byConfigMap, matchConstraints: $match, validations: $never}}, as: $user, until: 422}
    - {POST $policyBindings: &closed {spec: {policyName: $id, validationActions: [Deny], paramRef: {name: closed, parameterNotFoundAction: Allow}}}, as: $user, code: 422}
    - POST $policies: *policy
    - {POST $policyBindings: *closed, as: $user, code: 422}
    - {POST $policyBindings: {spec: {policyName: $id, validationActions: [Deny], paramRef: {name: open, parameterNotFoundAction: Allow}}}, as: $user, code: 201}
    - {MERGE $policyBindings/$id: {spec: {paramRef: {name: closed}}}, as: $user, code: 422}
    - {MERGE $policies/$id: {spec: {failurePolicy: Ignore}}, as: $user, code: 200, pick: spec}
  the status of a sound policy:
    - POST $policies: {spec: {matchConstraints: $match, validations: [{expression: "object.type == object.kind && object.metadata.labels.a == oldObject.metadata.namespace"}]}}
    - {GET $policies/$id: null, until: {status: {observedGeneration: 1}}, pick: status}
  the status of a policy with mistakes:
    - POST $policies:
        spec:
          paramKind: $byConfigMap
          matchConstraints:
            namespaceSelector: $here
            resourceRules: [{operations: [CONNECT], apiGroups: [""], apiVersions: [v1], resources: [secrets, configmaps]}]
          validations: [{expression: "object.replicas > 1"}, {expression: "object.type == 'a'", messageExpression: "string(params.dta)"}]
    - {GET $policies/$id: null, until: {status: {observedGeneration: 1}}, pick: status}
    - {MERGE $policies/$id: {spec: {validations: $never}}, pick: spec}
    - {GET $policies/$id: null, until: {status: {observedGeneration: 2}}, differs: type-checking, in: [body.typeChecking], pick: status}
  the status of a policy for a custom kind:
    - {DEFINE: {type: object, properties: {size: $int}}, quiet: true}
    - POST $policies:
        spec:
          matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [$group], apiVersions: [v1], resources: [widgets]}]}
          validations: [{expression: "object.spec.size > 1 && object.kind != object.apiVersion && has(object.metadata.labels)"}]
    - {GET $policies/$id: null, until: {status: {observedGeneration: 1}}, pick: status}
