- name: an issuer without TLS is refused
  gates: true
  request:
    tenant WorkspaceAuthenticationConfiguration/shop:
      spec: {jwt: [{issuer: {url: "http://login.example", audiences: [warren]}, claimMappings: &names {username: {claim: sub, prefix: "shop:"}}}]}
  refused: spec.jwt[0].issuer.url
- name: an issuer with another fault is stored, with a warning
  gates: true
  request:
    tenant WorkspaceAuthenticationConfiguration/shop:
      spec: {jwt: [{issuer: {url: "https://login.example"}, claimMappings: *names}]}
  admitted: {}
  warns: this issuer will accept no token
