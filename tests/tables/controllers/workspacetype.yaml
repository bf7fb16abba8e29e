- name: a type lists where its initializer and terminator work
  when:
    - WorkspaceType/special: {}
  then:
    - WorkspaceType/special:
        status:
          conditions: [{type: Ready, status: "True"}]
          virtualWorkspaces:
            - {type: initializing, url: "https://virtual.example/services/initializingworkspaces/root:special"}
            - {type: terminating, url: "https://virtual.example/services/terminatingworkspaces/root:special"}
- name: a new shard is listed too
  when:
    - Shard/east: {spec: {baseURL: "https://east.example"}}
  then:
    - WorkspaceType/team: {status: {virtualWorkspaces: [{url: "https://east.example/*"}, {url: "https://virtual.example/*"}]}}
- name: a type that cannot be read is left alone
  when:
    - WorkspaceType/universal: {status: {conditions: damaged}}
  fails: has an unexpected shape
