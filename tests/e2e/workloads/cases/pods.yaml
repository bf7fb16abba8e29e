variables:
  pods: $core/pods
  plain: {spec: {containers: [{name: web, image: nginx}]}}
cases:
  selecting by fields:
    - POST $pods: {spec: {hostNetwork: true, serviceAccount: builder, containers: [{name: web, image: nginx}]}}
    - POST $pods: {name: b, spec: {restartPolicy: Never, containers: [{name: web, image: nginx}]}}
    - TABLE $pods?fieldSelector=spec.hostNetwork=false,status.phase=Pending
    - TABLE $pods?fieldSelector=spec.serviceAccountName=builder,spec.nodeName=
    - GET $pods?fieldSelector=spec.priority=0
    - POST $pods: {name: c, spec: {serviceAccountName: Builder, containers: [{name: web, image: nginx}]}}
  only a few fields may change:
    - POST $pods: $plain
    - STRATEGIC $pods/a: {spec: {containers: [{name: web, image: "nginx:2"}], tolerations: [{operator: Exists}]}}
    - STRATEGIC $pods/a: {spec: {containers: [{name: web, args: [-v]}]}}
    - STRATEGIC $pods/a: {spec: {containers: [{name: side, image: envoy}]}}
  images that float are always pulled:
    - POST $pods:
        spec:
          containers:
            - {name: a, image: "localhost:5000/web"}
            - {name: b, image: "web:latest-1"}
            - {name: c, image: "web:latest@sha256:$(ab*32)"}
            - {name: d, image: Web}
            - {name: e, image: "web@sha256:$(ab*32)"}
  the table sums up the containers:
    - POST $pods: {spec: {initContainers: [{name: first, image: a}, {name: side, image: a, restartPolicy: Always}], containers: [{name: web, image: a}, {name: log, image: a}]}}
    - MERGE $pods/a/status: {status: {initContainerStatuses: [{name: first, state: {running: {}}}]}}
    - TABLE $pods
    - MERGE $pods/a/status: {status: {initContainerStatuses: [{name: first, restartCount: 2, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1, finishedAt: "2001-01-01T00:00:00Z"}}}]}}
    - TABLE $pods
    - MERGE $pods/a/status:
        status:
          phase: Running
          podIPs: [{ip: 10.1.2.3}]
          initContainerStatuses: [{name: first, restartCount: 2, state: {terminated: {exitCode: 0}}}, {name: side, started: true, ready: true, restartCount: 1, state: {running: {}}}]
          containerStatuses: [{name: web, ready: true, state: {running: {}}}, {name: log, state: {terminated: {exitCode: 0, reason: Completed}}}]
    - TABLE $pods
    - MERGE $pods/a/status: {status: {containerStatuses: [{name: web, state: {terminated: {exitCode: 137, signal: 9}}}]}}
    - TABLE $pods
  a pod on a node goes at once:
    - POST $pods: {spec: {nodeName: node-1, containers: [{name: web, image: nginx}]}}
    - DELETE $pods/a:
      quiet: true
    - GET $pods/a:
      differs: nothing-runs
      code: 404
  the name of a signer:
    - POST $pods: {name: p0, spec: {containers: [{name: web, image: a}], volumes: [{name: v, projected: {sources: [{clusterTrustBundle: {path: p, signerName: "a.b/c.d"}}]}}]}}
    - POST $pods: {name: p1, spec: {containers: [{name: web, image: a}], volumes: [{name: v, projected: {sources: [{clusterTrustBundle: {path: p, signerName: "a/b"}}]}}]}}
    - POST $pods: {name: p2, spec: {containers: [{name: web, image: a}], volumes: [{name: v, projected: {sources: [{clusterTrustBundle: {path: p, signerName: "a.b/c/d"}}]}}]}}
    - POST $pods: {name: p3, spec: {containers: [{name: web, image: a}], volumes: [{name: v, projected: {sources: [{clusterTrustBundle: {path: p, signerName: "a.b/c_d"}}]}}]}}
    - POST $pods: {name: p4, spec: {containers: [{name: web, image: a}], volumes: [{name: v, projected: {sources: [{clusterTrustBundle: {path: p, signerName: "$(a*64).b/c"}}]}}]}}
    - POST $pods: {name: p5, spec: {containers: [{name: web, image: a}], volumes: [{name: v, projected: {sources: [{clusterTrustBundle: {path: p, signerName: "a.b/$(c*253).$(d*253).$(e*61)"}}]}}]}}
