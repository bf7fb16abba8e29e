# The webhook turns v1's `size` into v2's `length`. It merges `fault` into its result, and `answer` into its response.
variables:
  one: /apis/convert.example.com/v1/namespaces/$ns/widgets
  two: /apis/convert.example.com/v2/namespaces/$ns/widgets
  own: /apis/$group/v2/namespaces/$ns/widgets
  # Kubernetes cannot track the owners of a kind whose versions have different defaults.
  old: /apis/owned.example.com/v1/namespaces/$ns/widgets
  new: /apis/owned.example.com/v2/namespaces/$ns/widgets
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, properties: {status: $any, spec: {type: object, properties: {size: $int, fault: $str, answer: $str, first: {type: string, default: one}}}}}}
    - name: v2
      served: true
      storage: false
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, properties: {status: $any, spec: {type: object, properties: {length: $int, fault: $str, answer: $str, second: {type: string, default: two}}}}}}
setup:
  - DEFINE: {}
    crd:
      group: convert.example.com
      versions: $versions
      conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: $hook/convert, caBundle: $ca}}}
    quiet: true
  - DEFINE: {}
    crd:
      group: owned.example.com
      versions:
        - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: $int, answer: $str}}}}}}
        - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {length: $int, answer: $str}}}}}}
      conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: $hook/convert, caBundle: $ca}}}
    quiet: true
cases:
  a read: [POST $one: {spec: {size: 1}}, GET $two/a, GET $one/a]
  a write: [POST $two: {spec: {length: 1}}, GET $one/a, DELETE $two/a]
  a dry run: [POST $two?dryRun=All: {spec: {length: 1}}]
  an update: [POST $two: {spec: {length: 1}}, EDIT $two/a: {spec: {length: 2}}, MERGE $two/a/status: {status: {a: b}}, GET $one/a]
  a list: [GET $two, POST $one: {spec: {size: 1}}, POST $one: {name: b, spec: {size: 2}}, {GET $two: null, until: {items: [{spec: {length: 2}}]}}]
  a watch: [POST $one: {spec: {size: 1}}, WATCH $two?resourceVersion=0: 1, MERGE $one/a: {spec: {size: 2}}, DELETE $one/a, EVENTS: 2]
  an apply: [APPLY $two/a: {spec: {length: 1}}, APPLY $two/a: {spec: {length: 2}}]
  a conflict follows a field through the conversion:
    - APPLY $old/a?fieldManager=old: {spec: {size: 1}}
    - {APPLY $new/a?fieldManager=new: {spec: {length: 2}}, code: 409}
    - APPLY $new/a?fieldManager=new&force=true: {spec: {length: 2}}
    - {APPLY $old/a?fieldManager=old: {spec: {size: 3}}, code: 409}
  a field stays while a manager of another version owns it:
    - APPLY $old/a?fieldManager=old: {spec: {size: 1}}
    - APPLY $new/a?fieldManager=new: {spec: {length: 1}}
    - APPLY $old/a?fieldManager=old: {spec: {answer: '{}'}}
    - GET $old/a
    - APPLY $new/a?fieldManager=new: {spec: {answer: '{}'}}
    - GET $old/a
  a manager that changes its version drops what it applied in the other:
    - APPLY $old/a: {spec: {size: 1, answer: '{}'}}
    - APPLY $new/a: {spec: {answer: '{}'}}
    - APPLY $new/a: {spec: {length: 2, answer: '{}'}}
    - APPLY $old/a: {spec: {size: 2}}
  an update takes a field from its owner in another version:
    - APPLY $old/a: {spec: {size: 1, answer: '{}'}}
    - MERGE $new/a: {spec: {length: 2}}
    - {APPLY $old/a: {spec: {size: 1, answer: '{}'}}, code: 409}
  only labels and annotations may change:
    - POST $one: {spec: {fault: '{"metadata": {"labels": {"a": "b"}, "annotations": {"c": "d"}, "finalizers": ["a.b/c"], "generation": 9}, "spec": {"odd": 1}}'}}
    - GET $two/a
  without a webhook, the stored version defaults and the served one prunes:
    - {DEFINE: {}, crd: {versions: $versions}, quiet: true}
    - POST $widgets: {spec: {size: 1}}
    - GET $own/a
    - POST $own: {name: b, spec: {length: 1}}
    - GET $widgets/b
  reviews in v1beta1:
    - DEFINE: {}
      crd: {versions: $versions, conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1beta1], clientConfig: {url: $hook/convert, caBundle: $ca}}}}
      quiet: true
    - POST $own: {spec: {length: 1, answer: '{"uid": "other"}'}}
  a dead webhook fails only the other version:
    - DEFINE: {}
      crd: {versions: $versions, conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: $dead/a, caBundle: $ca}}}}
      quiet: true
    - POST $own: {spec: {length: 1}}
    - POST $widgets: {spec: {size: 1}}
    - {GET $own/a: null, code: 500}
    - GET $widgets/a
  a failure: [POST $two: {spec: {answer: '{"result": {"status": "Failure", "message": "cannot"}}'}}, POST $two: {spec: {answer: '{"result": {"status": "Odd"}}'}}]
  another uid: [POST $two: {spec: {answer: '{"uid": "other"}'}}]
  too few objects: [POST $two: {spec: {answer: '{"convertedObjects": []}'}}]
  another version or kind: [POST $two: {spec: {fault: '{"apiVersion": "convert.example.com/v3"}'}}, POST $two: {spec: {fault: '{"kind": "Other"}'}}]
  another identity:
    - POST $two: {spec: {fault: '{"metadata": {"name": "b"}}'}}
    - POST $two: {spec: {fault: '{"metadata": {"namespace": "b"}}'}}
    - POST $two: {spec: {fault: '{"metadata": {"uid": "b"}}'}}
  an invalid label: [POST $two: {spec: {fault: '{"metadata": {"labels": {"a": "b c"}}}'}}]
