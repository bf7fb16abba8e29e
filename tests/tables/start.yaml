# What every case starts with: a provider of Widgets, a consumer that binds them, and a tenant that binds nothing.
- Workspace/provider: &workspace {metadata: {finalizers: [core.kcp.io/logicalcluster]}, spec: {type: {path: root, name: universal}}}
- Workspace/consumer: *workspace
- Workspace/tenant: *workspace
- provider APIResourceSchema/v1.widgets.example.com:
    spec:
      group: example.com
      scope: Namespaced
      names: {plural: widgets, singular: widget, kind: Widget, listKind: WidgetList}
      versions: [{name: v1, served: true, storage: true, schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}]
- provider APIExport/widgets:
    spec: {resources: [{group: example.com, name: widgets, schema: v1.widgets.example.com, storage: {crd: {}}}]}
- consumer APIBinding/widgets:
    metadata: {finalizers: [apis.kcp.io/apibinding-finalizer]}
    spec: {reference: {export: {path: "root:provider", name: widgets}}}
- provider CustomResourceDefinition/offers.example.com:
    spec:
      group: example.com
      scope: Cluster
      names: {plural: offers, singular: offer, kind: Offer, listKind: OfferList}
      versions:
        - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
# In the tenant and the consumer, ann may do anything. Elsewhere she has what every user has.
- tenant ClusterRoleBinding/ann: &admin
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
    subjects: [{kind: User, name: ann}]
- consumer ClusterRoleBinding/ann: *admin
