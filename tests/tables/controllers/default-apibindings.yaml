- name: a maintained binding is added to a workspace that exists
  given:
    - WorkspaceType/shop: {}
    - Workspace/new: &workspace {spec: {type: {path: root, name: shop}}}
  when:
    - WorkspaceType/shop: &maintained
        spec: {defaultAPIBindingLifecycle: Maintain, defaultAPIBindings: [{path: "root:provider", export: widgets}]}
  then:
    - new APIBinding/widgets-*: {spec: {reference: {export: {name: widgets}}}}
- name: a binding that is not maintained is not added
  given:
    - WorkspaceType/shop: {}
    - Workspace/new: *workspace
  when:
    - WorkspaceType/shop: {spec: {defaultAPIBindings: [{path: "root:provider", export: widgets}]}}
- name: a maintained binding accepts a new claim with its default selector
  given:
    - WorkspaceType/shop: *maintained
    - Workspace/new: *workspace
  when:
    - provider APIExport/widgets:
        spec: {permissionClaims: [{resource: secrets, verbs: [get], defaultSelector: {matchLabels: {app: widgets}}}]}
  then:
    - new APIBinding/widgets-*:
        spec: {permissionClaims: [{resource: secrets, state: Accepted, selector: {matchLabels: {app: widgets}}}]}
- name: a binding that a base maintains is added to the workspaces of its heirs
  given:
    - WorkspaceType/base: {}
    - WorkspaceType/middle: {spec: {extend: {with: [{path: root, name: base}]}}}
    - WorkspaceType/shop: {spec: {extend: {with: [{path: root, name: middle}]}}}
    - Workspace/new: *workspace
  when:
    - WorkspaceType/base: *maintained
  then:
    - new APIBinding/widgets-*: {spec: {reference: {export: {name: widgets}}}}
- name: types that extend each other wake nothing without end
  given:
    - WorkspaceType/base: {spec: {extend: {with: [{path: root, name: shop}]}}}
  when:
    - WorkspaceType/shop: {spec: {extend: {with: [{path: root, name: base}]}}}
