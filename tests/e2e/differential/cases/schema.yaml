variables:
  w: /apis/schema.example.com/v1/namespaces/$ns/widgets
setup:
  - crd: {group: schema.example.com}
    DEFINE:
      type: object
      properties:
        text: {type: string, minLength: 2, maxLength: 4, pattern: "^[^x]*$"}
        choice: {type: string, enum: [a, b]}
        count: {type: integer, minimum: 1, maximum: 10, exclusiveMaximum: true, multipleOf: 2}
        half: {type: integer, minimum: 0.5}
        small: {type: integer, format: int32}
        ratio: {type: number, maximum: 1.5}
        flag: {type: boolean}
        list: {type: array, minItems: 1, maxItems: 2, items: $int}
        set: {type: array, items: $str, x-kubernetes-list-type: set}
        keyed: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k], items: {type: object, required: [k], properties: {k: $str, d: {type: integer, default: 1}}}}
        map: {type: object, minProperties: 1, maxProperties: 2, additionalProperties: {type: object, properties: {d: {type: string, default: x}}}}
        needs: {type: object, required: [a], properties: {a: $str}}
        either: {x-kubernetes-int-or-string: true}
        nulls: {type: object, properties: {maybe: {type: string, nullable: true, default: x}, never: $str, filled: {type: string, default: x}}}
        nested: {type: object, properties: {inner: {type: object, default: {}, properties: {d: {type: integer, default: 1}}}}}
        kept: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {pruned: {type: object}}}
        inner: {type: object, x-kubernetes-embedded-resource: true, properties: {spec: $any}}
        one: {type: object, properties: {a: $str, b: $str}, oneOf: [{required: [a]}, {required: [b]}]}
        logic: {type: integer, anyOf: [{minimum: 10}, {maximum: 0}], allOf: [{maximum: 20}], not: {enum: [15]}}
        formats:
          type: object
          properties:
            time: {type: string, format: date-time}
            date: {type: string, format: date}
            duration: {type: string, format: duration}
            uuid: {type: string, format: uuid}
            ip: {type: string, format: ipv4}
            cidr: {type: string, format: cidr}
            bytes: {type: string, format: byte}
            host: {type: string, format: hostname}
            email: {type: string, format: email}
            uri: {type: string, format: uri}
cases:
  strings: [POST $w: {spec: {text: x}}, POST $w: {spec: {text: abcde}}, POST $w: {spec: {text: 日本語字}}]
  enums: [POST $w: {spec: {choice: c}}, POST $w: {spec: {choice: a}}]
  integers: [POST $w: {spec: {count: 10}}, POST $w: {spec: {count: -1}}, POST $w: {spec: {count: 2.5}}, POST $w: {spec: {count: 2}}]
  an integer with a decimal point:
    - POST $w: '{"apiVersion": "schema.example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"count": 2.0}}'
  an integer against a fraction: [{POST $w: {spec: {half: 0}}, differs: exact-numbers, code: 422}]
  int32: [{POST $w: {spec: {small: 3000000000}}, differs: newer-kubernetes, code: 422}]
  numbers: [POST $w: {spec: {ratio: 1.75}}, POST $w: {spec: {ratio: 1}}]
  types: [POST $w: {spec: {text: 1, flag: "true", list: {}, needs: []}}, POST $w: {spec: 1}]
  lists: [POST $w: {spec: {list: []}}, POST $w: {spec: {list: [1, 2, 3]}}, POST $w: {spec: {list: [a, null]}}]
  duplicates: [POST $w: {spec: {set: [a, a], keyed: [{k: a}, {k: a}]}}]
  maps: [POST $w: {spec: {map: {}}}, POST $w: {spec: {map: {a: {}, b: {}, c: {}}}}, POST $w: {spec: {map: {a: {}, b: null}}}]
  required: [POST $w: {spec: {needs: {}}}, POST $w: {spec: {needs: {a: null}}}]
  int or string: [POST $w: {spec: {either: true}}, POST $w: {spec: {either: 5%}}, MERGE $w/a: {spec: {either: 5}}]
  nulls: [POST $w: {spec: {nulls: {maybe: null, never: null, filled: null}}}]
  defaults: [POST $w: {spec: {nested: {}, keyed: [{k: a}]}}, MERGE $w/a: {spec: {nested: {inner: null}}}]
  pruning stops and starts again: [POST $w: {spec: {kept: {any: {thing: 1}, pruned: {gone: 1}}}}]
  embedded resources:
    - POST $w: {spec: {inner: {}}}
    - POST $w: {spec: {inner: {apiVersion: a/b/c, kind: "a b", metadata: {name: a/b, labels: {"a b": c}}}}}
    - POST $w: {spec: {inner: {apiVersion: v1, kind: A, metadata: {name: a, extra: 1}, spec: {k: v}, extra: 1}}}
  oneOf: [POST $w: {spec: {one: {}}}, POST $w: {spec: {one: {a: a, b: b}}}, POST $w: {spec: {one: {b: b}}}]
  anyOf, allOf and not: [POST $w: {spec: {logic: 5}}, POST $w: {spec: {logic: 25}}, POST $w: {spec: {logic: 15}}]
  formats:
    - POST $w: {spec: {formats: {time: x, date: x, duration: x, uuid: x, ip: x, cidr: x, bytes: x, host: "-", email: x, uri: x}}}
    - POST $w: {spec: {formats: {time: "2001-01-01T00:00:00+01:00", date: "2001-01-01", duration: 1h, ip: 127.0.0.1, cidr: 127.0.0.0/8, bytes: eA==, host: a.example, email: a@example.com, uri: /a}}}
  a schema must be structural:
    - DEFINE: {properties: {a: {}}}
    - DEFINE: {type: array}
    - DEFINE: {type: object, anyOf: [{type: object, description: x, properties: {a: $str}}]}
    - DEFINE: {type: object, properties: {a: $str}, additionalProperties: $str}
  forbidden keywords: [DEFINE: {type: array, items: $str, uniqueItems: true}, DEFINE: {type: object, $ref: x}, DEFINE: {type: "null"}]
  metadata may not be narrowed:
    - {DEFINE: $any, version: {schema: {openAPIV3Schema: {properties: {metadata: {type: object, properties: {labels: {type: object}}}}}}}}
  a name can be narrowed:
    - {DEFINE: $any, version: {schema: {openAPIV3Schema: {properties: {metadata: {type: object, properties: {name: {type: string, maxLength: 2}}}}}}}}
    - POST $widgets: {name: long}
  list types:
    - DEFINE: {type: array, items: $str, x-kubernetes-list-type: map}
    - DEFINE: {type: array, items: {type: object, properties: {k: $str}}, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k]}
    - DEFINE: {type: string, x-kubernetes-list-type: odd, x-kubernetes-map-type: odd}
  bad defaults: [DEFINE: {type: string, default: 1}, DEFINE: {type: object, default: {extra: 1}}]
  a bad pattern: [DEFINE: {type: string, pattern: "("}]
  the escape for one byte: [{DEFINE: {type: string, pattern: '\C'}}]
  an unknown format: [DEFINE: {type: object, properties: {a: {type: string, format: odd}, b: {type: integer, format: odd}, c: {type: string, format: int32}, d: {type: integer, format: int64}}}]
  a new default shows on reads:
    - DEFINE: {type: object, properties: {old: $str}}
    - POST $widgets: {spec: {old: x}}
    - REDEFINE: {type: object, properties: {d: {type: string, default: x}}}
    - {GET $widgets/a: null, until: {spec: {d: x}}}
    - MERGE $widgets/a: {metadata: {labels: {k: v}}}
  ratcheting:
    - DEFINE: {type: object, properties: {a: $str, b: $str, l: {type: array, items: $str}}}
    - POST $widgets: {spec: {a: long, l: [long]}}
    - REDEFINE: {type: object, properties: {a: &short {type: string, maxLength: 1}, b: *short, l: {type: array, items: *short}}}
    - {"POST $widgets?dryRun=All": {name: b, spec: {a: long}}, until: 422}
    - MERGE $widgets/a: {spec: {b: x}}
    - MERGE $widgets/a: {spec: {a: longer}}
    - MERGE $widgets/a: {spec: {l: [long, x]}}
  status is validated alone:
    - DEFINE: $any
      version: {subresources: {status: {}}, schema: {openAPIV3Schema: {properties: {status: {properties: {i: $int}}}}}}
    - POST $widgets: {status: {i: x}}
    - MERGE $widgets/a/status: {status: {i: x}}
