# An object picks its webhooks with the label `hook`. `support/hook.rs` says what each path answers.
variables:
  validating: $admission/validatingwebhookconfigurations
  mutating: $admission/mutatingwebhookconfigurations
  everything: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"]}]
  gadgets: /apis/hooks.example.com/v1/namespaces/$ns/widgets
  gadgetsTwo: /apis/hooks.example.com/v2/namespaces/$ns/widgets
  echo: {labels: {hook: echo}}
  early: {labels: {hook: early}}
  script: {labels: {hook: script}}
  judge: {labels: {hook: judge}}
setup:
  - DEFINE: {}
    crd:
      group: hooks.example.com
      versions:
        - &version
          name: v1
          served: true
          storage: true
          subresources: {status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec: {type: object, properties: {answer: $str, replicas: {type: integer, maximum: 9}, color: {type: string, default: red}}}
                status: $any
        - {<<: *version, name: v2, storage: false}
    quiet: true
  - POST $mutating:
      name: a
      webhooks:
        - &hook
          name: early.example.com
          clientConfig: {url: $hook/echo, caBundle: $ca}
          objectSelector: {matchLabels: {hook: early}}
          rules: $everything
          sideEffects: None
          admissionReviewVersions: [v1]
        - {<<: *hook, name: script.example.com, clientConfig: {url: $hook/scripted, caBundle: $ca}, objectSelector: {matchLabels: {hook: script}}}
        - {<<: *hook, name: old.example.com, clientConfig: {url: $hook/scripted, caBundle: $ca}, objectSelector: {matchLabels: {hook: old-script}}, admissionReviewVersions: [v1beta1]}
        - {<<: *hook, name: z.example.com, clientConfig: {url: $hook/append/z, caBundle: $ca}, objectSelector: {matchLabels: {hook: order}}}
        - {<<: *hook, name: y.example.com, clientConfig: {url: $hook/append/y, caBundle: $ca}, objectSelector: {matchLabels: {hook: order}}}
        - {<<: *hook, name: r.example.com, clientConfig: {url: $hook/append/r, caBundle: $ca}, objectSelector: {matchLabels: {r: "1"}}, reinvocationPolicy: IfNeeded}
        - {<<: *hook, name: n.example.com, clientConfig: {url: $hook/append/n, caBundle: $ca}, objectSelector: {matchLabels: {"n": "1"}}}
        - {<<: *hook, name: s.example.com, clientConfig: {url: $hook/append/s, caBundle: $ca}, objectSelector: {matchLabels: {s: "1"}}, reinvocationPolicy: IfNeeded}
        - {<<: *hook, name: later.example.com, clientConfig: {url: $hook/deny/saw-the-trail, caBundle: $ca}, objectSelector: {matchLabels: {trail: "n", later: "1"}}}
        - {<<: *hook, name: dead.example.com, clientConfig: {url: $dead, caBundle: $ca}, objectSelector: {matchLabels: {hook: ignored}}, failurePolicy: Ignore}
        - <<: *hook
          name: second.example.com
          clientConfig: {url: $hook/scripted, caBundle: $ca}
          objectSelector: {matchLabels: {hook: in-v2}}
          rules: &second [{operations: ["*"], apiGroups: [hooks.example.com], apiVersions: [v2], resources: [widgets, widgets/scale]}]
        - <<: *hook
          name: scale.example.com
          objectSelector: {}
          namespaceSelector: {matchLabels: {scale: early}}
          rules: [{operations: [UPDATE], apiGroups: ["*"], apiVersions: ["*"], resources: ["*/scale"]}]
  - POST $mutating: {name: b, webhooks: [{<<: *hook, clientConfig: {url: $hook/append/b, caBundle: $ca}, objectSelector: {matchLabels: {hook: order}}}]}
  - POST $validating:
      name: a
      webhooks:
        - {<<: *hook, name: echo.example.com, objectSelector: {matchLabels: {hook: echo}}}
        - {<<: *hook, name: old.example.com, objectSelector: {matchLabels: {hook: old-echo}}, admissionReviewVersions: [v9, v1beta1, v1], timeoutSeconds: 7}
        - {<<: *hook, name: judge.example.com, clientConfig: {url: $hook/scripted, caBundle: $ca}, objectSelector: {matchLabels: {hook: judge}}}
        - {<<: *hook, name: lenient.example.com, clientConfig: {url: $hook/scripted, caBundle: $ca}, objectSelector: {matchLabels: {hook: lenient}}, failurePolicy: Ignore}
        - {<<: *hook, name: warn.example.com, clientConfig: {url: $hook/warn/careful, caBundle: $ca}, objectSelector: {matchLabels: {warn: "1"}}}
        - {<<: *hook, name: dead.example.com, clientConfig: {url: $dead/a, caBundle: $ca}, objectSelector: {matchLabels: {hook: dead}}}
        - {<<: *hook, name: slow.example.com, clientConfig: {url: $hook/hang, caBundle: $ca}, objectSelector: {matchLabels: {hook: slow}}, timeoutSeconds: 1}
        - {<<: *hook, name: idle.example.com, clientConfig: {url: $hook/hang, caBundle: $ca}, objectSelector: {matchLabels: {hook: ignored}}, timeoutSeconds: 1, failurePolicy: Ignore}
        - {<<: *hook, name: stranger.example.com, clientConfig: {url: $hook/allow, caBundle: $otherCa}, objectSelector: {matchLabels: {hook: stranger}}}
        - {<<: *hook, name: system.example.com, clientConfig: {url: $hook/allow}, objectSelector: {matchLabels: {hook: system-roots}}}
        - {<<: *hook, name: broken.example.com, clientConfig: {url: $hook/status/500, caBundle: $ca}, objectSelector: {matchLabels: {hook: broken}}}
        - {<<: *hook, name: empty.example.com, clientConfig: {url: $hook/empty, caBundle: $ca}, objectSelector: {matchLabels: {hook: empty}}}
        - {<<: *hook, name: bare.example.com, clientConfig: {url: $hook/bare, caBundle: $ca}, objectSelector: {matchLabels: {hook: bare}}}
        - {<<: *hook, name: oldbare.example.com, clientConfig: {url: $hook/bare, caBundle: $ca}, objectSelector: {matchLabels: {hook: old-bare}}, admissionReviewVersions: [v1beta1]}
        - {<<: *hook, name: service.example.com, clientConfig: {service: {namespace: a, name: b}}, objectSelector: {matchLabels: {hook: ignored}}, failurePolicy: Ignore}
        - {<<: *hook, name: equivalent.example.com, objectSelector: {matchLabels: {hook: equivalent}}, rules: *second}
        - {<<: *hook, name: exact.example.com, objectSelector: {matchLabels: {hook: exact}}, rules: *second, matchPolicy: Exact}
        - <<: *hook
          name: events.example.com
          objectSelector: {matchLabels: {hook: events}}
          rules: [{operations: ["*"], apiGroups: [events.k8s.io], apiVersions: [v1], resources: [events]}]
        - {<<: *hook, name: scale.example.com, objectSelector: {}, namespaceSelector: {matchLabels: {scale: echo}}, rules: [{operations: [UPDATE], apiGroups: ["*"], apiVersions: [v2], resources: ["*/scale"]}]}
        - &deny
          <<: *hook
          name: namespaces.example.com
          clientConfig: {url: $hook/deny/matched, caBundle: $ca}
          objectSelector: {matchLabels: {hook: guarded}}
          namespaceSelector: {matchExpressions: [{key: guarded, operator: Exists}]}
        - {<<: *deny, name: cluster.example.com, namespaceSelector: {}, objectSelector: {matchLabels: {hook: cluster}}, rules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], scope: Cluster}]}
        - {<<: *deny, name: inside.example.com, namespaceSelector: {}, objectSelector: {matchLabels: {hook: namespaced}}, rules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], scope: Namespaced}]}
        - {<<: *deny, name: updates.example.com, namespaceSelector: {}, objectSelector: {matchLabels: {hook: updates}}, rules: [{operations: [UPDATE], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]}]}
        - {<<: *hook, name: status.example.com, objectSelector: {matchLabels: {hook: status}}, rules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: [widgets/status]}]}
        - {<<: *hook, name: deletes.example.com, objectSelector: {matchLabels: {hook: deletes}}, rules: [{operations: [DELETE], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]}]}
        - <<: *deny
          name: conditions.example.com
          namespaceSelector: {}
          objectSelector: {matchLabels: {hook: conditions}}
          matchConditions: &conditions [{name: a, expression: "object.data.a == 'yes'"}, {name: b, expression: "object.data.b == 'yes'"}]
        - {<<: *deny, name: soft.example.com, namespaceSelector: {}, objectSelector: {matchLabels: {hook: soft}}, matchConditions: *conditions, failurePolicy: Ignore}
        - <<: *deny
          name: rights.example.com
          namespaceSelector: {}
          objectSelector: {matchLabels: {hook: rights}}
          matchConditions: [{name: a, expression: "!authorizer.requestResource.check('override').allowed()"}]
  - {POST $cm?dryRun=All: {metadata: {labels: {hook: order}}}, until: {metadata: {labels: {trail: zyb}}}}
  - {POST $cm?dryRun=All: {metadata: {labels: {hook: namespaced}}}, until: 400}
cases:
  the review of a create: [{POST $cm?fieldManager=me&fieldValidation=Strict: {metadata: $echo, data: {k: v}}, code: 400}]
  the review of a create before mutation: [POST $cm: {metadata: $early, data: {k: v}}]
  the review of a generated name: [POST $cm: {metadata: {generateName: a-, labels: {hook: early}}}]
  the review of a dry run: [POST $cm?dryRun=All: {metadata: $echo}]
  the review in v1beta1: [POST $cm: {metadata: {labels: {hook: old-echo}}}]
  the review of an update: [POST $cm: {}, PUT $cm/a: {metadata: $echo}, EDIT $cm/a: {metadata: $early}]
  the review of an update without a version: [POST $cm: {}, PUT $cm/a: {metadata: $early}]
  the review of a patch: [POST $cm: {}, MERGE $cm/a?fieldManager=me: {metadata: $echo}, MERGE $cm/a: {metadata: $early}]
  the review of an apply: [APPLY $cm/a: {metadata: $echo}, APPLY $cm/a: {metadata: $early}, APPLY $cm/a: {}, APPLY $cm/a?force=true: {metadata: $echo}]
  the review of a delete:
    - POST $cm: {metadata: {labels: {hook: deletes}}}
    - DELETE $cm/a
    - DELETE $cm/a: {propagationPolicy: Foreground, dryRun: [All]}
  the review of a custom resource: [POST $gadgets: {metadata: $echo, spec: {}}, POST $gadgets: {metadata: $early, spec: {}, status: {a: b}}]
  the review of a namespace: [POST $namespaces: {metadata: $echo}, POST $namespaces: {metadata: $early}]
  the review of a cluster role: [POST $rbac/clusterroles: {metadata: $echo}]
  the review of a status:
    - POST $gadgets: {metadata: {labels: {hook: status}}, spec: {}}
    - MERGE $gadgets/a/status: {status: {a: b}, spec: {replicas: 2}}
  the review of a scale:
    - POST $gadgets: {spec: {replicas: 1}}
    - {MERGE $core: {metadata: {labels: {scale: echo}}}, quiet: true}
    - {MERGE $gadgets/a/scale?dryRun=All: {spec: {replicas: 2}}, until: 400}
  the review of a scale before mutation:
    - POST $gadgets: {spec: {replicas: 1}}
    - {MERGE $core: {metadata: {labels: {scale: early}}}, quiet: true}
    - {MERGE $gadgets/a/scale?dryRun=All: {spec: {replicas: 2}}, until: 400}
  an equivalent version is converted: [POST $gadgets: {metadata: {labels: {hook: equivalent}}, spec: {}}]
  an exact match skips other versions: [POST $gadgetsTwo: {metadata: {labels: {hook: exact}}}, {POST $gadgets: {metadata: {labels: {hook: exact}}}, code: 201}]
  an equivalent group is converted: [POST $events: {metadata: {labels: {hook: events}}, involvedObject: {namespace: $ns}, message: m}]
  a patch of an equivalent version comes back:
    - POST $gadgets: {metadata: {labels: {hook: in-v2}}, spec: {answer: '{"patch": [{"op": "test", "path": "/apiVersion", "value": "hooks.example.com/v2"}, {"op": "add", "path": "/spec/replicas", "value": 3}]}'}}

  a refusal without a word: [POST $cm: {metadata: $judge, data: {answer: '{"allowed": false}'}}, GET $cm/a]
  a refusal with a code: [POST $cm: {metadata: $judge, data: {answer: '{"allowed": false, "status": {"code": 403, "reason": "Forbidden", "message": "nö"}}'}}]
  a refusal with only a reason: [POST $cm: {metadata: $script, data: {answer: '{"allowed": false, "status": {"code": 200, "reason": "any text"}}'}}]
  a refusal with details:
    - POST $cm: {metadata: $judge, data: {answer: '{"allowed": false, "status": {"code": 429, "details": {"name": "a", "kind": "K", "retryAfterSeconds": 3, "causes": [{"field": "f", "reason": "R", "message": "m"}]}}}'}}
  a refusal outweighs the failure policy: [POST $cm: {metadata: {labels: {hook: lenient}}, data: {answer: '{"allowed": false}'}}]
  warnings:
    - POST $cm: {metadata: {labels: {hook: judge, warn: "1"}}, data: {answer: '{"warnings": ["a \"b\"", "", "careful"]}'}}
    - POST $cm: {name: b, metadata: {labels: {hook: judge, warn: "1"}}, data: {answer: '{"allowed": false, "warnings": ["w"]}'}}
    - POST $cm: {name: c, metadata: $script, data: {answer: '{"warnings": ["w"], "auditAnnotations": {"k": "v"}}'}}
  another uid: [POST $cm: {metadata: $judge, data: {answer: '{"uid": "other"}'}}, POST $cm: {metadata: {labels: {hook: lenient}}, data: {answer: '{"uid": "other"}'}}]
  no response: [POST $cm: {metadata: {labels: {hook: empty}}}]
  no kind: [POST $cm: {metadata: {labels: {hook: bare}}}, POST $cm: {metadata: {labels: {hook: old-bare}}}]
  a validating webhook may not patch: [POST $cm: {metadata: $judge, data: {answer: '{"patch": []}'}}, POST $cm: {metadata: $judge, data: {answer: '{"patchType": "JSONPatch"}'}}]
  a dead webhook: [{POST $cm: {metadata: {labels: {hook: dead}}}, code: 500}, POST $cm: {}]
  a slow webhook: [{POST $cm: {metadata: {labels: {hook: slow}}}, code: 500}]
  failures that are ignored: [{POST $cm: {metadata: {labels: {hook: ignored}}}, code: 201}]
  a certificate of another authority: [{POST $cm: {metadata: {labels: {hook: stranger}}}, differs: webhook-failure}]
  a certificate that the system does not know: [{POST $cm: {metadata: {labels: {hook: system-roots}}}, differs: webhook-failure}]
  an error status: [{POST $cm: {metadata: {labels: {hook: broken}}}, differs: webhook-failure}]

  a patch: [POST $cm: {metadata: $script, data: {answer: '{"patch": [{"op": "add", "path": "/data/k", "value": "v"}]}'}}, GET $cm/a]
  a patch of an update and an apply:
    - POST $cm: {}
    - MERGE $cm/a: {metadata: $script, data: {answer: '{"patch": [{"op": "add", "path": "/data/k", "value": "v"}]}'}}
    - APPLY $cm/b: {metadata: $script, data: {answer: '{"patch": [{"op": "add", "path": "/data/k", "value": "v"}]}'}}
  a patch in v1beta1 needs no type: [POST $cm: {metadata: {labels: {hook: old-script}}, data: {answer: '{"uid": null, "patchType": null, "patch": [{"op": "add", "path": "/data/k", "value": "v"}]}'}}]
  a patch needs its type:
    - POST $cm: {metadata: $script, data: {answer: '{"patchType": null, "patch": []}'}}
    - POST $cm: {metadata: $script, data: {answer: '{"patchType": "JSONPatch"}'}}
    - POST $cm: {metadata: $script, data: {answer: '{"patchType": "Other", "patch": [{"op": "remove", "path": "/data"}]}'}}
  an empty patch: [POST $cm: {metadata: $script, data: {answer: '{"patch": []}'}}]
  a patch that does not apply:
    - POST $cm: {metadata: $script, data: {answer: '{"patch": [{"op": "remove", "path": "/data"}, {"op": "add", "path": "/data/k", "value": "v"}]}'}}
    - POST $cm: {metadata: $script, data: {answer: '{"patch": [{"op": "test", "path": "/kind", "value": "Other"}]}'}}
  a patch of the wrong type of value: [POST $cm: {metadata: $script, data: {answer: '{"patch": [{"op": "add", "path": "/data/k", "value": 1}]}'}}]
  a patched object is pruned, defaulted and validated:
    - POST $gadgets: {metadata: $script, spec: {color: blue, answer: '{"patch": [{"op": "add", "path": "/spec/odd", "value": 1}, {"op": "remove", "path": "/spec/color"}]}'}}
    - POST $gadgets: {name: b, metadata: $script, spec: {answer: '{"patch": [{"op": "add", "path": "/spec/replicas", "value": 10}]}'}}
  a patch of the name:
    - POST $cm: {metadata: $script, data: {answer: '{"patch": [{"op": "add", "path": "/metadata/name", "value": "b"}]}'}}
    - MERGE $cm/b: {data: {answer: '{"patch": [{"op": "add", "path": "/metadata/name", "value": "c"}]}'}}
  a patch of the namespace: [POST $cm: {metadata: $script, data: {answer: '{"patch": [{"op": "add", "path": "/metadata/namespace", "value": "default"}]}'}}]
  a patch that breaks managedFields: [POST $cm: {metadata: $script, data: {answer: '{"patch": [{"op": "add", "path": "/metadata/managedFields/0/operation", "value": "Odd"}]}'}}]
  a patch of a delete: [POST $cm: {metadata: $script, data: {answer: '{"patch": [{"op": "add", "path": "/data/k", "value": "v"}]}'}}, DELETE $cm/a]
  configurations go by name, and webhooks by position: [POST $cm: {metadata: {labels: {hook: order}}}]
  no second turn without a later change: [POST $cm: {metadata: {labels: {r: "1"}}}, POST $cm: {name: b, metadata: {labels: {"n": "1", s: "1"}}}]
  a second turn after a later change: [POST $cm: {metadata: {labels: {r: "1", "n": "1"}}}]
  no third turn: [POST $cm: {metadata: {labels: {r: "1", "n": "1", s: "1"}}}]
  a selector sees earlier mutations: [{POST $cm: {metadata: {labels: {"n": "1", later: "1"}}}, code: 400}]

  a namespace selector:
    - POST $cm: {metadata: {labels: {hook: guarded}}}
    - {MERGE $core: {metadata: {labels: {guarded: ""}}}, quiet: true}
    - {MERGE $cm/a?dryRun=All: {data: {k: v}}, until: 400}
    - POST $rbac/clusterroles: {metadata: {labels: {hook: guarded}}}
  a namespace is selected by its own labels: [POST $namespaces: {metadata: {labels: {hook: guarded, guarded: ""}}}, POST $namespaces: {metadata: {labels: {hook: guarded}}}]
  the cluster scope: [POST $cm: {metadata: {labels: {hook: cluster}}}, POST $namespaces: {name: x$id, metadata: {labels: {hook: cluster}}}]
  the namespaced scope: [POST $cm: {metadata: {labels: {hook: namespaced}}}, POST $namespaces: {name: x$id, metadata: {labels: {hook: namespaced}}}]
  operations, and the old object's labels: [POST $cm: {metadata: {labels: {hook: updates}}}, {PUT $cm/a: {}, code: 400}, DELETE $cm/a]
  a star leaves out subresources: [POST $gadgets: {metadata: {labels: {hook: updates}}}, {MERGE $gadgets/a/status: {status: {a: b}}, code: 200}]
  configurations are exempt: [{POST $validating: {metadata: {labels: {hook: dead}}}, code: 201}, DELETE $validating/$id]
  conditions:
    - POST $cm: {metadata: {labels: {hook: conditions}}, data: {a: "yes", b: "yes"}}
    - POST $cm: {metadata: {labels: {hook: conditions}}, data: {b: "no"}}
  conditions that fail:
    - POST $cm: {metadata: {labels: {hook: conditions}}, data: {a: "yes"}}
    - POST $cm: {metadata: {labels: {hook: conditions}}, data: {c: "yes"}}
    - POST $cm: {metadata: {labels: {hook: soft}}, data: {a: "yes"}}
  a condition asks the authorizer:
    - POST $roles: {rules: [{apiGroups: [""], resources: [configmaps], verbs: [create]}]}
    - POST $bindings: {roleRef: {kind: Role, name: a}, subjects: [{kind: User, name: $user}]}
    - {POST $cm: {metadata: {labels: {hook: rights}}}, as: $user, until: 400}
    - {POST $cm: {metadata: {labels: {hook: rights}}}, code: 201}
