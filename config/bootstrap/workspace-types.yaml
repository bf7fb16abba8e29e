# The workspace types in root.
apiVersion: tenancy.kcp.io/v1alpha1
kind: WorkspaceType
metadata: {name: universal}
spec:
  initializer: true
  defaultAPIBindings:
    - {path: root, export: tenancy.kcp.io}
    - {path: root, export: topology.kcp.io}
  defaultChildWorkspaceType: {path: root, name: universal}
---
apiVersion: tenancy.kcp.io/v1alpha1
kind: WorkspaceType
metadata:
  name: root
  annotations: {bootstrap.kcp.io/create-only: "true"}
spec:
  extend: {with: [{path: root, name: universal}]}
  defaultChildWorkspaceType: {path: root, name: organization}
  limitAllowedParents: {none: true}
---
apiVersion: tenancy.kcp.io/v1alpha1
kind: WorkspaceType
metadata: {name: home}
spec:
  extend: {with: [{path: root, name: universal}]}
  defaultChildWorkspaceType: {path: root, name: universal}
  limitAllowedParents: {none: true}
---
apiVersion: tenancy.kcp.io/v1alpha1
kind: WorkspaceType
metadata: {name: organization}
spec:
  extend: {with: [{path: root, name: universal}]}
  defaultChildWorkspaceType: {path: root, name: universal}
  limitAllowedParents: {types: [{path: root, name: root}]}
  limitAllowedChildren: {types: [{path: root, name: universal}]}
---
apiVersion: tenancy.kcp.io/v1alpha1
kind: WorkspaceType
metadata: {name: team}
spec:
  extend: {with: [{path: root, name: universal}]}
  defaultChildWorkspaceType: {path: root, name: universal}
  limitAllowedParents: {types: [{path: root, name: organization}, {path: root, name: team}]}
