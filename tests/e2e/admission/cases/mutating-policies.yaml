# The reference has these kinds in another version, so their own answers are not compared.
variables:
  policies: /apis/admissionregistration.k8s.io/$mutatingVersion/mutatingadmissionpolicies
  policyBindings: /apis/admissionregistration.k8s.io/$mutatingVersion/mutatingadmissionpolicybindings
  here: {matchLabels: {kubernetes.io/metadata.name: $ns}}
  rules: [{operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [secrets]}]
  match: {namespaceSelector: $here, resourceRules: $rules}
  try: $secrets?dryRun=All
  bind: {POST $policyBindings: {spec: {policyName: $id}}, quiet: true}
  mark: {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{metadata: Object.metadata{labels: {'marked': 'yes'}}}"}}
  marked: {POST $try: {}, until: {metadata: {labels: {marked: "yes"}}}}
  append: {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/metadata/labels/trail', value: object.metadata.labels.?trail.orValue('') + 'p'}]"}}
  broken: {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/type', value: object.nothing}]"}}
cases:
  an apply configuration:
    - {POST $policies: {spec: {matchConstraints: $match, reinvocationPolicy: Never, mutations: [$mark]}}, quiet: true}
    - $bind
    - $marked
    - POST $secrets: {metadata: {labels: {own: a, marked: "no"}}}
    - MERGE $secrets/a: {metadata: {labels: null}}
    - DELETE $secrets/a
  mutations build on each other:
    - {POST $policies: {spec: {matchConstraints: $match, reinvocationPolicy: Never, mutations: [$mark, $append, $append]}}, quiet: true}
    - $bind
    - $marked
  a second turn:
    - {POST $policies: {spec: {matchConstraints: $match, reinvocationPolicy: IfNeeded, mutations: [$mark, $append]}}, quiet: true}
    - $bind
    - $marked
  policies run before webhooks, and again after them:
    - {POST $policies: {spec: {matchConstraints: $match, reinvocationPolicy: IfNeeded, mutations: [$mark, $append]}}, quiet: true}
    - $bind
    - $marked
    - POST $try: {metadata: {labels: {r: "1"}}}
  a test that fails changes nothing:
    - POST $policies:
        spec:
          matchConstraints: $match
          reinvocationPolicy: Never
          mutations:
            - $mark
            - patchType: JSONPatch
              jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/metadata/labels/' + jsonpatch.escapeKey('a.b/c'), value: 'd'}, JSONPatch{op: 'test', path: '/type', value: 'wanted'}]"}
      quiet: true
    - $bind
    - $marked
    - POST $try: {type: wanted}
  a patch that does not apply:
    - {POST $policies: {spec: {matchConstraints: $match, reinvocationPolicy: Never, mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/a/b', value: 1}]"}}]}}, quiet: true}
    - $bind
    - {POST $try: {}, until: 403}
  an expression that fails:
    - {POST $policies: {spec: {matchConstraints: $match, reinvocationPolicy: Never, mutations: [$broken]}}, quiet: true}
    - $bind
    - {POST $try: {}, until: 403}
  a failure that is ignored:
    - {POST $policies: {spec: {failurePolicy: Ignore, matchConstraints: $match, reinvocationPolicy: Never, mutations: [$broken, $mark]}}, quiet: true}
    - $bind
    - $marked
  conditions:
    - {POST $policies: {spec: {matchConstraints: $match, matchConditions: [{name: a, expression: "object.metadata.name == 'a' || object.metadata.name == 'c' && object.nothing"}], reinvocationPolicy: Never, mutations: [$mark]}}, quiet: true}
    - $bind
    - $marked
    - POST $try: {name: b}
    - POST $try: {name: c}
  params and variables:
    - POST $cm: {name: p, data: {value: "yes"}}
    - POST $policies:
        spec:
          paramKind: {apiVersion: v1, kind: ConfigMap}
          matchConstraints: $match
          reinvocationPolicy: Never
          variables: [{name: value, expression: params.data.value}]
          mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{metadata: Object.metadata{labels: {'marked': variables.value, 'in': dyn(namespaceObject.metadata.name)}}}"}}]
      quiet: true
    - {POST $policyBindings: {spec: {policyName: $id, paramRef: {name: p, parameterNotFoundAction: Deny}}}, quiet: true}
    - $marked
    - DELETE $cm/p
    - {POST $try: {}, until: 403}
  an atomic list may not be set:
    - POST $policies:
        spec:
          matchConstraints: {namespaceSelector: $here, resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [serviceaccounts], resourceNames: [a]}]}
          reinvocationPolicy: Never
          mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{imagePullSecrets: [Object.imagePullSecrets{name: 'a'}]}"}}]
      quiet: true
    - $bind
    - {POST $accounts?dryRun=All: {}, until: 403}
  a keyed list of a custom resource is merged:
    - DEFINE: {type: object, properties: {ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [port], items: {type: object, required: [port], properties: {port: $int, note: {type: string, default: d}}}}}}
      quiet: true
    - POST $policies:
        spec:
          matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [$group], apiVersions: [v1], resources: [widgets]}]}
          reinvocationPolicy: Never
          mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{ports: [Object.spec.ports{port: 2}]}}"}}]
      quiet: true
    - $bind
    - {POST $widgets?dryRun=All: {spec: {ports: [{port: 1}]}}, until: {spec: {ports: [{port: 2}]}}}
