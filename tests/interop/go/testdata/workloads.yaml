# Valid objects of each workload kind. Random changes start from these, and take their words and parts from them.
apiVersion: v1
kind: Pod
metadata:
  name: full
  labels: {app: web, version: v1}
  annotations: {container.apparmor.security.beta.kubernetes.io/web: runtime/default}
spec:
  serviceAccountName: default
  hostname: web
  subdomain: webs
  nodeSelector: {disk: ssd}
  activeDeadlineSeconds: 600
  imagePullSecrets: [{name: registry}]
  hostAliases: [{ip: 10.1.2.3, hostnames: [db.local]}]
  dnsConfig: {nameservers: [10.1.2.3], searches: [example.com., _tcp.example.com], options: [{name: ndots, value: "2"}]}
  readinessGates: [{conditionType: example.com/ready}]
  resourceClaims: [{name: gpu, resourceClaimName: gpu}]
  securityContext:
    runAsUser: 1000
    fsGroup: 1000
    supplementalGroups: [1, 2]
    seccompProfile: {type: Localhost, localhostProfile: profiles/web.json}
    sysctls: [{name: net.core.somaxconn, value: "1024"}, {name: kernel.shm_rmid_forced, value: "1"}]
  tolerations:
    - {key: example.com/spot, operator: Equal, value: "true", effect: NoExecute, tolerationSeconds: 30}
    - {operator: Exists}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions: [{key: zone, operator: In, values: [a]}, {key: cores, operator: Gt, values: ["4"]}]
            matchFields: [{key: metadata.name, operator: NotIn, values: [node-1]}]
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 10, preference: {matchExpressions: [{key: disk, operator: Exists}]}}
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [version]}
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 100, podAffinityTerm: {topologyKey: zone, namespaces: [default], labelSelector: {}}}
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, minDomains: 2, labelSelector: {matchLabels: {app: web}}}
  initContainers:
    - {name: prepare, image: busybox, command: [sh], resources: {limits: {cpu: "2"}}}
    - {name: proxy, image: "registry.example.com:5000/team/proxy:latest", restartPolicy: Always, startupProbe: {grpc: {port: 9000}}}
  containers:
    - name: web
      image: nginx:1.27
      ports: [{name: http, containerPort: 80}, {containerPort: 53, protocol: UDP, hostPort: 53}]
      env:
        - {name: MODE, value: fast}
        - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        - {name: APP, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}
        - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
        - {name: KEY, valueFrom: {secretKeyRef: {name: login, key: key}}}
        - {name: SAVED, valueFrom: {fileKeyRef: {volumeName: cache, path: saved.env, key: SAVED}}}
      envFrom: [{prefix: WEB_, configMapRef: {name: settings}}]
      resources:
        limits: {cpu: 500m, memory: 128Mi, example.com/gpu: "1", hugepages-2Mi: 4Mi}
        requests: {cpu: 100m}
        claims: [{name: gpu}]
      resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
      volumeMounts:
        - {name: cache, mountPath: /cache, subPath: web}
        - {name: settings, mountPath: /etc/web, readOnly: true, recursiveReadOnly: Enabled}
      volumeDevices: [{name: data, devicePath: /dev/data}]
      livenessProbe: {httpGet: {port: http, httpHeaders: [{name: X-Probe, value: "1"}]}, terminationGracePeriodSeconds: 5}
      readinessProbe: {tcpSocket: {port: 80}}
      lifecycle: {postStart: {exec: {command: ["true"]}}, preStop: {sleep: {seconds: 5}}}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [NET_BIND_SERVICE], drop: [ALL]}}
  volumes:
    - {name: cache, emptyDir: {sizeLimit: 1Gi}}
    - {name: settings, configMap: {name: settings, items: [{key: key, path: web.conf, mode: 256}]}}
    - {name: data, persistentVolumeClaim: {claimName: data}}
---
apiVersion: v1
kind: Pod
metadata: {name: volumes}
spec:
  serviceAccountName: default
  schedulingGates: [{name: example.com/quota}]
  resources: {limits: {cpu: "1", memory: 1Gi}}
  containers:
    - name: web
      image: nginx@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
      resources: {requests: {cpu: 500m}}
      restartPolicy: Never
      restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]
  volumes:
    - {name: plain}
    - {name: login, secret: {secretName: login}}
    - {name: host, hostPath: {path: /var/log, type: Directory}}
    - {name: share, nfs: {server: files.example.com, path: /share}}
    - {name: target, iscsi: {targetPortal: "10.1.2.3:3260", iqn: "iqn.2001-04.com.example:disk", lun: 0}}
    - {name: driver, csi: {driver: csi.example.com, nodePublishSecretRef: {name: login}}}
    - {name: layers, image: {reference: "nginx:1.27"}}
    - name: scratch
      ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
    - name: facts
      downwardAPI:
        items:
          - {path: labels, fieldRef: {fieldPath: metadata.labels}}
          - {path: memory, resourceFieldRef: {containerName: web, resource: limits.memory, divisor: 1Mi}}
    - name: all
      projected:
        sources:
          - {serviceAccountToken: {path: token}}
          - {secret: {name: login, items: [{key: key, path: key}]}}
          - {clusterTrustBundle: {signerName: example.com/signer, labelSelector: {}, path: roots.pem}}
          - {podCertificate: {signerName: example.com/signer, keyType: ED25519, credentialBundlePath: own.pem}}
---
apiVersion: v1
kind: Pod
metadata: {name: windows}
spec:
  serviceAccountName: default
  os: {name: windows}
  hostNetwork: true
  securityContext: {windowsOptions: {hostProcess: true, runAsUserName: 'NT AUTHORITY\SYSTEM'}}
  containers: [{name: web, image: iis, ports: [{containerPort: 80}]}]
status:
  phase: Running
  podIP: 10.1.2.3
  hostIP: 10.1.2.4
  hostIPs: [{ip: 10.1.2.4}]
  conditions: [{type: Ready, status: "True"}]
  containerStatuses: [{name: web, ready: true, state: {running: {}}}]
---
apiVersion: v1
kind: PodTemplate
metadata: {name: web}
template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: nginx}]}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: web}
spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: nginx}]}}}
status: {replicas: 2, readyReplicas: 1}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: web}
spec:
  selector: {matchExpressions: [{key: app, operator: In, values: [web]}]}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: nginx}]}}
status: {replicas: 2, readyReplicas: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 10%}}
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: nginx}]}}
status: {replicas: 2, updatedReplicas: 2, readyReplicas: 1, collisionCount: 1}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: web}
spec:
  serviceName: web
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: nginx, volumeMounts: [{name: data, mountPath: /data}]}]}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
status: {replicas: 1, readyReplicas: 1}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: nginx}]}}
status: {numberReady: 1}
---
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: web}
revision: 1
data: {spec: {template: {}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: once}
spec:
  suspend: true
  template: {metadata: {labels: {app: web}}, spec: {restartPolicy: OnFailure, containers: [{name: web, image: nginx}]}}
status: {active: 1, ready: 1, startTime: "2019-01-01T00:00:00Z", uncountedTerminatedPods: {failed: [a]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: indexed}
spec:
  completionMode: Indexed
  completions: 5
  parallelism: 5
  backoffLimitPerIndex: 1
  maxFailedIndexes: 2
  managedBy: example.com/queue
  manualSelector: true
  selector: {matchLabels: {app: web}}
  successPolicy: {rules: [{succeededIndexes: "0,2-3", succeededCount: 2}]}
  podFailurePolicy:
    rules:
      - {action: FailIndex, onExitCodes: {containerName: web, operator: In, values: [1, 2]}}
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template: {metadata: {labels: {app: web}}, spec: {restartPolicy: Never, containers: [{name: web, image: nginx}]}}
status:
  succeeded: 3
  completedIndexes: 0,2-3
  startTime: "2019-01-01T00:00:00Z"
  completionTime: "2019-01-02T00:00:00Z"
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: "*/15 1-5 * JAN,jul mon-fri"
  timeZone: Europe/Paris
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: web, image: nginx}]}}}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  sessionAffinity: ClientIP
  ports: [{name: http, port: 80, targetPort: http, appProtocol: http}, {name: dns, port: 53, protocol: UDP}]
---
apiVersion: v1
kind: Service
metadata: {name: balanced}
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  externalIPs: [10.1.2.3]
  loadBalancerClass: example.com/balancer
  loadBalancerSourceRanges: [10.1.0.0/16]
  trafficDistribution: PreferClose
  ports: [{port: 80}]
status: {loadBalancer: {ingress: [{ip: 10.1.2.3}, {hostname: web.example.com}]}}
---
apiVersion: v1
kind: Service
metadata: {name: elsewhere}
spec: {type: ExternalName, externalName: web.example.com.}
---
apiVersion: v1
kind: Endpoints
metadata: {name: web}
subsets: [{addresses: [{ip: 10.1.2.3, hostname: web, nodeName: node-1}], ports: [{name: http, port: 80}]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web}
addressType: IPv4
endpoints: [{addresses: [10.1.2.3], hostname: web, hints: {forZones: [{name: a}], forNodes: [{name: node-1}]}}]
ports: [{name: http, port: 80}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
  dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: last}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: bound}
spec: {accessModes: [ReadWriteOncePod], storageClassName: fast, volumeName: data, resources: {requests: {storage: 2Gi}}}
status: {phase: Bound, capacity: {storage: 1Gi}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  csi: {driver: csi.example.com, volumeHandle: one, nodePublishSecretRef: {name: login, namespace: default}}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: bounds, namespace: kube-system}
spec:
  limits:
    - {type: Container, min: {cpu: 100m}, max: {cpu: "2", memory: 1Gi}, maxLimitRequestRatio: {cpu: "4"}}
    - {type: PersistentVolumeClaim, max: {storage: 2Gi}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 5
  behavior: {scaleDown: {tolerance: 50m, policies: [{type: Pods, value: 1, periodSeconds: 60}]}}
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}
    - {type: ContainerResource, containerResource: {name: memory, container: web, target: {type: AverageValue, averageValue: 1Gi}}}
    - {type: Pods, pods: {metric: {name: requests}, target: {type: AverageValue, averageValue: 500u}}}
    - {type: External, external: {metric: {name: queue}, target: {type: Value, value: "30"}}}
    - type: Object
      object: {describedObject: {kind: Service, name: web}, metric: {name: hits}, target: {type: Value, value: 1k}}
status: {desiredReplicas: 2}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 50%, selector: {matchLabels: {app: web}}}
status: {disruptionsAllowed: 1}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  ingressClassName: public
  defaultBackend: {resource: {apiGroup: example.com, kind: Bucket, name: pages}}
  tls: [{hosts: ["*.example.com"], secretName: login}]
  rules:
    - host: web.example.com
      http: {paths: [{path: /api, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}]}
status: {loadBalancer: {ingress: [{ip: 10.1.2.3}]}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: public}
spec: {controller: example.com/ingress, parameters: {kind: Settings, name: public, scope: Namespace, namespace: default}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec:
  podSelector: {matchLabels: {app: web}}
  ingress: [{from: [{podSelector: {}, namespaceSelector: {}}], ports: [{port: 80, endPort: 90}, {port: http}]}]
  egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}]}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: csi.example.com
parameters: {type: ssd}
allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a, b]}]}]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 1000
