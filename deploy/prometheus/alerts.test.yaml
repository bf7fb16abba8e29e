# For `promtool test rules`.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'leader_election_master_status{job="warren", shard="root", instance="a"}', values: 1x5 0x30}
      - {series: 'leader_election_master_status{job="warren", shard="root", instance="b"}', values: 0x6 1x5 0x30}
      - {series: 'leader_election_master_status{job="warren", shard="east", instance="c"}', values: 1x40}
      - {series: 'apiserver_request_total{job="warren", instance="a", code="200"}', values: 0+90x40}
      - {series: 'apiserver_request_total{job="warren", instance="a", code="503"}', values: 0+10x40}
      - {series: 'apiserver_request_total{job="warren", instance="b", code="200"}', values: 0+90x40}
      - {series: 'apiserver_request_total{job="warren", instance="b", code="404"}', values: 0+90x40}
      - {series: 'apiserver_request_total{job="warren", instance="b", code="500"}', values: 0+1x40}
      - {series: 'warren_stored_bytes{job="warren", instance="a"}', values: 70+1x40}
      - {series: 'warren_max_stored_bytes{job="warren", instance="a"}', values: 100x40}
    promql_expr_test:
      # A handover wakes nobody.
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 9m, exp_samples: []}
      - expr: 'count by (alertname, instance, shard) (ALERTS{alertstate="firing"})'
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="WarrenNoLeader", shard="root"}', value: 1}
          - {labels: '{alertname="WarrenRequestsFail", instance="a"}', value: 1}
          - {labels: '{alertname="WarrenStoreNearlyFull", instance="a"}', value: 1}
