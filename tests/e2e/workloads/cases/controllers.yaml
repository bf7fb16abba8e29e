variables:
  apps: /apis/apps/v1/namespaces/$ns
  deployments: $apps/deployments
  jobs: /apis/batch/v1/namespaces/$ns/jobs
  crons: /apis/batch/v1/namespaces/$ns/cronjobs
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: nginx}]}}
  once: {spec: {restartPolicy: Never, containers: [{name: web, image: nginx}]}}
  web: {spec: {selector: $selector, template: $template}}
cases:
  an empty deployment: [POST $deployments: {}]
  annotations and the spec move a deployment's generation:
    - POST $deployments: $web
    - MERGE $deployments/a: {metadata: {labels: {k: v}}}
    - MERGE $deployments/a: {metadata: {annotations: {k: v}}}
    - MERGE $deployments/a: {spec: {paused: true}, status: {replicas: 3}}
    - MERGE $deployments/a/status: {metadata: {labels: {k: w}}, spec: {paused: false}, status: {replicas: 3}}
    - MERGE $deployments/a: {spec: {selector: {matchLabels: {k: v}}}}
  strategic merge goes by keys, and retains keys:
    - POST $deployments: $web
    - STRATEGIC $deployments/a: {spec: {template: {spec: {containers: [{name: side, image: envoy, ports: [{containerPort: 80}]}]}}}}
    - STRATEGIC $deployments/a: {spec: {template: {spec: {containers: [{name: side, ports: [{containerPort: 80, name: http}], env: [{name: A}]}]}}}}
    - STRATEGIC $deployments/a: {spec: {strategy: {type: Recreate}}}
    - STRATEGIC $deployments/a: {spec: {strategy: {$retainKeys: [type], type: Recreate}}}
    - STRATEGIC $deployments/a: {spec: {template: {spec: {volumes: [{name: v}], containers: [{name: web, $patch: delete}]}}}}
    - STRATEGIC $deployments/a: {spec: {template: {spec: {volumes: [{$retainKeys: [name, secret], name: v, secret: {secretName: s}}]}}}}
  apply tells ports apart by their protocol:
    - APPLY $deployments/a: {spec: {selector: $selector, template: {metadata: {labels: {app: web}}, spec: {nodeSelector: {a: b}, containers: [{name: web, image: nginx, ports: [{containerPort: 53}]}]}}}}
    - APPLY $deployments/a?fieldManager=other: {spec: {template: {spec: {containers: [{name: web, ports: [{containerPort: 53, protocol: UDP}]}]}}}}
    - APPLY $deployments/a?fieldManager=third: {spec: {template: {spec: {nodeSelector: {c: d}}}}}
    - APPLY $deployments/a?fieldManager=other: {}
  a scale takes the replicas from their owner:
    - APPLY $deployments/a: {spec: {replicas: 2, selector: $selector, template: $template}}
    - EDIT $deployments/a/scale: {spec: {replicas: 0}}
    - GET $deployments/a
    - APPLY $deployments/a: {spec: {replicas: 2, selector: $selector, template: $template}}
  unknown fields and wrong types:
    - POST $deployments?fieldValidation=Strict: {spec: {selector: $selector, template: $template, replica: 1}}
    - POST $deployments: {spec: {replicas: "1"}}
  a daemon set counts its templates:
    - POST $apps/daemonsets: $web
      differs: derived-metadata
      in: [body.metadata.managedFields]
    - MERGE $apps/daemonsets/a: {spec: {minReadySeconds: 1}}
      pick: metadata annotations deprecated.daemonset.template.generation
    - STRATEGIC $apps/daemonsets/a: {spec: {template: {spec: {containers: [{name: web, image: "nginx:2"}]}}}}
      pick: metadata annotations deprecated.daemonset.template.generation
  a stateful set has a label for a name: [POST $apps/statefulsets: {name: a.b, spec: {selector: $selector, template: $template}}]
  a job gets a selector of its own:
    - POST $jobs: {spec: {template: $once}}
    - POST $jobs: {name: b, metadata: {labels: {k: v}}, spec: {parallelism: 3, template: $once}}
    - POST $jobs: {name: c, spec: {selector: $selector, template: $once}}
    - POST $jobs: {name: $(a*64), metadata: {labels: {k: v}}, spec: {template: $once}}
    - TABLE $jobs?fieldSelector=status.successful=0
  a job leaves its pods unless told otherwise:
    - POST $jobs: {spec: {template: $once}}
    - POST $cm: {metadata: {ownerReferences: [{apiVersion: batch/v1, kind: Job, name: a, uid: $1.metadata.uid}]}}
    - DELETE $jobs/a:
      pick: metadata finalizers
    - GET $jobs/a:
      until: 404
    - GET $cm/a:
      pick: metadata ownerReferences
  schedules:
    - POST $crons?dryRun=All: {spec: {schedule: "@every 90m", jobTemplate: {spec: {template: $once}}}}
    - POST $crons?dryRun=All: {spec: {schedule: "5/15 ? 1,15 dec 0", jobTemplate: {spec: {template: $once}}}}
    - POST $crons: {spec: {schedule: "0 0 * * 7", jobTemplate: {spec: {template: $once}}}}
    - POST $crons: {spec: {schedule: "0 0 0 * * *", jobTemplate: {spec: {template: $once}}}}
    - POST $crons: {spec: {schedule: "*/0 5-1 L * *", jobTemplate: {spec: {template: $once}}}}
    - POST $crons: {spec: {schedule: "TZ=UTC @daily", jobTemplate: {spec: {template: $once}}}}
    - POST $crons: {spec: {schedule: "@daily", timeZone: Local, jobTemplate: {spec: {template: $once}}}}
    - POST $crons: {name: $(a*53), spec: {schedule: "@daily", jobTemplate: {spec: {template: $once}}}}
  a budget's selector is replaced as a whole:
    - POST /apis/policy/v1/namespaces/$ns/poddisruptionbudgets: {spec: {selector: $selector}}
    - STRATEGIC /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/a: {spec: {selector: {matchLabels: {k: v}}}}
