variables:
  about: {apiVersion: v1, kind: ConfigMap, namespace: $ns, name: c, uid: u, fieldPath: data}
  old: {involvedObject: $about, reason: Made, message: hello, type: Normal, count: 2, source: {component: c, host: h}, firstTimestamp: "2001-01-01T00:00:00Z", lastTimestamp: "2001-01-02T00:00:00Z"}
  new: {regarding: $about, reason: Made, note: hello, type: Warning, action: Make, eventTime: "2001-01-01T00:00:00.000001Z", reportingController: a.io/c, reportingInstance: i}
cases:
  a core event in both APIs: [POST $events: $old, GET $newEvents/a, GET $newEvents, DELETE $newEvents/a, GET $events/a]
  a new event in both APIs: [POST $newEvents: $new, GET $events/a, GET $events, DELETE $events/a, GET $newEvents/a]
  one name for both: [POST $events: $old, POST $newEvents: $new]
  tables: [POST $events: $old, PUT $newEvents/b: $new, MERGE $events/a: {count: 3}, TABLE $events, TABLE $newEvents]
  table of a series:
    - POST $newEvents: $new
    - STRATEGIC $newEvents/a: {series: {count: 2, lastObservedTime: "2002-01-01T00:00:00.000001Z"}}
    - TABLE $events/a
  times as Kopf sends them:
    - POST $events: {metadata: {generateName: kopf-}, involvedObject: $about, action: "Action?", reason: R, type: Normal, reportingComponent: kopf, reportingInstance: dev, firstTimestamp: &time "2001-01-01T00:00:00.123456+00:00", lastTimestamp: *time, eventTime: *time}
  a core event's namespace: [POST $events: {involvedObject: {namespace: other}}, POST $events: {}]
  a core event with an event time: [POST $events: {involvedObject: $about, eventTime: "2001-01-01T00:00:00.000001Z", message: $(m*1025)}]
  a new event's required fields: [POST $newEvents: {}, POST $newEvents: {eventTime: "2001-01-01T00:00:00.000001Z", type: Odd, series: {count: 1}}]
  a new event is nearly immutable: [POST $newEvents: $new, MERGE $newEvents/a: {note: other, reason: Other, type: Normal}, MERGE $events/a: {message: other}]
  a put creates: [PUT $events/a: $old, PUT $newEvents/b: $new, PUT $events/a: $old]
  selectors of core events:
    - POST $events: $old
    - POST $events: {name: b, involvedObject: {namespace: $ns}}
    - GET $events?fieldSelector=involvedObject.name=c,involvedObject.kind=ConfigMap,involvedObject.uid=u,involvedObject.namespace=$ns
    - GET $events?fieldSelector=reason=Made,type=Normal,source=c,involvedObject.apiVersion=v1,involvedObject.fieldPath=data
    - GET $events?fieldSelector=involvedObject.resourceVersion=,reportingComponent=
    - GET $events?fieldSelector=message=hello
  selectors of new events:
    - POST $newEvents: $new
    - GET $newEvents?fieldSelector=regarding.name=c,reportingController=a.io/c,reason=Made,type=Warning
    - GET $newEvents?fieldSelector=involvedObject.name=c
  owners across both APIs:
    - APPLY $events/a?fieldManager=one: $old
    - APPLY $newEvents/a?fieldManager=two: {note: other}
    - APPLY $newEvents/a?fieldManager=two: {note: hello}
  no orphan finalizer: [POST $events: $old, "DELETE $events/a?propagationPolicy=Orphan", GET $events/a]
  a collection: [POST $events: $old, DELETE $newEvents, GET $events]
