variables:
  ns: $id
  group: $id.example.com
  user: user-$id
  namespaces: /api/v1/namespaces
  core: $namespaces/$ns
  cm: $core/configmaps
  secrets: $core/secrets
  accounts: $core/serviceaccounts
  quotas: $core/resourcequotas
  events: $core/events
  newEvents: /apis/events.k8s.io/v1/namespaces/$ns/events
  leases: /apis/coordination.k8s.io/v1/namespaces/$ns/leases
  csrs: /apis/certificates.k8s.io/v1/certificatesigningrequests
  rbac: /apis/rbac.authorization.k8s.io/v1
  roles: $rbac/namespaces/$ns/roles
  bindings: $rbac/namespaces/$ns/rolebindings
  authn: /apis/authentication.k8s.io/v1
  authz: /apis/authorization.k8s.io/v1
  admission: /apis/admissionregistration.k8s.io/v1
  crds: /apis/apiextensions.k8s.io/v1/customresourcedefinitions
  crd: $crds/widgets.$group
  widgets: /apis/$group/v1/namespaces/$ns/widgets
  any: {type: object, x-kubernetes-preserve-unknown-fields: true}
  str: {type: string}
  int: {type: integer}
  # Takes any spec and status, and has the status and scale subresources. See cases/shared.yaml.
  things: /apis/example.com/v1/namespaces/$ns/things
