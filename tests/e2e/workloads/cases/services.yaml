# Cases run side by side, so each has addresses and node ports of its own.
variables:
  services: $core/services
  http: [{name: http, port: 80}]
cases:
  nothing is assigned:
    - POST $services: {spec: {type: NodePort, ports: $http}}
      differs: nothing-runs
      in: [body.spec.clusterIP, body.spec.ipFamilies, "body.spec.ports[0].nodePort"]
  what was set stays, and goes with the type:
    - POST $services: {spec: {type: LoadBalancer, clusterIP: 10.0.0.2, ipFamilies: [IPv4], externalTrafficPolicy: Local, healthCheckNodePort: 30002, ports: [{name: http, port: 80, nodePort: 30003}]}}
    - TABLE $services
    - MERGE $services/a/status: {status: {loadBalancer: {ingress: [{ip: 10.1.2.3}]}}}
    - PUT $services/a: {spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{name: http, port: 81}]}}
    - TABLE $services?fieldSelector=spec.type=LoadBalancer,spec.clusterIP=10.0.0.2
    - MERGE $services/a: {spec: {clusterIP: 10.0.0.3}}
    - MERGE $services/a: {spec: {healthCheckNodePort: 30004}}
    - MERGE $services/a: {spec: {type: ClusterIP}}
    - MERGE $services/a: {spec: {type: ExternalName, externalName: example.com}}
    - TABLE $services
    - DELETE $services/a:
      pick: kind
  every patch:
    - APPLY $services/a: {spec: {clusterIP: None, ipFamilies: [IPv4], selector: {app: web}, ports: [{name: tcp, port: 53}]}}
    - APPLY $services/a?fieldManager=other: {spec: {ports: [{name: udp, port: 53, protocol: UDP}]}}
    - APPLY $services/a?fieldManager=third: {spec: {selector: {k: v}}}
    - MERGE $services/a: {spec: {ports: $http}}
    - STRATEGIC $services/a: {spec: {ports: [{name: https, port: 443}]}}
    - JSONPATCH $services/a: [{op: replace, path: /spec/ports/0/targetPort, value: secure}]
    - GET /api/v1:
      pick: resources name=services
  wrong addresses:
    - POST $services: {spec: {type: NodePort, clusterIP: None, ports: $http}}
    - POST $services: {spec: {clusterIPs: [10.0.0.4], ports: $http}}
    - POST $services: {spec: {type: ExternalName, externalName: example.com, clusterIP: 10.0.0.5}}
    - POST $services: {spec: {ports: [{port: 80, nodePort: 30005}]}}
    - POST $services: {name: 1a, spec: {ports: $http}}
