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
