- name: a kind that is never stored is refused by name
  given:
    - APIBinding/migration: {spec: {reference: {export: {path: root, name: migration.kcp.io}}}}
  request:
    LogicalClusterDump/default/all: {}
  refused: does not support the kind LogicalClusterDump
