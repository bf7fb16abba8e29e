apiVersion: apis.kcp.io/v1alpha2
kind: APIExport
metadata:
  name: widgets
spec:
  resources:
    - {group: example.com, name: widgets, schema: v1.widgets.example.com, storage: {crd: {}}}
