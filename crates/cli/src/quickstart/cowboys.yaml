# The names are those of kcp's quickstart, so that its tutorials can be followed.
apiVersion: apis.kcp.io/v1alpha1
kind: APIResourceSchema
metadata: {name: today.cowboys.wildwest.dev}
spec:
  group: wildwest.dev
  scope: Namespaced
  names: {plural: cowboys, singular: cowboy, kind: Cowboy, listKind: CowboyList}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        type: object
        description: A sample object to try API sharing with.
        properties:
          spec: {type: object, properties: {intent: {type: string}}}
          status: {type: object, properties: {result: {type: string}}}
---
apiVersion: apis.kcp.io/v1alpha2
kind: APIExport
metadata: {name: cowboys}
spec:
  resources:
    - {group: wildwest.dev, name: cowboys, schema: today.cowboys.wildwest.dev, storage: {crd: {}}}
---
apiVersion: apis.kcp.io/v1alpha2
kind: APIBinding
metadata: {name: cowboys}
spec: {reference: {export: {name: cowboys}}}
---
apiVersion: wildwest.dev/v1alpha1
kind: Cowboy
metadata: {name: sample}
spec: {intent: good}
