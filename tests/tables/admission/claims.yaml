- name: a claimed object gets its label
  given:
    - provider APIExport/widgets: {spec: {permissionClaims: [{resource: secrets, verbs: ["*"]}]}}
    - consumer APIBinding/widgets:
        spec: {permissionClaims: [{resource: secrets, verbs: ["*"], selector: {matchAll: true}, state: Accepted}]}
  request:
    consumer Secret/default/login: {}
  admitted: {metadata: {labels: {"claimed.internal.apis.kcp.io/*": "*"}}}
- name: a forged label is dropped
  request:
    consumer Secret/default/login: {metadata: {labels: {claimed.internal.apis.kcp.io/forged: "true", own: kept}}}
  admitted: {metadata: {labels: {"claimed.internal.apis.kcp.io/*": null, own: kept}}}
