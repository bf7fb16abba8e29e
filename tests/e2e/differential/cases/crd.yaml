variables:
  open: {openAPIV3Schema: $any}
  first: {name: v1, served: true, storage: true, schema: $open}
  second: {name: v2, served: true, storage: false, schema: $open}
  newer: /apis/$group/v2/namespaces/$ns/widgets
  aggregated: application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList
  scalable: {subresources: {status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}}
cases:
  defaults, status and table: [DEFINE: $any, GET $crd, TABLE $crd]
  required fields: [POST $crds: {spec: {group: $group}}]
  the name follows the spec: [POST $crds: {name: a.b.c, spec: {group: $group, scope: Cluster, names: {plural: widgets, kind: Widget}, versions: [$first]}}]
  bad names:
    - {DEFINE: $any, crd: {names: {singular: A, kind: "a b", listKind: "a b", shortNames: [A], categories: [A]}}}
    - {DEFINE: $any, crd: {group: nodot, scope: Global}}
  bad versions:
    - {DEFINE: $any, version: {storage: false, name: V1}}
    - {DEFINE: $any, version: {schema: null, deprecationWarning: x}}
  protected groups:
    - {DEFINE: $any, crd: {group: $id.k8s.io}}
    - POST $crds: {name: widgets.$id.k8s.io, metadata: {annotations: {api-approved.kubernetes.io: unapproved}}, spec: {group: $id.k8s.io, scope: Cluster, names: {plural: widgets, kind: Widget}, versions: [$first]}}
    - {GET $crds/widgets.$id.k8s.io: null, until: {status: {conditions: [{type: Established, status: "True"}, {type: KubernetesAPIApprovalPolicyConformant}]}}, pick: status conditions type=KubernetesAPIApprovalPolicyConformant}
  a group of Kubernetes' workloads: [{DEFINE: $any, crd: {group: extensions}, differs: crd-groups, code: 201}]
  preserveUnknownFields is refused: [{DEFINE: $any, crd: {preserveUnknownFields: true}}]
  conversion settings:
    - {DEFINE: $any, crd: {conversion: {strategy: Webhook}}}
    - {DEFINE: $any, crd: {conversion: {strategy: Other, webhook: {conversionReviewVersions: [v1], clientConfig: {}}}}}
  a conversion webhook's CA:
    - DEFINE: $any
    - MERGE $crd: {spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:1", caBundle: eA==}}}}}
  immutable fields: [DEFINE: $any, MERGE $crd: {spec: {scope: Cluster, names: {kind: Other}}}]
  a stored version stays: [DEFINE: $any, {REDEFINE: $any, version: {name: v2}}]
  stored versions:
    - DEFINE: $any
    - MERGE $crd: {spec: {versions: [{name: v1, served: true, storage: false, schema: $open}, {name: v2, served: true, storage: true, schema: $open}]}}
    - MERGE $crd/status: {status: {storedVersions: [v1]}}
    - MERGE $crd/status: {status: {storedVersions: [v2]}}
  a name conflict:
    - DEFINE: $any
    - POST $crds: {name: others.$group, spec: {group: $group, scope: Cluster, names: {plural: others, singular: other, kind: Widget, listKind: OtherList}, versions: [$first]}}
    - {GET $crds/others.$group: null, until: {status: {conditions: [{type: NamesAccepted}]}}}
    - {DELETE $crd: null, quiet: true}
    - {GET $crds/others.$group: null, until: {status: {conditions: [{type: Established, status: "True"}]}}}
  new short names:
    - DEFINE: $any
    - MERGE $crd: {spec: {names: {shortNames: [w], categories: [all]}}}
    - {GET /apis/$group/v1: null, until: {resources: [{shortNames: [w]}]}}
    - GET $crd
  discovery:
    - {DEFINE: $any, version: $scalable}
    - {GET /apis/$group/v1: null, until: 200}
    - GET /apis/$group
    - {GET /apis: null, until: {groups: [{name: $group}]}, pick: groups name=$group}
    - {GET /apis: null, accept: $aggregated, until: {items: [{metadata: {name: $group}}]}, pick: items metadata.name=$group}
  the order of versions:
    - DEFINE: $any
      crd: {versions: [{name: other, served: true, storage: false, schema: $open}, {name: v2beta1, served: true, storage: false, schema: $open}, $first, {name: v10, served: true, storage: false, schema: $open}, {name: v11, served: false, storage: false, schema: $open}]}
    - {GET /apis/$group: null, until: {versions: [{version: v10}, {version: other}]}}
  two versions:
    - {DEFINE: $any, crd: {versions: [$first, $second]}}
    - POST $newer: {spec: {k: v}}
    - GET $widgets/a
    - MERGE $widgets/a: {spec: {l: v}}
    - APPLY $newer/a: {spec: {l: w}}
    - GET $newer
  each version prunes and defaults:
    - DEFINE: $any
      crd: {versions: [$first, {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, properties: {k: $str, d: {type: string, default: x}}}}}]}
    - POST $widgets: {k: v, other: v}
    - GET $newer/a
    - POST $newer: {name: b}
    - GET $widgets/b
  a deprecated version: [{DEFINE: $any, crd: {versions: [$second, {name: v1, served: true, storage: true, deprecated: true, schema: $open}]}}, GET $widgets, GET $widgets/a]
  a deprecation warning: [{DEFINE: $any, version: {deprecated: true, deprecationWarning: 'use "v2"'}}, POST $widgets: {}]
  cluster scope:
    - {DEFINE: $any, crd: {scope: Cluster}}
    - POST /apis/$group/v1/widgets: {metadata: {namespace: x}}
    - GET /apis/$group/v1/widgets?fieldSelector=metadata.namespace=
    - DELETE /apis/$group/v1/widgets
  a kind named Cluster:
    - {DEFINE: $any, crd: {scope: Cluster, names: {plural: clusters, kind: Cluster}}, version: $scalable}
    - POST /apis/$group/v1/clusters: {name: root}
    - MERGE /apis/$group/v1/clusters/root/status: {status: {k: v}}
    - GET /apis/$group/v1/clusters
  without the status subresource: [DEFINE: $any, POST $widgets: {status: {k: v}}, MERGE $widgets/a: {status: {k: w}}, GET $widgets/a/status, GET $widgets/a/scale]
  scale:
    - POST $things: {spec: {replicas: 1}}
    - MERGE $things/a/status: {status: {replicas: 3, selector: a=b}}
    - GET $things/a/scale
    - PUT $things/a/scale: {spec: {replicas: 2}}
    - PUT $things/a/scale: {metadata: {resourceVersion: $1.metadata.resourceVersion}, spec: {replicas: 4}}
    - JSONPATCH $things/a/scale: [{op: replace, path: /spec/replicas, value: 0}]
    - GET $things/a
  scale as a table: [POST $things: {spec: {replicas: 1}}, TABLE $things/a/scale]
  scale below zero: [POST $things: {spec: {replicas: 1}}, PUT $things/a/scale: {spec: {replicas: -1}}, MERGE $things/a: {spec: {replicas: -1}}]
  scale without replicas: [POST $things: {}, GET $things/a/scale, MERGE $things/a/scale: {}, MERGE $things/a/scale: {spec: {replicas: 1}}]
  scale paths: [{DEFINE: $any, version: {subresources: {scale: {specReplicasPath: .status.a, statusReplicasPath: a, labelSelectorPath: .a}}}}]
  printer columns:
    - DEFINE: $any
      version:
        additionalPrinterColumns:
          - {name: S, type: string, jsonPath: .spec.s, description: mine}
          - {name: I, type: integer, jsonPath: .spec.i, priority: 1, format: int32}
          - {name: F, type: number, jsonPath: .spec.f}
          - {name: B, type: boolean, jsonPath: .spec.b}
          - {name: D, type: date, jsonPath: .spec.d}
          - {name: Ready, type: string, jsonPath: '.spec.l[?(@.type=="Ready")].status'}
          - {name: List, type: string, jsonPath: .spec.l}
    - POST $widgets: {spec: {s: a, i: 1, f: 1.5, b: true, d: "2001-01-01T00:00:00Z", l: [{type: Ready, status: "True"}]}}
    - POST $widgets: {name: b, spec: {s: 1, i: a, f: 1, b: a, d: a}}
    - TABLE $widgets
    - {TABLE $widgets/a: null, unmasked: true, pick: columnDefinitions name=S}
  bad printer columns: [{DEFINE: $any, version: {additionalPrinterColumns: [{name: "", type: odd, format: odd, jsonPath: spec}]}}]
  selectable fields:
    - DEFINE: {type: object, properties: {s: $str, i: $int, b: {type: boolean}}}
      version: {selectableFields: [{jsonPath: .spec.s}, {jsonPath: .spec.i}, {jsonPath: .spec.b}]}
    - POST $widgets: {spec: {s: a, i: 1, b: true}}
    - POST $widgets: {name: b}
    - GET $widgets?fieldSelector=spec.s=a,spec.i=1,spec.b=true
    - GET $widgets?fieldSelector=spec.s=
    - MERGE $widgets/a: {spec: {s: b}}
    - WATCH $widgets?fieldSelector=spec.s=a&resourceVersion=$2.metadata.resourceVersion: 1
  bad selectable fields: [{DEFINE: {type: object, properties: {s: $str}}, version: {selectableFields: [{jsonPath: .spec}, {jsonPath: .spec.none}, {jsonPath: .spec.s}, {jsonPath: .spec.s}]}}]
  deletion takes the objects:
    - DEFINE: $any
    - POST $widgets: {}
    - DELETE $crd
    - {GET $crd: null, until: 404}
    - DEFINE: $any
    - {GET $widgets: null, until: {items: []}}
  a terminating CRD:
    - DEFINE: $any
    - POST $widgets: {metadata: {finalizers: [a.io/a]}}
    - {DELETE $crd: null, quiet: true}
    - {GET $widgets/a: null, until: {metadata: {deletionGracePeriodSeconds: 0}}}
    - {GET $crd: null, until: {status: {conditions: [{reason: InstanceDeletionInProgress}]}}}
    - {GET /apis/$group/v1: null, until: {resources: [{verbs: [watch]}]}}
    - POST $widgets: {name: b}
    - APPLY $widgets/b: {}
    - MERGE $widgets/a: {metadata: {finalizers: null}}
    - {GET $crd: null, until: 404}
  OpenAPI of a custom kind:
    - DEFINE: {type: object, description: mine, required: [a], properties: {a: {type: string, default: x, nullable: true}, b: {x-kubernetes-int-or-string: true}}}
    - {GET /openapi/v3/apis/$group/v1: null, until: 200, pick: "components schemas com.example.$id.v1.Widget properties spec"}
  wrong types and unknown keywords: [DEFINE: {type: object, readOnly: true, x-mine: 1, example: {a: 1}, title: t, externalDocs: {url: u}}]
  a dry run defines nothing:
    - POST $crds?dryRun=All: {name: widgets.$group, spec: {group: $group, scope: Cluster, names: {plural: widgets, kind: Widget}, versions: [$first]}}
    - GET $crd
  what a delete answers: [DEFINE: $any, "DELETE $crd?dryRun=All", DELETE $crd: {preconditions: {uid: other}}]
  a list kind of its own: [{DEFINE: $any, crd: {names: {listKind: Crate}}}, POST $widgets: {}, GET $widgets]
  a version stops being served:
    - {DEFINE: $any, crd: {versions: [$first, $second]}}
    - MERGE $crd: {spec: {versions: [$first, {name: v2, served: false, storage: false, schema: $open}]}}
    - {GET $newer: null, until: 404, quiet: true}
    - {GET /apis/$group: null, until: {preferredVersion: {version: v1}}}
  scale of a wrong type: [POST $things: {spec: {replicas: a}}, POST $things: {spec: {replicas: 1}}, STRATEGIC $things/a/scale: {spec: {replicas: 2}}]
  scale as metadata and in a dry run:
    - POST $things: {spec: {replicas: 1}}
    - {GET $things/a/scale: null, accept: "application/json;as=PartialObjectMetadata;v=v1;g=meta.k8s.io"}
    - MERGE $things/a/scale?dryRun=All: {spec: {replicas: 2}}
  a column of a list's first item:
    - {DEFINE: $any, version: {additionalPrinterColumns: [{name: Door, type: string, jsonPath: ".spec.doors[].name"}]}}
    - POST $widgets: {spec: {doors: [{name: front}, {name: back}]}}
    - TABLE $widgets/a
  a column whose path cannot be read:
    - DEFINE: $any
      version:
        additionalPrinterColumns:
          - {name: A, type: string, jsonPath: .spec.a}
          - {name: B, type: string, jsonPath: ".spec.b[x]"}
          - {name: C, type: string, jsonPath: .spec.a}
    - POST $widgets: {spec: {a: v}}
    - TABLE $widgets/a
