# The outcomes are those of kube-apiserver 1.34.3. `update` is a merge patch on the created object.

- resource: "gadgets.kinds.example"
  create: {"spec": {"bogus": 1}, "status": {"replicas": 1}, "metadata": {"other": 1, "labels": {}, "finalizers": ["foo", "a.b"]}}
  stored: {"metadata": {"finalizers": ["foo", "a.b"], "generation": 1}, "spec": {"replicas": 1}}
  warnings:
    - 'metadata.finalizers: "a.b": prefer a domain-qualified finalizer name including a path (/) to avoid accidental conflicts with other finalizer writers'
    - 'metadata.finalizers: "foo": prefer a domain-qualified finalizer name to avoid accidental conflicts with other finalizer writers'
    - 'unknown field "metadata.other"'
    - 'unknown field "spec.bogus"'

- resource: "gadgets.kinds.example"
  create: {"metadata": {"labels": {"a": 1}}}
  unreadable: "json: cannot unmarshal number into Go struct field ObjectMeta.labels of type string"

- resource: "gadgets.kinds.example"
  create: {"spec": {"replicas": -1}}
  errors:
    - '.spec.replicas: Invalid value: -1: should be a non-negative integer'

- resource: "gadgets.kinds.example"
  create: {"spec": {"replicas": "a"}}
  errors:
    - '.spec.replicas: Invalid value: 0: .spec.replicas accessor error: a is of the type string, expected int64'
    - 'spec.replicas: Invalid value: "string": spec.replicas in body must be of type integer: "string"'

- resource: "gadgets.kinds.example"
  create: {"spec": {"template": {"apiVersion": "v1", "kind": "A", "metadata": {"other": 1}, "rest": 1}}}
  stored: {"metadata": {"generation": 1}, "spec": {"replicas": 1, "template": {"apiVersion": "v1", "kind": "A", "metadata": {}, "rest": 1}}}
  warnings:
    - 'unknown field "spec.template.metadata.other"'

- resource: "gadgets.kinds.example"
  create: {"spec": {"template": {"metadata": {"name": "a/b", "labels": {"a": "b c"}}}}}
  errors:
    - 'spec.template.apiVersion: Required value'
    - 'spec.template.kind: Required value'
    - 'spec.template.metadata.labels: Invalid value: "b c": a valid label must be an empty string or consist of alphanumeric characters, ''-'', ''_'' or ''.'', and must start and end with an alphanumeric character (e.g. ''MyValue'',  or ''my_value'',  or ''12345'', regex used for validation is ''(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?'')'
    - 'spec.template.metadata.name: Invalid value: "a/b": may not contain ''/'''

- resource: "gadgets.kinds.example"
  create: {"spec": {"template": {"apiVersion": 1, "kind": "A"}}}
  unreadable: "spec.template.apiVersion: Invalid value: 1: must be a string"

- resource: "gadgets.kinds.example"
  create: {"spec": {}}
  update: {"spec": {"replicas": 2}, "status": {"replicas": 2}}
  stored: {"metadata": {"generation": 2}, "spec": {"replicas": 2}}

- resource: "gadgets.kinds.example"
  create: {"spec": {}}
  update: {"metadata": {"labels": {"a": "b"}}}
  stored: {"metadata": {"generation": 1, "labels": {"a": "b"}}, "spec": {"replicas": 1}}

- resource: "gadgets.kinds.example"
  create: {"spec": {}}
  update: {"spec": {"replicas": 2}, "status": {"replicas": 2}, "metadata": {"labels": {"a": "b"}}}
  subresource: "status"
  stored: {"metadata": {"generation": 1}, "spec": {"replicas": 1}, "status": {"replicas": 2}}

- resource: "gadgets.kinds.example"
  create: {"spec": {}}
  update: {"status": {"replicas": 3000000000}}
  subresource: "status"
  errors:
    - '.status.replicas: Invalid value: 3000000000: should be less than or equal to 2147483647'
