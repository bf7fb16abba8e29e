- name: a request names its real author
  request:
    tenant CertificateSigningRequest/mine: {spec: {request: "", signerName: example.com/signer, username: bob, groups: [admins]}}
  admitted: {spec: {username: ann, groups: ["system:authenticated", {not: admins}]}}
- name: a request for a client certificate that cannot be read is refused
  request:
    tenant CertificateSigningRequest/mine: {spec: {request: "", signerName: kubernetes.io/kube-apiserver-client}}
  refused: group is not allowed
