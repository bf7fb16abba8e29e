- name: an account's Secret is filled
  when:
    - tenant Secret/default/token: &secret
        metadata: {annotations: {kubernetes.io/service-account.name: default}}
        type: kubernetes.io/service-account-token
  then:
    - tenant Secret/default/token:
        metadata: {annotations: {kubernetes.io/service-account.uid: uid of tenant ServiceAccount/default/default}}
        data: {token: "ZXlK*", namespace: ZGVmYXVsdA==}
- name: the Secret goes with its account
  given:
    - tenant Secret/default/token: *secret
  when:
    - tenant ServiceAccount/default/default: deleted
  then:
    - tenant Secret/default/token: absent
- name: a Secret of another type is left alone
  when:
    - tenant Secret/default/plain: {metadata: {annotations: {kubernetes.io/service-account.name: nobody}}}
- name: a Secret that cannot be read gets no new token
  given:
    - tenant Secret/default/token: *secret
  when:
    - tenant Secret/default/token: {data: damaged}
  fails: has an unexpected shape
