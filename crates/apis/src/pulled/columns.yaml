# Heading, type and path. Age is added to each. Those with a plus show under `-o wide`.
pods:
  - [Ready, string, '.status.conditions[?(@.type=="Ready")].status']
  - [Status, string, .status.phase]
  - [Restarts, integer, '.status.containerStatuses[0].restartCount']
  - [+IP, string, .status.podIP]
  - [+Node, string, .spec.nodeName]
services:
  - [Type, string, .spec.type]
  - [Cluster-IP, string, .spec.clusterIP]
  - [External-IP, string, '.status.loadBalancer.ingress[0].ip']
  - [Port(s), string, '.spec.ports[*].port']
  - [+Selector, string, .spec.selector]
replicationcontrollers: &replicas
  - [Desired, integer, .spec.replicas]
  - [Current, integer, .status.replicas]
  - [Ready, integer, .status.readyReplicas]
  - &containers [+Containers, string, '.spec.template.spec.containers[*].name']
  - &images [+Images, string, '.spec.template.spec.containers[*].image']
persistentvolumeclaims:
  - [Status, string, .status.phase]
  - [Volume, string, .spec.volumeName]
  - [Capacity, string, .status.capacity.storage]
  - [Access Modes, string, .status.accessModes]
  - [StorageClass, string, .spec.storageClassName]
persistentvolumes:
  - [Capacity, string, .spec.capacity.storage]
  - [Access Modes, string, .spec.accessModes]
  - [Reclaim Policy, string, .spec.persistentVolumeReclaimPolicy]
  - [Status, string, .status.phase]
  - [Claim, string, .spec.claimRef.name]
  - [StorageClass, string, .spec.storageClassName]
nodes:
  - [Ready, string, '.status.conditions[?(@.type=="Ready")].status']
  - [Version, string, .status.nodeInfo.kubeletVersion]
namespaces:
  - [Status, string, .status.phase]
secrets:
  - [Type, string, .type]
deployments.apps:
  - [Ready, integer, .status.readyReplicas]
  - [Up-to-date, integer, .status.updatedReplicas]
  - [Available, integer, .status.availableReplicas]
  - *containers
  - *images
replicasets.apps: *replicas
statefulsets.apps:
  - [Ready, integer, .status.readyReplicas]
  - *containers
  - *images
daemonsets.apps:
  - [Desired, integer, .status.desiredNumberScheduled]
  - [Current, integer, .status.currentNumberScheduled]
  - [Ready, integer, .status.numberReady]
  - [Up-to-date, integer, .status.updatedNumberScheduled]
  - [Available, integer, .status.numberAvailable]
  - *containers
  - *images
jobs.batch:
  - [Status, string, '.status.conditions[-1].type']
  - [Completions, integer, .status.succeeded]
  - *containers
  - *images
cronjobs.batch:
  - [Schedule, string, .spec.schedule]
  - [Timezone, string, .spec.timeZone]
  - [Suspend, boolean, .spec.suspend]
  - [Last Schedule, date, .status.lastScheduleTime]
horizontalpodautoscalers.autoscaling:
  - [Reference, string, .spec.scaleTargetRef.name]
  - [MinPods, integer, .spec.minReplicas]
  - [MaxPods, integer, .spec.maxReplicas]
  - [Replicas, integer, .status.currentReplicas]
ingresses.networking.k8s.io:
  - [Class, string, .spec.ingressClassName]
  - [Hosts, string, '.spec.rules[*].host']
  - [Address, string, '.status.loadBalancer.ingress[0].ip']
ingressclasses.networking.k8s.io:
  - [Controller, string, .spec.controller]
networkpolicies.networking.k8s.io:
  - [Pod-Selector, string, .spec.podSelector.matchLabels]
poddisruptionbudgets.policy:
  - [Min Available, string, .spec.minAvailable]
  - [Max Unavailable, string, .spec.maxUnavailable]
  - [Allowed Disruptions, integer, .status.disruptionsAllowed]
storageclasses.storage.k8s.io:
  - [Provisioner, string, .provisioner]
  - [ReclaimPolicy, string, .reclaimPolicy]
  - [VolumeBindingMode, string, .volumeBindingMode]
priorityclasses.scheduling.k8s.io:
  - [Value, integer, .value]
  - [Global-Default, boolean, .globalDefault]
