variables:
  pods: $core/pods
  claims: $core/persistentvolumeclaims
  small: {name: web, image: nginx, resources: {requests: {cpu: 300m, memory: 100Mi}, limits: {cpu: "1", memory: 200Mi}}}
cases:
  a quota counts the requests and limits of pods:
    - POST $quotas: {spec: {hard: {pods: "5", cpu: "1", requests.memory: 1Gi, limits.cpu: "4", count/pods: "5"}}}
    - GET $quotas/a:
      until: {status: {used: {pods: "0"}}}
      pick: status
    - POST $pods: {spec: {containers: [{name: web, image: nginx}]}}
    - POST $pods: {spec: {containers: [$small], initContainers: [{name: first, image: a, resources: {limits: {cpu: 500m, memory: 50Mi}}}]}}
    - POST $pods: {name: b, spec: {containers: [$small]}}
    - POST $pods: {name: c, spec: {containers: [$small]}}
    - GET $quotas/a:
      until: {status: {used: {pods: "2", count/pods: "2"}}}
      pick: status
    - MERGE $pods/a/status: {status: {phase: Succeeded}}
    - GET $quotas/a:
      until: {status: {used: {pods: "1"}}}
      pick: status
  a quota's scopes select pods:
    - POST $quotas: {spec: {hard: {pods: "1"}, scopes: [BestEffort]}}
    - POST $quotas: {name: b, spec: {hard: {count/pods: "0"}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}}}
    - GET $quotas/a:
      until: {status: {used: {pods: "0"}}}
      quiet: true
    - GET $quotas/b:
      until: {status: {used: {count/pods: "0"}}}
      quiet: true
    - POST $pods: {spec: {containers: [{name: web, image: nginx}]}}
    - POST $pods: {name: b, spec: {containers: [{name: web, image: nginx}]}}
    - POST $pods: {name: c, spec: {priorityClassName: low, containers: [$small]}}
    - POST $pods: {name: d, spec: {priorityClassName: high, containers: [$small]}}
  a quota counts storage and ports:
    - POST $quotas: {spec: {hard: {requests.storage: 3Gi, fast.storageclass.storage.k8s.io/persistentvolumeclaims: "1", services.nodeports: "0"}}}
    - GET $quotas/a:
      until: {status: {used: {requests.storage: "0"}}}
      quiet: true
    - POST $claims: {spec: {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}
    - POST $claims: {name: b, spec: {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}
    - MERGE $claims/a/status: {status: {phase: Bound}}
    - MERGE $claims/a: {spec: {resources: {requests: {storage: 4Gi}}}}
    - MERGE $claims/a: {spec: {resources: {requests: {storage: 3Gi}}}}
    - POST $core/services: {spec: {type: NodePort, clusterIP: 10.0.0.6, ports: [{port: 80, nodePort: 30006}]}}
    - GET $quotas/a:
      until: {status: {used: {requests.storage: 3Gi}}}
      pick: status
  a limit range gives defaults and bounds:
    - POST $core/limitranges: {spec: {limits: [{type: Container, min: {cpu: 100m}, max: {cpu: "1"}, default: {memory: 1Gi}}, {type: Pod, max: {cpu: 1500m}}, {type: PersistentVolumeClaim, max: {storage: 1Gi}}]}}
    - POST $pods?dryRun=All: {spec: {containers: [{name: web, image: nginx}]}}
      until: {spec: {containers: [{resources: {limits: {cpu: "1"}}}]}}
    - POST $pods: {spec: {containers: [{name: web, image: nginx, resources: {requests: {cpu: 50m}}}]}}
    - POST $pods: {spec: {containers: [{name: web, image: nginx, resources: {limits: {cpu: 1200m}}}]}}
    - POST $pods: {spec: {containers: [{name: web, image: nginx}, {name: log, image: nginx}]}}
    - POST $claims: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}
