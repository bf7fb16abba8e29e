variables:
  w: /apis/cel.example.com/v1/namespaces/$ns/widgets
  short: {type: string, maxLength: 64}
setup:
  - crd: {group: cel.example.com}
    DEFINE:
      type: object
      properties:
        range: {type: object, properties: {min: $int, max: $int}, x-kubernetes-validations: [{rule: self.min <= self.max}]}
        worded:
          type: object
          properties: {a: {type: string, maxLength: 9}}
          x-kubernetes-validations:
            - {rule: self.a != 'm', message: mine}
            - {rule: self.a != 'e', messageExpression: "'got ' + self.a"}
            - {rule: self.a != 'f', fieldPath: .a, reason: FieldValueForbidden}
            - {rule: self.a != 'r', reason: FieldValueRequired}
            - {rule: self.a != 'b', messageExpression: "''", message: fallback}
        fixed: {type: string, maxLength: 9, x-kubernetes-validations: [{rule: self == oldSelf}]}
        starts: {type: integer, x-kubernetes-validations: [{rule: "self == oldSelf.orValue(-1) + 1", optionalOldSelf: true}]}
        keyed:
          type: array
          maxItems: 9
          x-kubernetes-list-type: map
          x-kubernetes-list-map-keys: [k]
          items: {type: object, required: [k], properties: {k: $short, v: $int}, x-kubernetes-validations: [{rule: self.v >= oldSelf.v}]}
        escaped: {type: object, properties: {a-b: $int, namespace: $int}, x-kubernetes-validations: [{rule: self.a__dash__b == self.__namespace__}]}
        either: {x-kubernetes-int-or-string: true, x-kubernetes-validations: [{rule: "type(self) == int ? self > 0 : self == 'all'"}]}
        wait: {type: string, format: duration, x-kubernetes-validations: [{rule: "self < duration('1h')"}]}
        url: {type: string, maxLength: 64, x-kubernetes-validations: [{rule: "isURL(self) && url(self).getScheme() == 'https'"}]}
        size: {type: string, maxLength: 64, x-kubernetes-validations: [{rule: "quantity(self).isLessThan(quantity('1Gi'))"}]}
        address: {type: string, maxLength: 64, x-kubernetes-validations: [{rule: "cidr('127.0.0.0/8').containsIP(self)"}]}
        words: {type: string, maxLength: 64, x-kubernetes-validations: [{rule: "self.lowerAscii().split(',').all(w, w.matches('^[a-z]+$'))"}]}
        sorted: {type: array, maxItems: 9, items: $int, x-kubernetes-validations: [{rule: self.isSorted() && self.sum() < 10}]}
        label: {type: string, maxLength: 64, x-kubernetes-validations: [{rule: "!format.dns1123Label().validate(self).hasValue()"}]}
        divisor: {type: integer, x-kubernetes-validations: [{rule: 9223372036854775807 / self + 1 > 0}]}
        costly: {type: array, maxItems: 900, items: $int, x-kubernetes-validations: [{rule: "self.all(a, self.all(b, a == b))"}]}
cases:
  a rule: [POST $w: {spec: {range: {min: 2, max: 1}}}, POST $w: {spec: {range: {min: 1, max: 2}}}]
  a missing field: [POST $w: {spec: {range: {min: 2}}}]
  rules wait for types: [POST $w: {spec: {range: {min: a, max: 1}}}]
  messages: [POST $w: {spec: {worded: {a: m}}}, POST $w: {spec: {worded: {a: e}}}, POST $w: {spec: {worded: {a: b}}}]
  reasons and paths: [POST $w: {spec: {worded: {a: f}}}, POST $w: {spec: {worded: {a: r}}}]
  a transition: [POST $w: {spec: {fixed: a}}, MERGE $w/a: {spec: {fixed: b}}, MERGE $w/a: {spec: {fixed: null}}, MERGE $w/a: {spec: {fixed: b}}]
  an optional old value: [POST $w: {spec: {starts: 1}}, POST $w: {spec: {starts: 0}}, MERGE $w/a: {spec: {starts: 1}}]
  old items go by key:
    - POST $w: {spec: {keyed: [{k: a, v: 1}, {k: b, v: 5}]}}
    - MERGE $w/a: {spec: {keyed: [{k: b, v: 4}, {k: a, v: 2}, {k: c, v: 0}]}}
  escaped names: [POST $w: {spec: {escaped: {a-b: 1, namespace: 2}}}]
  int or string: [POST $w: {spec: {either: 0}}, POST $w: {spec: {either: all}}]
  libraries refuse: [POST $w: {spec: {wait: 2h, url: "http://a", size: 2Gi, address: "::1", words: "a,1", sorted: [2, 1], label: A}}]
  libraries accept: [POST $w: {spec: {wait: 2m, url: "https://a", size: 1G, address: 127.0.0.1, words: "A,b", sorted: [1, 2], label: a}}]
  errors at run time: [POST $w: {spec: {divisor: 0}}, POST $w: {spec: {divisor: 1}}, POST $w: {spec: {size: x}}]
  an address that is none:
    - POST $w: {spec: {address: x}}
      differs: wording
  the cost of one rule: [POST $w: '{"apiVersion": "cel.example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"costly": [$(1,*899)1]}}']
  a rule at the root:
    - {DEFINE: $any, version: {schema: {openAPIV3Schema: {x-kubernetes-validations: [{rule: "self.metadata.name.startsWith('w')"}]}}}}
    - POST $widgets: {}
  rules ratchet:
    - DEFINE: {type: object, properties: {a: $int, b: $int}}
    - POST $widgets: {spec: {a: 0}}
    - REDEFINE: {type: object, properties: {a: {type: integer, x-kubernetes-validations: [{rule: self > 0}]}, b: $int}}
    - {"POST $widgets?dryRun=All": {name: b, spec: {a: 0}}, until: 422}
    - MERGE $widgets/a: {spec: {b: 1}}
    - MERGE $widgets/a: {spec: {a: -1}}
  a rule must compile:
    - DEFINE: {type: integer, x-kubernetes-validations: [{rule: self + 1}]}
    - DEFINE: {type: integer, x-kubernetes-validations: [{rule: self == 'a'}]}
    - DEFINE: {type: object, properties: {a: $int}, x-kubernetes-validations: [{rule: self.b > 0}]}
    - DEFINE: {type: integer, x-kubernetes-validations: [{rule: "true", messageExpression: self}]}
  a constant must convert:
    - {DEFINE: {type: integer, x-kubernetes-validations: [{rule: "self < int('ten')"}]}, code: 422}
    - {DEFINE: {type: integer, x-kubernetes-validations: [{rule: "true", messageExpression: "string(uint(-1))"}]}, code: 422}
    - POST $admission/validatingadmissionpolicies:
        spec:
          matchConstraints: {resourceRules: [{apiGroups: [$group], apiVersions: [v1], resources: [widgets], operations: [CREATE]}]}
          validations: [{expression: "true || int('ten') > 0"}]
      code: 422
  a search from past the end:
    - DEFINE: {type: object, x-kubernetes-validations: [{rule: "'a'.indexOf('/', 2) == -1"}]}
    - {POST $widgets: {spec: {}}, code: 201}
  a time keeps its offset:
    - DEFINE: {type: string, format: date-time, x-kubernetes-validations: [{rule: "false", messageExpression: "string(self + duration('1h'))"}]}
    - POST $widgets: {spec: "2024-03-01T01:30:00+02:00"}
  the sum of no durations:
    - DEFINE: {type: object, x-kubernetes-validations: [{rule: "[duration('1s')].filter(d, false).sum() < duration('1h')"}]}
    - {POST $widgets: {spec: {}}, differs: cel-values, code: 422}
  a large quantity is an integer:
    - DEFINE: {type: object, x-kubernetes-validations: [{rule: "quantity('1Pi').isInteger()"}]}
    - {POST $widgets: {spec: {}}, differs: cel-values, code: 201}
  a list with an optional item can be formatted:
    - DEFINE: {type: object, x-kubernetes-validations: [{rule: "'%s'.format([[1, ?optional.of(2)]]) == '[1, 2]'"}]}
      differs: cel-values
      code: 201
  a rule must parse:
    - DEFINE: {type: integer, x-kubernetes-validations: [{rule: self >}]}
      differs: cel-checks
      says: "<input>:1:7: Syntax error"
  a rule's other fields: [DEFINE: {type: integer, x-kubernetes-validations: [{rule: ""}, {rule: "true", message: "a\nb", reason: Odd, fieldPath: .x}]}]
  no old value in a plain list: [DEFINE: {type: array, maxItems: 9, items: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}}]
  a default must pass the rules: [DEFINE: {type: integer, default: 0, x-kubernetes-validations: [{rule: self > 0}]}]
  an estimate far over the budget: [DEFINE: {type: array, items: $str, x-kubernetes-validations: [{rule: "self.all(a, self.all(b, a == b))"}]}]
  an estimate with unknown sizes: [DEFINE: {type: array, maxItems: 9, items: $int, x-kubernetes-validations: [{rule: "self.map(i, string(i)).all(s, s.contains(s))"}]}]
  a mistake in a format string:
    - DEFINE: {type: integer, x-kubernetes-validations: [{rule: "'%d %d'.format([self]) != ''"}]}
      differs: cel-checks
      code: 201
  newer list functions:
    - DEFINE: {type: array, maxItems: 9, items: $int, x-kubernetes-validations: [{rule: self.sort() == self.distinct()}]}
      differs: newer-kubernetes
      code: 201
