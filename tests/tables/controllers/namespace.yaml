- name: a new namespace gets its account and the server's authority
  when:
    - tenant Namespace/app: {}
  then:
    - tenant ServiceAccount/app/default: {}
    - tenant ConfigMap/app/kube-root-ca.crt: {data: {ca.crt: the authority}}
- name: a changed authority is put back
  when:
    - tenant ConfigMap/default/kube-root-ca.crt: {data: {ca.crt: another}}
  then:
    - tenant ConfigMap/default/kube-root-ca.crt: {data: {ca.crt: the authority}}
- name: a deleted namespace goes with its content
  given:
    - tenant Namespace/app: {}
    - tenant Secret/app/login: {}
  when:
    - tenant Namespace/app: deleted
  then:
    - tenant Secret/app/login: absent
    - tenant Namespace/app: absent
- name: a finalizer in its content holds a deleted namespace
  given:
    - tenant Namespace/app: {}
    - tenant Secret/app/login: {metadata: {finalizers: [example.com/hold]}}
  when:
    - tenant Namespace/app: deleted
  then:
    - tenant Namespace/app: {status: {conditions: [{type: NamespaceFinalizersRemaining, status: "True"}]}}
- name: the content of a namespace that was removed by force goes too
  given:
    - tenant Namespace/app: {}
    - tenant Secret/app/login: {}
  when:
    - tenant Namespace/app: erased
  then:
    - tenant Secret/app/login: absent
- name: an object's finalizers are honoured while its binding cannot be read
  given:
    - consumer Namespace/app: {}
    - consumer Widget/app/first: {metadata: {finalizers: [example.com/hold]}}
    - consumer APIBinding/widgets: {status: {boundResources: damaged}}
  when:
    - consumer Namespace/app: deleted
    - consumer ConfigMap/app/kube-root-ca.crt: erased
    - consumer ServiceAccount/app/default: erased
  fails: has an unexpected shape
