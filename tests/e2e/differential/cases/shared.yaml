setup:
  - DEFINE: $any
    crd: {group: example.com, names: {plural: things, kind: Thing}}
    version:
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas, labelSelectorPath: .status.selector}
