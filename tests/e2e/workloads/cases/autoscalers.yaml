variables:
  old: /apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers
  new: /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers
  web: {apiVersion: apps/v1, kind: Deployment, name: web}
  metric: {name: m, selector: {matchLabels: {a: b}}}
  cpu: {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}
  memory: {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}
cases:
  both versions are served:
    - GET /apis/autoscaling
    - GET /apis/autoscaling/v1
  v1 is stored as v2:
    - POST $old: {spec: {scaleTargetRef: $web, maxReplicas: 3}}
    - GET $new/a
    - MERGE $old/a: {spec: {targetCPUUtilizationPercentage: 40}, status: {currentReplicas: 9}}
    - MERGE $old/a/status: {spec: {maxReplicas: 9}, status: {currentReplicas: 2, currentCPUUtilizationPercentage: 7}}
    - GET $new/a: null
      differs: autoscaler-annotations
      code: 200
      in: ["body.status.currentMetrics[0].resource.current.averageValue"]
    - TABLE $old?includeObject=None
    - STRATEGIC $old/a: {spec: {minReplicas: 2}}
    - GET $old: null
      pick: items
    - DELETE $old/a
  v1 is judged as v2:
    - POST $old: {}
    - POST $old: {spec: {scaleTargetRef: $web, minReplicas: 4, maxReplicas: 3, targetCPUUtilizationPercentage: 0}}
    - POST $old:
        metadata: {annotations: {autoscaling.alpha.kubernetes.io/metrics: '[{"type": "Pods"}, {"type": "External", "external": {}}]'}}
        spec: {scaleTargetRef: $web, maxReplicas: 3}
    - POST $old:
        metadata: {annotations: {autoscaling.alpha.kubernetes.io/metrics: '[{"type": "Pods", "pods": {"metricName": "$(m*270000)", "targetAverageValue": 1}}]'}}
        spec: {scaleTargetRef: $web, maxReplicas: 3}
      differs: autoscaler-annotations
      code: 422
  what v1 has no field for is in annotations:
    - POST $new:
        spec:
          scaleTargetRef: $web
          maxReplicas: 3
          behavior: {scaleUp: {tolerance: "0.1"}}
          metrics:
            - $cpu
            - $memory
            - {type: ContainerResource, containerResource: {name: cpu, container: c, target: {type: Utilization, averageUtilization: 5}}}
            - {type: Pods, pods: {metric: $metric, target: {type: AverageValue, averageValue: 1}}}
            - {type: Object, object: {describedObject: $web, metric: $metric, target: {type: Value, value: 2}}}
            - {type: External, external: {metric: $metric, target: {type: Value, value: 3}}}
            - {type: External, external: {metric: $metric, target: {type: AverageValue, averageValue: 4}}}
    - MERGE $new/a/status:
        status:
          conditions: [{type: AbleToScale, status: "True", reason: Ready}]
          currentMetrics:
            - {type: Resource, resource: {name: cpu, current: {averageUtilization: 20}}}
            - {type: ContainerResource, containerResource: {name: cpu, container: c, current: {averageValue: 5m}}}
            - {type: Pods, pods: {metric: $metric, current: {averageValue: 1}}}
            - {type: Object, object: {describedObject: $web, metric: $metric, current: {averageValue: 2}}}
            - {type: External, external: {metric: $metric, current: {averageValue: 3}}}
    - GET $old/a
    - TABLE $old?includeObject=None
    - EDIT $old/a: {spec: {maxReplicas: 4}}
    - GET $new/a
    - EDIT $old/a/status: {status: {desiredReplicas: 4}}
    - GET $new/a
  a write to the status in v1 leaves the order of the metrics:
    - POST $new: {spec: {scaleTargetRef: $web, maxReplicas: 3, metrics: [$cpu, $memory]}}
    - MERGE $old/a/status: {status: {desiredReplicas: 2}}
    - GET $new/a
  a manifest brings its own annotations:
    - POST $old:
        metadata:
          annotations:
            autoscaling.alpha.kubernetes.io/metrics: '[{"type": "Resource", "resource": {"name": "memory", "targetAverageUtilization": 60}}]'
            autoscaling.alpha.kubernetes.io/behavior: '{"scaleDown": {"selectPolicy": "Min", "policies": [{"type": "Pods", "value": 1, "periodSeconds": 60}]}}'
            autoscaling.alpha.kubernetes.io/conditions: '[{"type": "AbleToScale", "status": "True"}]'
        spec: {scaleTargetRef: $web, maxReplicas: 3}
    - GET $new/a
    - POST $old:
        metadata: {name: b, annotations: {autoscaling.alpha.kubernetes.io/metrics: "[", autoscaling.alpha.kubernetes.io/behavior: '{"scaleUp": 1}'}}
        spec: {scaleTargetRef: $web, maxReplicas: 3}
    - POST $new:
        metadata: {name: c, annotations: {autoscaling.alpha.kubernetes.io/metrics: "[]", k: v}}
        spec: {scaleTargetRef: $web, maxReplicas: 3}
  an average of an object can be written back in v1:
    - POST $new:
        spec:
          scaleTargetRef: $web
          maxReplicas: 3
          metrics: [{type: Object, object: {describedObject: $web, metric: $metric, target: {type: AverageValue, averageValue: 2}}}]
    - GET $old/a
    - EDIT $old/a: {spec: {maxReplicas: 4}}
      differs: autoscaler-annotations
      code: 200
  fields are owned across versions:
    - APPLY $old/a: {spec: {scaleTargetRef: $web, maxReplicas: 3, targetCPUUtilizationPercentage: 40}}
    - APPLY $new/a?fieldManager=other: {spec: {scaleTargetRef: $web, maxReplicas: 3, metrics: [$cpu]}}
    - APPLY $new/a?fieldManager=other&force=true: {spec: {scaleTargetRef: $web, maxReplicas: 3, metrics: [$cpu]}}
    - GET $old/a
  a watch in v1:
    - POST $new: {spec: {scaleTargetRef: $web, maxReplicas: 3}}
    - MERGE $new/a: {spec: {metrics: [$memory]}}
    - WATCH $old?resourceVersion=$1.metadata.resourceVersion: 1
