- name: a selector that is wider than the export's is kept, with a warning
  given:
    - provider APIExport/widgets: &claim
        spec: {permissionClaims: [{resource: secrets, verbs: [get], defaultSelector: {matchLabels: {app: widgets}}}]}
  request:
    consumer APIBinding/widgets: &all
      spec: {permissionClaims: [{resource: secrets, verbs: [get], state: Accepted, selector: {matchAll: true}}]}
  admitted: *all
  warns: reach more secrets
- name: a narrower one gets none
  given:
    - provider APIExport/widgets: *claim
  request:
    consumer APIBinding/widgets:
      spec: {permissionClaims: [{resource: secrets, verbs: [get], state: Accepted, selector: {matchLabels: {app: widgets, a: b}}}]}
  admitted: {}
