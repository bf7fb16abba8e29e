cases:
  config map keys:
    - POST $cm: {data: {"a b": v, "..": v, ok: v}, binaryData: {ok: dg==}}
    - POST $cm: {data: {$(k*254): v}}
    - POST $cm: {data: {a.b_c-D: ""}, binaryData: {b: AP8=}}
    - TABLE $cm/a
  config map size: [POST $cm: {data: {k: $(v*1048577)}}]
  empty maps are dropped: [POST $cm: {data: {}, binaryData: {}, metadata: {labels: {}, annotations: {}, finalizers: []}}]
  immutable config map:
    - POST $cm: {data: {k: v}, immutable: true}
    - MERGE $cm/a: {data: {k: w}, binaryData: {b: dg==}, immutable: false}
    - MERGE $cm/a: {metadata: {labels: {k: v}}}
    - DELETE $cm/a
  secret defaults and stringData:
    - POST $secrets: {data: {a: dg==, b: dg==}, stringData: {b: new, c: é}}
    - MERGE $secrets/a: {stringData: {d: more}}
    - TABLE $secrets
  secret type is immutable: [POST $secrets: {}, MERGE $secrets/a: {type: other}]
  immutable secret: [POST $secrets: {immutable: true}, MERGE $secrets/a: {stringData: {k: v}, immutable: null}]
  secret keys and size: [POST $secrets: {stringData: {a/b: v}}, POST $secrets: {stringData: {k: $(v*1048577)}}]
  secret types:
    - POST $secrets: {type: kubernetes.io/tls}
    - POST $secrets: {type: kubernetes.io/basic-auth}
    - POST $secrets: {type: kubernetes.io/ssh-auth}
    - POST $secrets: {type: kubernetes.io/dockercfg}
    - POST $secrets: {type: kubernetes.io/dockerconfigjson}
    - POST $secrets: {type: kubernetes.io/service-account-token}
    - POST $secrets: {type: kubernetes.io/basic-auth, stringData: {username: ""}}
  a docker secret that is no JSON: [POST $secrets: {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: x}}]
  a TLS secret without a key pair: [POST $secrets: {type: kubernetes.io/tls, stringData: {tls.crt: x, tls.key: x}}]
  secrets by type: [POST $secrets: {}, POST $secrets: {name: b, type: b}, "GET $secrets?fieldSelector=type!=Opaque"]
  service account:
    - POST $accounts: {automountServiceAccountToken: false, secrets: [{name: s, kind: Secret, namespace: x}], imagePullSecrets: [{name: p}, {}]}
    - POST $accounts: {name: A}
  service account table: [POST $accounts: {secrets: [{name: s}]}, TABLE $accounts/a]
  the mountable secrets annotation: [POST $accounts: {metadata: {annotations: {kubernetes.io/enforce-mountable-secrets: "true"}}}]
  namespace defaults:
    - POST $namespaces: {name: $id-b, metadata: {labels: {kubernetes.io/metadata.name: other}}, status: {phase: Terminating}}
    - TABLE $namespaces/$id-b
    - GET $namespaces?fieldSelector=status.phase=Active,metadata.name=$id-b
    - MERGE $namespaces/$id-b: {metadata: {labels: null}, spec: {finalizers: []}, status: {phase: Terminating}}
  namespace with a generated name: [POST $namespaces: {metadata: {generateName: made-}}]
  namespace names: [POST $namespaces: {name: a.b}, POST $namespaces: {name: $(n*64)}, POST $namespaces: {name: default}]
  namespace finalizers:
    - POST $namespaces: {name: $id-b, spec: {finalizers: [plain]}}
    - POST $namespaces: {name: $id-b, spec: {finalizers: [a.io/a]}}
    - PUT $namespaces/$id-b/finalize: {spec: {finalizers: [a.io/b]}, metadata: {labels: {k: v}}}
  namespace status:
    - POST $namespaces: {name: $id-b}
    - MERGE $namespaces/$id-b/status: {status: {phase: Terminating}}
    - STRATEGIC $namespaces/$id-b/status: {status: {conditions: [{type: A, status: "True"}]}}
    - GET $namespaces/$id-b/status
  the default namespace stays: [DELETE $namespaces/default]
  lease:
    - PUT $leases/a: {spec: {holderIdentity: me, leaseDurationSeconds: 15, acquireTime: "2001-01-01T01:00:00.123456+01:00", leaseTransitions: 0}}
    - TABLE $leases
    - PUT $leases/a: {spec: {holderIdentity: you}}
    - EDIT $leases/a: {spec: {holderIdentity: ""}}
  lease validation: [POST $leases: {spec: {leaseDurationSeconds: 0, leaseTransitions: -1}}]
  lease strategy: [POST $leases: {spec: {strategy: OldestEmulationVersion, preferredHolder: me}}]
  quota validation:
    - POST $quotas: {spec: {hard: {secrets: "-1", nothing: "1", count/a.b: "1.5"}}}
    - POST $quotas: {spec: {hard: {secrets: "1"}, scopes: [Nothing, BestEffort, NotBestEffort]}}
    - POST $quotas: {spec: {scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In}]}}}
    - POST $quotas: {spec: {hard: {secrets: many}}}
  quota quantities: ["POST $quotas?dryRun=All": {spec: {hard: {secrets: 1000, requests.memory: 1024Mi, requests.cpu: 0.5, limits.cpu: 1500m}}, status: {used: {secrets: "5"}}}]
  quantities in another spelling:
    - "POST $quotas?dryRun=All": '{"metadata": {"name": "a"}, "spec": {"hard": {"requests.cpu": "+1", "requests.memory": 1000.0, "limits.cpu": "01"}}}'
      differs: quantities
      in: ["body.spec.hard"]
  quota scopes are immutable:
    - POST $quotas: {spec: {scopes: [BestEffort]}}
    - MERGE $quotas/a: {spec: {scopes: [Terminating]}}
