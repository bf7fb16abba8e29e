- name: a mount waits for its object
  when:
    - provider Workspace/mounted: &mount {spec: {mount: {ref: {apiVersion: example.com/v1, kind: Offer, name: target}}}}
  then:
    - provider Workspace/mounted: {status: {phase: Unavailable, conditions: [{reason: MountObjectNotFound}]}}
- name: a mount takes the URL of an object that is ready
  given:
    - provider Workspace/mounted: *mount
  when:
    - provider Offer/target: {status: {phase: Ready, URL: "https://mounted.example"}}
  then:
    - provider Workspace/mounted: {spec: {URL: "https://mounted.example"}, status: {phase: Ready}}
- name: a URL without TLS is not taken
  given:
    - provider Workspace/mounted: *mount
  when:
    - provider Offer/target: {status: {phase: Ready, URL: "http://mounted.example"}}
  then:
    - provider Workspace/mounted: {spec: {URL: null}, status: {conditions: [{reason: MountObjectNotReady}]}}
- name: a mount that cannot be read is left alone
  given:
    - provider Workspace/mounted: *mount
  when:
    - provider Workspace/mounted: {status: {conditions: damaged}}
  fails: has an unexpected shape
