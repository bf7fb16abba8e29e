- name: a version stays listed while an object is stored in it
  given:
    - consumer Widget/default/first: {}
  when:
    - consumer Widget/default/first: {apiVersion: example.com/v0}
  then:
    - consumer APIBinding/widgets: {status: {boundResources: [{storageVersions: [v0, v1]}]}}
- name: a version goes with its last object
  given:
    - consumer Widget/default/first: {}
    - consumer Widget/default/first: {apiVersion: example.com/v0}
  when:
    - consumer Widget/default/first: deleted
  then:
    - consumer APIBinding/widgets: {status: {boundResources: [{storageVersions: [v1, {not: v0}]}]}}
- name: an object in the listed version changes nothing
  when:
    - consumer Widget/default/first: {}
