variables:
  aggregated: application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList
cases:
  core resources:
    - {GET /api/v1: null, pick: resources name=configmaps}
    - {GET /api/v1: null, pick: resources name=secrets}
    - {GET /api/v1: null, pick: resources name=events}
    - {GET /api/v1: null, pick: resources name=namespaces}
    - {GET /api/v1: null, pick: resources name=namespaces/finalize}
    - {GET /api/v1: null, pick: resources name=namespaces/status}
    - {GET /api/v1: null, pick: resources name=resourcequotas}
    - {GET /api/v1: null, pick: resources name=resourcequotas/status}
    - {GET /api/v1: null, pick: resources name=serviceaccounts}
    - {GET /api/v1: null, pick: resources name=serviceaccounts/token}
    - {GET /api/: null, pick: versions}
  whole groups:
    - GET $rbac
    - GET $authn
    - GET $authz
    - GET /apis/events.k8s.io/v1
    - GET /apis/coordination.k8s.io/v1
    - GET /apis/certificates.k8s.io/v1
    - GET /apis/apiextensions.k8s.io/v1/:
      differs: own-documents
      in: ["body.resources[0].storageVersionHash"]
    - GET /apis/rbac.authorization.k8s.io
  admission resources:
    - {GET $admission: null, pick: resources name=mutatingwebhookconfigurations}
    - {GET $admission: null, pick: resources name=validatingadmissionpolicies}
    - {GET $admission: null, pick: resources name=validatingadmissionpolicies/status}
  aggregated:
    - {GET /apis: null, accept: $aggregated, pick: items metadata.name=certificates.k8s.io}
    - {GET /apis: null, accept: $aggregated, pick: items metadata.name=authorization.k8s.io}
    - {GET /api: null, accept: $aggregated, pick: items 0 versions version=v1 resources resource=serviceaccounts}
  the OpenAPI index: [{GET /openapi/v3: null, pick: paths api/v1, differs: own-documents, in: [body.serverRelativeURL, content-type]}]
  health without credentials: [{GET /readyz: null, as: nobody, differs: public-health, code: 200}]
  health: [GET /livez, GET /readyz, GET /healthz]
