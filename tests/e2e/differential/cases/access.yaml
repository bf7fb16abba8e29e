variables:
  me: [{kind: User, name: $user}]
  read: {apiGroups: [""], resources: [secrets], verbs: [get, list]}
  manage: {apiGroups: [rbac.authorization.k8s.io], resources: ["*"], verbs: [create, get, list, patch, update]}
  bind: {roleRef: {kind: Role, name: a}, subjects: $me}
  getSecrets: {namespace: $ns, verb: get, resource: secrets}
cases:
  role validation:
    - POST $roles: {rules: [{}, {verbs: [get], nonResourceURLs: [/a], resources: [b]}]}
    - POST $rbac/clusterroles: {aggregationRule: {}}
  role tables: [POST $roles: {rules: [$read]}, TABLE $roles, POST $rbac/clusterroles: {}, TABLE $rbac/clusterroles/$id]
  a put creates roles: [PUT $roles/a: {}, PUT $bindings/a: $bind, PUT $roles/a: {rules: [$read]}]
  binding defaults and tables:
    - POST $bindings: {roleRef: {kind: ClusterRole, name: r}, subjects: [{kind: User, name: u}, {kind: Group, name: g}, {kind: ServiceAccount, name: s}]}
    - TABLE $bindings
    - POST $rbac/clusterrolebindings: {roleRef: {kind: ClusterRole, name: r}, subjects: [{kind: ServiceAccount, name: s, namespace: x}]}
    - TABLE $rbac/clusterrolebindings/$id
  binding validation:
    - POST $bindings: {}
    - POST $bindings: {roleRef: {apiGroup: x, kind: Role, name: a/b}, subjects: [{}, {kind: User, apiGroup: x, name: u}, {kind: ServiceAccount, name: S, apiGroup: x}]}
    - POST $rbac/clusterrolebindings: {roleRef: {kind: Role, name: r}, subjects: [{kind: ServiceAccount, name: s}]}
  a binding's role is immutable: [POST $bindings: $bind, MERGE $bindings/a: {roleRef: {name: b}}]
  refusals:
    - {GET $secrets: null, as: $user}
    - {GET $secrets/a: null, as: $user}
    - {GET /api/v1/secrets: null, as: $user}
    - {"GET $secrets?watch=true": null, as: $user}
    - {POST $things: {}, as: $user}
    - {PUT $things/a/status: {}, as: $user}
    - {DELETE $things: null, as: $user}
    - {DELETE $rbac/clusterroles/a: null, as: $user}
    - {GET $namespaces/$ns: null, as: $user}
    - {GET /apis/nothing.example.com/v1/things: null, as: $user}
  a refused path: [{GET /nothing: null, as: $user}]
  discovery is for everybody: [{GET /apis/example.com: null, as: $user}]
  a role grants its verbs in its namespace:
    - POST $roles: {rules: [$read]}
    - POST $bindings: $bind
    - {GET $secrets: null, as: $user, until: 200}
    - {POST $secrets: {}, as: $user}
    - {GET $namespaces/default/secrets: null, as: $user}
    - DELETE $bindings/a
    - {GET $secrets: null, as: $user, until: 403}
  resource names:
    - POST $roles: {rules: [{apiGroups: [""], resources: [secrets], verbs: ["*"], resourceNames: [a]}]}
    - POST $bindings: $bind
    - {GET $secrets/a: null, as: $user, until: 404}
    - {GET $secrets/b: null, as: $user}
    - {GET $secrets: null, as: $user}
    - {"GET $secrets?fieldSelector=metadata.name=a": null, as: $user}
    - {POST $secrets: {}, as: $user}
    - {APPLY $secrets/a: {}, as: $user}
  a right to a namespace from inside it:
    - POST $roles: {rules: [{apiGroups: [""], resources: [namespaces], verbs: [get]}]}
    - POST $bindings: $bind
    - {GET $namespaces/$ns: null, as: $user, until: 200}
  subresources are granted apart:
    - POST $things: {}
    - POST $roles: {rules: [{apiGroups: ["*"], resources: ["*/status"], verbs: [get]}]}
    - POST $bindings: $bind
    - {GET $things/a/status: null, as: $user, until: 200}
    - {GET $things/a: null, as: $user}
  a create by apply or put needs create:
    - POST $roles: {rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, patch, update]}]}
    - POST $bindings: $bind
    - {GET $secrets/a: null, as: $user, until: 404}
    - {APPLY $secrets/a: {}, as: $user}
    - {PUT $leases/a: {}, as: $user}
  a binding to a missing role:
    - POST $bindings: $bind
    - POST $roles: {name: b, rules: [$read]}
    - POST $bindings: {name: b, roleRef: {kind: Role, name: b}, subjects: $me}
    - {GET $secrets: null, as: $user, until: 200}
    - {GET $cm: null, as: $user, differs: rbac-reasons, says: cannot list resource}
  no escalation by a role:
    - POST $roles: {rules: [$manage, $read]}
    - POST $bindings: $bind
    - {GET $secrets: null, as: $user, until: 200}
    - {POST $roles: {name: b, rules: [$read]}, as: $user}
    - {MERGE $roles/b: {rules: [{apiGroups: [""], resources: [secrets, configmaps], verbs: [get, delete]}]}, as: $user}
    - {APPLY $roles/c: {rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"], resourceNames: [x]}]}, as: $user}
  no escalation by a binding:
    - POST $roles: {rules: [$manage, $read]}
    - POST $bindings: $bind
    - {GET $secrets: null, as: $user, until: 200}
    - {POST $bindings: {name: b, roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: $me}, as: $user}
    - {POST $bindings: {name: b, roleRef: {kind: Role, name: missing}, subjects: $me}, as: $user, differs: rbac-reasons, in: ["body.message", "body.details.kind"]}
    - {POST $bindings: {name: b, roleRef: {kind: Role, name: a}, subjects: $me}, as: $user}
  escalate and bind:
    - POST $roles: {rules: [$manage, $read, {apiGroups: ["*"], resources: [roles], verbs: [escalate, bind]}]}
    - POST $bindings: $bind
    - {GET $secrets: null, as: $user, until: 200}
    - {POST $roles: {name: b, rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]}, as: $user}
    - {POST $bindings: {name: b, roleRef: {kind: Role, name: b}, subjects: $me}, as: $user}
  impersonation:
    - {POST $authn/selfsubjectreviews: {}, headers: {impersonate-user: u, impersonate-group: g, impersonate-uid: i, impersonate-extra-a%2fb: c}}
    - {POST $authn/selfsubjectreviews: {}, headers: {impersonate-user: "system:serviceaccount:a:b"}, differs: kcp-identity, in: ["body.status.userInfo.extra"]}
    - {GET $secrets: null, headers: {impersonate-user: u}}
    - {GET $secrets: null, as: $user, headers: {impersonate-user: u}}
  a group without a user:
    - {GET $secrets: null, headers: {impersonate-group: g}, differs: server-errors, code: 400}
  who am I: [{POST $authn/selfsubjectreviews: {}, as: $user}]
  may I:
    - {POST $authz/selfsubjectaccessreviews: {spec: {resourceAttributes: $getSecrets}}, as: $user}
    - {POST $authz/selfsubjectaccessreviews: {spec: {nonResourceAttributes: {verb: get, path: /nothing}}}, as: $user}
    - POST $authz/selfsubjectaccessreviews: {spec: {resourceAttributes: $getSecrets}}
  may they:
    - POST $roles: {rules: [$read]}
    - POST $bindings: $bind
    - {POST $authz/subjectaccessreviews: {spec: {user: $user, groups: ["system:authenticated"], resourceAttributes: $getSecrets}}, until: {status: {allowed: true}}, differs: rbac-reasons, in: ["body.status.reason"]}
    - POST $authz/subjectaccessreviews: {spec: {user: other, groups: ["system:authenticated"], resourceAttributes: $getSecrets}}
    - POST $authz/namespaces/$ns/localsubjectaccessreviews: {spec: {user: other, groups: ["system:authenticated"], resourceAttributes: $getSecrets}}
  review validation:
    - POST $authz/subjectaccessreviews: {spec: {resourceAttributes: {}}}
    - POST $authz/subjectaccessreviews: {spec: {user: u}}
    - POST $authz/selfsubjectaccessreviews: {spec: {resourceAttributes: {}, nonResourceAttributes: {}}}
    - POST $authz/selfsubjectaccessreviews: {name: a, spec: {resourceAttributes: {}}}
      differs: wording
      says: "must be empty"
    - POST $authz/namespaces/$ns/localsubjectaccessreviews: {spec: {user: u, resourceAttributes: {namespace: other}}}
    - POST $authz/selfsubjectrulesreviews: {spec: {}}
  my rules:
    - POST $roles: {rules: [{apiGroups: [a.io], resources: [as], verbs: [get], resourceNames: [a]}]}
    - POST $bindings: $bind
    - {POST $authz/selfsubjectrulesreviews: {spec: {namespace: $ns}}, as: $user, until: {status: {resourceRules: [{resources: [as]}]}}, pick: status incomplete}
  a token review of no token: [POST $authn/tokenreviews: {spec: {}}]
  a token review of a bad token: [POST $authn/tokenreviews: {spec: {token: nonsense}}]
  a token for a missing account: [POST $accounts/a/token: {spec: {}}]
  a token that is too short: [POST $accounts: {}, POST $accounts/a/token: {spec: {expirationSeconds: 5}}]
  a token and its review:
    - POST $accounts: {}
    - {POST $accounts/a/token: {spec: {audiences: [mine]}}, pick: spec}
    - {POST $authn/tokenreviews: {spec: {token: $2.status.token, audiences: [mine]}}, pick: status user groups}
    - {POST $authn/tokenreviews: {spec: {token: $2.status.token, audiences: [mine]}}, pick: status audiences}
    - {POST $authn/tokenreviews: {spec: {token: $2.status.token, audiences: [other]}}, pick: status authenticated}
  a token bound to a secret:
    - POST $accounts: {}
    - POST $accounts/a/token: {spec: {boundObjectRef: {apiVersion: v1, kind: Secret, name: a}}}
    - POST $secrets: {}
    - POST $accounts/a/token: {spec: {boundObjectRef: {apiVersion: v1, kind: Secret, name: a, uid: other}}}
    - {POST $accounts/a/token: {spec: {audiences: [mine], boundObjectRef: {apiVersion: v1, kind: Secret, name: a}}}, pick: spec}
