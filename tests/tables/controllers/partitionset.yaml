- name: each value of a dimension gets a partition
  given:
    - Shard/east: &east {metadata: {labels: {region: europe}}, spec: {baseURL: "https://east.example"}}
    - Shard/west: {metadata: {labels: {region: america}}, spec: {baseURL: "https://west.example"}}
  when:
    - tenant PartitionSet/regions: &set {spec: {dimensions: [region]}}
  then:
    - tenant Partition/regions-europe-*: {spec: {selector: {matchLabels: {region: europe}}}}
    - tenant Partition/regions-america-*: {metadata: {ownerReferences: [{uid: uid of tenant PartitionSet/regions}]}}
    - tenant PartitionSet/regions: {status: {count: 2, conditions: [{type: PartitionsReady, status: "True"}]}}
- name: a partition goes with its last shard
  given:
    - Shard/east: *east
    - tenant PartitionSet/regions: *set
  when:
    - Shard/east: deleted
  then:
    - tenant Partition/*: absent
- name: a set that cannot be read keeps its partitions
  given:
    - Shard/east: *east
    - tenant PartitionSet/regions: *set
  when:
    - tenant PartitionSet/regions: {spec: {dimensions: damaged}}
  fails: has an unexpected shape
