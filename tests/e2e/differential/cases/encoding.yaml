variables:
  meta: v=v1;g=meta.k8s.io
  head: '"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}'
cases:
  YAML in:
    - {POST $cm: "metadata:\n  name: a\ndata: {k: v}\n", type: application/yaml}
    - {PUT $cm/a: "\uFEFF---\r\nmetadata:\r\n  name: a\r\n\r\ndata:\r\n  k: |\r\n    two\r\n    lines\r\n", type: application/yaml}
  YAML scalars:
    - POST $things: |
        apiVersion: example.com/v1
        kind: Thing
        metadata: {name: a}
        spec: {a: yes, b: "yes", c: 010, d: 0x1f, e: 1e3, f: ~, g: 2001-01-01, h: 1_000, i: off, j: 1.50, k: 0o7, l: +1, m: .5, o: 1:30}
      type: application/yaml
  YAML scalars that look like numbers:
    - {POST $things: "{$head, spec: {commit: 7e41234, month: 08}}", type: application/yaml, code: 201}
    - {APPLY $things/b: "{apiVersion: example.com/v1, kind: Thing, metadata: {name: b}, spec: {commit: 7e41234, month: 08}}", code: 201}
  a block scalar at the end of the body:
    - {POST $cm: "metadata: {name: a}\ndata:\n  k: |\n    text", type: application/yaml, code: 201}
  a dash or a colon before a bracket:
    - {POST $things: "{$head, spec: {args: [cat, -], schemes: [http:, https:]}}", type: application/yaml, code: 201}
  YAML that JSON cannot hold:
    - {POST $things: "{$head, spec: {a: .inf}}", type: application/yaml, differs: wording}
    - {POST $things: "{$head, spec: {~: a}}", type: application/yaml, differs: wording}
    - {POST $things: "{$head, spec: {[a]: b}}", type: application/yaml, differs: wording}
    - {POST $things: "{$head, spec: {a: \x01}}", type: application/yaml, differs: wording}
  a merge replaces the keys above it:
    - "POST $things?fieldValidation=Ignore": "{$head, spec: {a: 0, <<: [{a: 1, b: 1}, {b: 2, c: 2}], c: 3}}"
      type: application/yaml
  the syntax of YAML 1.2:
    - {POST $things: "{$head, spec: {a: [b?c, ::1]}}", type: application/yaml, differs: yaml-syntax, code: 201}
    - {POST $cm: "metadata: {name: a}\ndata: {k: \"\\'\"}", type: application/yaml, differs: yaml-syntax, code: 400}
  YAML keys that are no strings:
    - {POST $things: "{$head, spec: {1: a, true: b, 1.5: c}}", type: application/yaml}
  YAML aliases and merges:
    - {POST $things: "{$head, spec: {a: &x {k: v}, b: *x, c: {<<: *x, l: w}}}", type: application/yaml}
  several YAML documents:
    - {POST $cm: "metadata: {name: a}\n---\nmetadata: {name: b}\n", type: application/yaml, differs: ambiguous-bodies, code: 400}
  a YAML alias bomb:
    - POST $things: &bomb |
        apiVersion: example.com/v1
        kind: Thing
        metadata: {name: a}
        spec:
          a: &a [x, x, x, x, x, x, x, x, x]
          b: &b [*a, *a, *a, *a, *a, *a, *a, *a, *a]
          c: &c [*b, *b, *b, *b, *b, *b, *b, *b, *b]
          d: &d [*c, *c, *c, *c, *c, *c, *c, *c, *c]
          e: &e [*d, *d, *d, *d, *d, *d, *d, *d, *d]
          f: &f [*e, *e, *e, *e, *e, *e, *e, *e, *e]
          g: &g [*f, *f, *f, *f, *f, *f, *f, *f, *f]
          h: &h [*g, *g, *g, *g, *g, *g, *g, *g, *g]
          i: &i [*h, *h, *h, *h, *h, *h, *h, *h, *h]
      type: application/yaml
      differs: wording
      says: alias
    - APPLY $things/a: *bomb
      differs: wording
      says: alias
  YAML out:
    - {POST $things: {spec: {a: "yes", b: "010", c: "", d: "two\nlines ", e: "null", f: 1.5, g: [], h: "1e3", i: "- x", "on": "~"}}, accept: application/yaml}
    - {GET $things: null, accept: application/yaml}
    - {DELETE $things/a: null, accept: application/yaml}
  errors as YAML:
    - {GET $cm/a: null, accept: application/yaml}
    - {POST $cm: {name: Bad}, accept: application/yaml}
  discovery as YAML: [{GET /apis/example.com/v1: null, accept: application/yaml}]
  pretty JSON: ["POST $cm?pretty=true": {}, "GET $cm/a?pretty=1"]
  no content type means JSON:
    - {POST $cm: {}, type: ""}
    - {MERGE $cm/a: {}, type: "", differs: media-types, in: ["body.message", "body.details"]}
  a content type with parameters:
    - {POST $cm: {}, type: application/json; charset=utf-8}
    - {MERGE $cm/a: {data: {k: v}}, type: application/merge-patch+json; charset=utf-8}
  unknown content types:
    - {POST $cm: {}, type: text/plain}
    - {POST $things: {}, type: text/plain, differs: media-types, in: ["body.message", "body.details"]}
    - {MERGE $cm/a: {}, type: application/json, differs: media-types, in: ["body.message", "body.details"]}
    - {MERGE $things/a: {}, type: application/json}
    - {POST $cm: {}, type: application/cbor}
  accept lists:
    - POST $cm: {}
    - {GET $cm/a: null, accept: "text/html, */*"}
    - {GET $cm/a: null, accept: "application/json;q=0.5, application/yaml"}
    - {GET $cm/a: null, accept: "application/*", differs: media-types, code: 200}
    - {GET $cm/a: null, accept: "application/json;as=Unknown;$meta, application/json"}
  nothing acceptable:
    - POST $cm: {}
    - {GET $cm/a: null, accept: text/html, differs: media-types, in: ["body.message", "body.details"]}
    - {GET $things: null, accept: text/html, differs: media-types, in: ["body.message", "body.details"]}
    - {GET $cm/a: null, accept: "application/json;as=Table;v=v9;g=meta.k8s.io", differs: media-types, in: ["body.message", "body.details"]}
  protobuf out:
    - {GET $secrets: null, accept: "application/vnd.kubernetes.protobuf, application/json", differs: media-types, code: 200}
    - {GET $things: null, accept: "application/vnd.kubernetes.protobuf, application/json"}
  protobuf that is none:
    - {POST $cm: "nonsense", type: application/vnd.kubernetes.protobuf, differs: wording, says: "the object provided is unrecognized"}
    - {POST $cm: "k8s\0\x0a\x7f", type: application/vnd.kubernetes.protobuf, differs: wording, says: "the object provided is unrecognized"}
  protobuf in:
    - POST $cm: "k8s\0\x0a\x0f\x0a\x02v1\x12\x09ConfigMap\x12\x0d\x0a\x03\x0a\x01a\x12\x06\x0a\x01k\x12\x01v"
      type: application/vnd.kubernetes.protobuf
  metadata only:
    - {POST $cm: {data: {k: v}}, accept: "application/json;as=PartialObjectMetadata;$meta"}
    - POST $things: {spec: {k: v}}
    - {GET $things/a: null, accept: "application/json;as=PartialObjectMetadata;$meta"}
    - {GET $things: null, accept: "application/json;as=PartialObjectMetadataList;$meta"}
    - {GET $things: null, accept: "application/json;as=PartialObjectMetadataList;v=v1beta1;g=meta.k8s.io"}
    - {GET $secrets: null, accept: "application/json;as=PartialObjectMetadataList;$meta"}
  metadata of the wrong shape:
    - POST $secrets: {}
    - {GET $secrets: null, accept: "application/json;as=PartialObjectMetadata;$meta", differs: wording}
    - {GET $secrets/a: null, accept: "application/json;as=PartialObjectMetadataList;$meta", differs: wording}
  what a table's rows hold:
    - POST $secrets: {}
    - TABLE $secrets?includeObject=Object
    - TABLE $secrets/a?includeObject=None
    - TABLE $secrets/a?includeObject=Metadata
    - TABLE $secrets?includeObject=All
    - {GET $secrets: null, accept: "application/json;as=Table;v=v1beta1;g=meta.k8s.io"}
  an empty table: [TABLE $secrets, TABLE $things]
  column descriptions: [{TABLE $secrets: null, unmasked: true, differs: own-documents, in: [body.columnDefinitions]}]
  the cluster's annotation: [{POST $cm: {}, unmasked: true, differs: kcp-identity, in: [body.metadata.annotations]}]
  gzip for large answers only:
    - {POST $secrets: {}, headers: &gzip {accept-encoding: gzip}}
    - {POST $secrets: {name: b, stringData: {k: $(v*200000)}}, headers: *gzip}
    - {GET $secrets: null, headers: *gzip}
    - {GET $secrets: null, headers: {accept-encoding: "br, gzip"}}
    - {GET $secrets/b: null, headers: {accept-encoding: br}}
  bodies that are no JSON:
    - POST $cm: "{"
      differs: wording
      says: "the object provided is unrecognized"
    - POST $cm: ""
      differs: wording
      says: "the object provided is unrecognized"
    - POST $cm: "[]"
      differs: wording
      says: "the object provided is unrecognized"
    - POST $things: "{"
      differs: wording
      says: "the object provided is unrecognized"
    - POST $things: ""
      differs: wording
      says: "the object provided is unrecognized"
    - POST $cm: "{} {}"
      differs: wording
      says: "the object provided is unrecognized"
  a built-in needs no type: [POST $cm: '{"metadata": {"name": "a"}}', PUT $cm/a: '{"kind": "ConfigMap", "metadata": {"name": "a"}}']
  a custom object needs its type:
    - POST $things: '{"metadata": {"name": "a"}}'
      differs: wording
      says: "Object 'Kind' is missing"
    - POST $things: '{"kind": "Thing", "metadata": {"name": "a"}}'
    - POST $things: '{"apiVersion": "example.com/v1", "metadata": {"name": "a"}}'
      differs: wording
      says: "Object 'Kind' is missing"
  another kind:
    - POST $cm: {kind: Secret}
      differs: wording
      says: "cannot be handled as a ConfigMap"
    - POST $cm: {kind: Nothing}
      differs: wording
      says: "cannot be handled as a ConfigMap"
    - POST $things: {kind: Other}
  another version:
    - POST $cm: {apiVersion: v2}
      differs: wording
      says: "cannot be handled as a ConfigMap"
    - POST $cm: {apiVersion: example.com/v1}
      differs: wording
      says: "cannot be handled as a ConfigMap"
    - POST $things: {apiVersion: example.com/v2}
    - POST $things: {apiVersion: v1}
  wrong types:
    - POST $cm: {data: {k: 1}}
    - POST $cm: {data: []}
    - POST $cm: {immutable: "true"}
    - POST $cm: {metadata: {labels: {k: true}}}
    - POST $secrets: {data: {k: "not base64"}}
    - POST $leases: {spec: {leaseDurationSeconds: 1.5}}
    - POST $leases: {spec: {leaseDurationSeconds: 3000000000}}
    - POST $leases: {spec: {renewTime: yesterday}}
    - POST $things: {metadata: {labels: {k: 1}}}
  nulls: [POST $cm: {data: {k: null}, binaryData: null, metadata: {labels: null, creationTimestamp: null}}, POST $things: {spec: {k: null, l: [null]}}]
  large integers:
    - POST $things: '{$head, "spec": {"max": 9223372036854775807, "min": -9223372036854775808, "odd": 9007199254740993}}'
    - MERGE $things/a: '{"spec": {"more": 9007199254740995}}'
    - JSONPATCH $things/a: '[{"op": "copy", "from": "/spec/max", "path": "/spec/copy"}]'
    - APPLY $things/a: '{$head, "spec": {"applied": 9223372036854775806}}'
    - {GET $things/a: null, accept: application/yaml}
  fractions: [POST $things: '{$head, "spec": {"a": 1.0, "b": 1e3, "c": 0.1, "d": 1e-7, "e": 1.5e300, "f": -2.50}}']
  numbers beyond 64 bits:
    - POST $things: '{$head, "spec": {"a": 9223372036854775808, "b": 1e18, "c": 123456789012345678901234567890}}'
      differs: exact-numbers
      in: ["body.spec.a"]
  text of any script:
    - POST $things: {metadata: {annotations: {k: "żółć 日本語 🐇"}}, spec: {"ключ": "<a&b>\u2028\0\"\\", "": ""}}
    - APPLY $things/a: {spec: {"鍵": "値"}}
    - {GET $things/a: null, accept: application/yaml}
  escapes in JSON: [POST $things: '{$head, "spec": {"pair": "\ud83d\udc07", "slash": "\/"}}']
  half a surrogate pair:
    - POST $things: '{$head, "spec": {"half": "a\ud83db"}}'
      differs: ambiguous-bodies
      code: 400
  a body over the limit: [POST $cm: {data: {k: $(v*3200000)}}]
  an object over the limit: [{POST $things: {spec: {k: $(v*1700000)}}, differs: limits, code: 413}]
  deep nesting:
    - POST $things: '{$head, "spec": {"a": $([*50)$(]*50)}}'
    - {PUT $things/a: '{$head, "spec": {"a": $([*200)$(]*200)}}', differs: limits, code: 400}
