- name: an object outside the accepted selector gets no label
  given:
    - provider APIExport/widgets: &claim {spec: {permissionClaims: [{resource: secrets, verbs: ["*"]}]}}
    - consumer Secret/default/login: {}
  when:
    - consumer APIBinding/widgets:
        spec: {permissionClaims: [{resource: secrets, verbs: ["*"], selector: {matchLabels: {a: b}}, state: Accepted}]}
- name: an accepted claim labels the objects that exist
  given:
    - provider APIExport/widgets: *claim
    - consumer Secret/default/login: {}
  when:
    - consumer APIBinding/widgets: &accepted
        spec: {permissionClaims: [{resource: secrets, verbs: ["*"], selector: {matchAll: true}, state: Accepted}]}
  then:
    - consumer Secret/default/login: {metadata: {labels: {"claimed.internal.apis.kcp.io/*": "*"}}}
- name: the label goes when the export withdraws its claim
  given:
    - provider APIExport/widgets: *claim
    - consumer APIBinding/widgets: *accepted
    - consumer Secret/default/login: {}
  when:
    - provider APIExport/widgets: {spec: {permissionClaims: null}}
  then:
    - consumer Secret/default/login: {metadata: {labels: {"claimed.internal.apis.kcp.io/*": null}}}
