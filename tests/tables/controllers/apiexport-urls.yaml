- name: an export lists every shard
  when:
    - Shard/east: {spec: {baseURL: "https://east.example"}}
  then:
    - provider APIExport/widgets:
        status: {virtualWorkspaces: [{url: "https://east.example/*/widgets"}, {url: "https://virtual.example/*/widgets"}]}
- name: an export that cannot be read is left alone
  when:
    - provider APIExport/widgets: {status: {virtualWorkspaces: damaged}}
  fails: has an unexpected shape
