variables:
  all: /apis/apply.example.com/v1/namespaces/$ns/widgets
  w: $all/a
  one: $w?fieldManager=one
  two: $w?fieldManager=two
  cmOne: $cm/a?fieldManager=one
  cmTwo: $cm/a?fieldManager=two
setup:
  - DEFINE:
      type: object
      properties:
        a: $str
        b: $str
        replicas: $int
        defaulted: {type: object, properties: {k: {type: string, default: d}, l: $str}}
        maybe: {type: string, nullable: true}
        list: {type: array, items: $str}
        set: {type: array, items: $str, x-kubernetes-list-type: set}
        ports:
          type: array
          x-kubernetes-list-type: map
          x-kubernetes-list-map-keys: [port, protocol]
          items: {type: object, required: [port], properties: {port: $int, protocol: {type: string, default: TCP}, note: $str}}
        map: {type: object, additionalProperties: $str}
        atomic: {type: object, additionalProperties: $str, x-kubernetes-map-type: atomic}
        free: $any
        inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
    crd: {group: apply.example.com}
    version: {subresources: {status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}}
cases:
  creates, changes and repeats: [APPLY $one: {spec: {a: "1"}}, APPLY $one: {spec: {a: "2"}}, APPLY $one: {spec: {a: "2"}}]
  drops what it no longer names: [APPLY $one: {spec: {a: "1", b: "1"}}, APPLY $one: {spec: {a: "1"}}, APPLY $one: {spec: {}}, APPLY $one: {}]
  conflict and force: [APPLY $one: {spec: {a: "1"}}, APPLY $two: {spec: {a: "2"}}, APPLY $two&force=true: {spec: {a: "2"}}]
  several conflicts:
    - APPLY $one: {spec: {a: "1", map: {k: "1"}}}
    - MERGE $w?fieldManager=editor: {spec: {b: "1"}}
    - APPLY $two: {spec: {a: "2", b: "2", map: {k: "2"}}}
  shared ownership:
    - APPLY $one: {spec: {a: "1"}}
    - APPLY $two: {spec: {a: "1"}}
    - APPLY $one: {spec: {a: "2"}}
    - APPLY $one: {}
    - APPLY $two: {}
  an update takes fields: [APPLY $one: {spec: {a: "1", b: "1"}}, EDIT $w: {spec: {a: "2", b: null}}, APPLY $one: {spec: {a: "1"}}]
  one name for apply and update: [APPLY $one: {spec: {a: "1"}}, MERGE $one: {spec: {b: "1"}}, APPLY $one: {spec: {b: "2"}}]
  an atomic list: [APPLY $one: {spec: {list: [a]}}, APPLY $two: {spec: {list: [b]}}, APPLY $two&force=true: {spec: {list: []}}]
  a set: [APPLY $one: {spec: {set: [a, b]}}, APPLY $two: {spec: {set: [c, b]}}, APPLY $one: {spec: {set: []}}]
  a set with a duplicate: [APPLY $one: {spec: {set: [a, a]}}]
  a keyed list:
    - APPLY $one: {spec: {ports: [{port: 1, note: one}, {port: 2, protocol: UDP}]}}
    - APPLY $two: {spec: {ports: [{port: 3}, {port: 1, protocol: TCP}]}}
    - APPLY $two: {spec: {ports: [{port: 1, note: two}]}}
    - APPLY $one: {}
  a keyed list in a new order:
    - APPLY $one: {spec: {ports: [{port: 1}, {port: 2}, {port: 3}]}}
    - APPLY $two: {spec: {ports: [{port: 3}, {port: 4}, {port: 1}]}}
  a keyed list with bad keys: [APPLY $one: {spec: {ports: [{port: 1}, {port: 1}]}}, APPLY $one: {spec: {ports: [null]}}]
  a keyed list without a key: [APPLY $one: {spec: {ports: [{note: x}]}}]
  a granular map: [APPLY $one: {spec: {map: {a: "1"}}}, APPLY $two: {spec: {map: {b: "1"}}}, APPLY $one: {spec: {map: {}}}]
  an atomic map: [APPLY $one: {spec: {atomic: {a: "1"}}}, APPLY $two: {spec: {atomic: {b: "1"}}}]
  fields without a schema:
    - APPLY $one: {spec: {free: {a: {b: 1}, l: [1]}}}
    - APPLY $two: {spec: {free: {a: {c: 1}}}}
    - APPLY $two: {spec: {free: {a: 1}}}
    - APPLY $one: {}
  an embedded resource:
    - APPLY $one: {spec: {inner: {apiVersion: v1, kind: X, metadata: {name: x, finalizers: [a.io/a]}, k: v}}}
    - APPLY $two: {spec: {inner: {metadata: {finalizers: [a.io/b]}}}}
  defaults have no owner: [APPLY $one: {spec: {defaulted: {l: x}}}, APPLY $two: {spec: {defaulted: {k: e}}}, APPLY $two: {}]
  nulls: [APPLY $one: {spec: {maybe: null, a: "1", map: {k: v}}}, APPLY $one: {spec: {a: null}}, APPLY $one: {spec: {map: null}}]
  wrong types: [APPLY $one: {spec: {a: 1}}, APPLY $one: {spec: {set: a}}, APPLY $cmOne: {data: {k: true}}]
  metadata:
    - APPLY $one: {metadata: {labels: {a: "1"}, annotations: {a: "1"}, finalizers: [a.io/a]}}
    - APPLY $two: {metadata: {labels: {b: "1"}, finalizers: [a.io/b]}}
    - APPLY $one: {}
  the last annotation: [APPLY $cmOne: {metadata: {annotations: {a: "1"}}}, APPLY $cmOne: {}, APPLY $cmOne: {metadata: {annotations: {}}}]
  owner references:
    - POST $secrets: {}
    - APPLY $cmOne: {metadata: {ownerReferences: [{apiVersion: v1, kind: Secret, name: a, uid: $1.metadata.uid}]}}
    - APPLY $cmTwo: {metadata: {ownerReferences: [{apiVersion: v1, kind: Secret, name: a, uid: $1.metadata.uid, controller: true}]}}
  status apart:
    - APPLY $one: {spec: {a: "1"}, status: {k: "1"}}
    - APPLY $w/status?fieldManager=one: {spec: {a: "2"}, status: {k: "2"}}
    - APPLY $w/status?fieldManager=two: {status: {k: "3"}}
    - APPLY $w/status?fieldManager=one: {}
  labels through status: [APPLY $one: {}, "APPLY $w/status": {metadata: {labels: {k: v}}, status: {k: v}}]
  scale takes the replicas:
    - APPLY $one: {spec: {replicas: 1}}
    - MERGE $w/scale?fieldManager=scaler: {spec: {replicas: 2}}
    - GET $w
    - APPLY $one: {spec: {replicas: 1}}
  an apply to scale:
    - APPLY $one: {spec: {replicas: 1}}
    - APPLY $w/scale?fieldManager=two: {spec: {replicas: 2}}
    - APPLY $w/scale?fieldManager=two&force=true: {spec: {replicas: 2}}
      differs: server-errors
      code: 200
  a scale that changes nothing: [APPLY $one: {spec: {replicas: 1}}, PUT $w/scale: {spec: {replicas: 1}}, GET $w]
  needs its type:
    - APPLY $cmOne: '{"metadata": {"name": "a"}}'
    - APPLY $cmOne: {kind: Secret}
    - APPLY $cmOne: {apiVersion: v2}
    - APPLY $one: {kind: Other}
    - APPLY $one: {apiVersion: apply.example.com/v2}
  needs no name on an update: [APPLY $cmOne: {}, APPLY $cmOne: '{"apiVersion": "v1", "kind": "ConfigMap", "data": {"k": "v"}}']
  a body that is none:
    - APPLY $cmOne: "a: ["
      differs: wording
      says: "error decoding YAML"
    - APPLY $cmOne: "[]"
      differs: wording
      says: "error decoding YAML"
    - APPLY $cmOne: ""
      differs: wording
  may not name owners: [APPLY $cmOne: {metadata: {managedFields: [{manager: x, operation: Apply}]}}]
  as YAML: [APPLY $cmOne: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  k: v\n"]
  owners can be reset:
    - APPLY $cmOne: {data: {k: v}}
    - MERGE $cm/a: {metadata: {managedFields: []}}
    - MERGE $cm/a: {metadata: {managedFields: [{}]}}
    - MERGE $cm/a: {data: {l: v}}
    - APPLY $cmTwo: {data: {k: w}}
    - APPLY $cmTwo: {data: {m: w}}
  owners of a custom object can be reset:
    - APPLY $one: {spec: {a: "1"}}
    - MERGE $w: {metadata: {managedFields: []}}
    - MERGE $w: {metadata: {managedFields: [{}]}}
  an empty map is no change:
    - APPLY $one: {metadata: {labels: {}}}
    - {MERGE $w: {}, differs: idle-writes, in: [body.metadata.resourceVersion]}
  a null without a type: [DEFINE: {x-kubernetes-preserve-unknown-fields: true}, APPLY $widgets/a: {spec: null}, GET $widgets/a]
  owners outlive a change of type:
    - DEFINE: {type: object, properties: {a: $str, b: $str}}
    - APPLY $widgets/a: {spec: {a: x}}
    - REDEFINE: {type: object, properties: {a: $int, b: $str}}
    - {"POST $widgets?dryRun=All": {name: b, spec: {a: x}}, until: 422}
    - {MERGE $widgets/a: {spec: {b: x}}, differs: owners-kept, in: [body.metadata.managedFields]}
  owners can be rewritten:
    - POST $cm: {data: {k: v}}
    - JSONPATCH $cm/a: [{op: replace, path: /metadata/managedFields, value: [{manager: one, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:data": {"f:k": {}}}}]}]
    - APPLY $cmOne: {}
  broken owners are ignored: [APPLY $cmOne: {data: {k: v}}, MERGE $cm/a: {metadata: {managedFields: [{manager: x, operation: Jump}]}}]
  owners of an unknown version:
    - APPLY $cmOne: {data: {k: v}}
    - JSONPATCH $cm/a: [{op: replace, path: /metadata/managedFields/0/apiVersion, value: v9}]
      differs: owners-kept
      in: ["body.metadata.managedFields"]
  takeover from client-side apply:
    - POST $cm?fieldManager=kubectl-client-side-apply:
        metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"k":"1"}}'}}
        data: {k: "1", l: "1"}
    - APPLY $cm/a?fieldManager=other: {data: {k: "2"}}
    - APPLY $cm/a?fieldManager=kubectl: {data: {k: "2", l: "2"}}
    - APPLY $cm/a?fieldManager=kubectl: {data: {k: "2"}}
  many updaters are folded:
    - POST $cm?fieldManager=a: {data: {a: v}}
    - MERGE $cm/a?fieldManager=b: {data: {b: v}}
    - MERGE $cm/a?fieldManager=c: {data: {c: v}}
    - MERGE $cm/a?fieldManager=d: {data: {d: v}}
    - MERGE $cm/a?fieldManager=e: {data: {e: v}}
    - MERGE $cm/a?fieldManager=f: {data: {f: v}}
    - MERGE $cm/a?fieldManager=g: {data: {g: v}}
    - MERGE $cm/a?fieldManager=h: {data: {h: v}}
    - MERGE $cm/a?fieldManager=i: {data: {i: v}}
    - MERGE $cm/a?fieldManager=j: {data: {j: v}}
    - MERGE $cm/a?fieldManager=k: {data: {k: v}}
  a secret's stringData: [APPLY $secrets/a: {stringData: {k: v}}, APPLY $secrets/a: {stringData: {l: v}}, APPLY $secrets/a: {}]
  a namespace as Helm sends it: [APPLY $namespaces/$id-b: {metadata: {labels: {name: b}}, spec: {}, status: {}}, APPLY $namespaces/$id-b: {}]
  a role's rules are atomic:
    - APPLY $roles/a?fieldManager=one: {rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]}
    - APPLY $roles/a?fieldManager=two: {rules: []}
  a binding with defaults: [APPLY $bindings/a: &binding {roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: u}]}, APPLY $bindings/a: *binding]
  a lease: [APPLY $leases/a: {spec: {holderIdentity: me, renewTime: "2001-01-01T00:00:00.000000Z"}}, APPLY $leases/a: {spec: {}}]
  a null creation time: [APPLY $cmOne: {metadata: {creationTimestamp: null}, data: {k: v}}, APPLY $cmOne: {metadata: {creationTimestamp: null}, data: {k: v}}]
  a CRD:
    - APPLY $crd: &crd {spec: {group: $group, scope: Namespaced, names: {plural: widgets, kind: Widget}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: $any}}]}, status: {acceptedNames: {kind: "", plural: ""}, conditions: null, storedVersions: null}}
    - {GET $crd: null, until: {status: {conditions: [{type: Established, status: "True"}]}}}
    - APPLY $crd: *crd
  webhooks merge by name:
    - APPLY $admission/validatingwebhookconfigurations/$id?fieldManager=one: {webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: a, name: b}}}]}
    - APPLY $admission/validatingwebhookconfigurations/$id?fieldManager=two: {webhooks: [{name: a.example.com, clientConfig: {caBundle: eA==}}]}
    - DELETE $admission/validatingwebhookconfigurations/$id
  a quota's quantities: ["APPLY $quotas/a?dryRun=All": {spec: {hard: {secrets: 5, requests.cpu: 1000m}}}]
  a built-in's status:
    - APPLY $namespaces/$id-b: {}
    - APPLY $namespaces/$id-b/status: {metadata: {labels: {k: v}}, spec: {finalizers: []}, status: {conditions: [{type: A, status: "True"}]}}
  a null in a built-in: [APPLY $cmOne: {data: {k: v}}, APPLY $cmOne: {data: {k: null}}, APPLY $cmOne: {data: null}]
  unknown fields where the schema names none: [DEFINE: {type: object}, APPLY $widgets/a: {spec: {k: v}}]
  across versions:
    - DEFINE: $any
      crd: {versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: $any}}, {name: v2, served: true, storage: false, schema: {openAPIV3Schema: $any}}]}
    - APPLY $widgets/a: {spec: {a: 1, b: 1}}
    - APPLY /apis/$group/v2/namespaces/$ns/widgets/a: {spec: {a: 1}}
  a dry run that conflicts: [APPLY $one: {spec: {a: "1"}}, APPLY $two&dryRun=All: {spec: {a: "2"}}]
