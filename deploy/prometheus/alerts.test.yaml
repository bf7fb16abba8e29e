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
  - interval: 1m
    input_series:
      - {series: 'apiserver_audit_error_total{job="warren", instance="a", plugin="log"}', values: 0x15 1x15}
      - {series: 'apiserver_audit_error_total{job="warren", instance="b", plugin="log"}', values: 7x30}
      - {series: 'warren_audit_rotation_errors_total{job="warren", instance="a"}', values: 0+1x30}
      - {series: 'warren_log_errors_total{job="warren", instance="a"}', values: 0+1x30}
      # The clock of a test starts at 0, so these expire in 10 and in 30 days.
      - {series: 'warren_certificate_expiration_timestamp_seconds{job="warren", instance="a"}', values: 864000x30}
      - {series: 'warren_certificate_expiration_timestamp_seconds{job="warren", instance="b"}', values: 2592000x30}
    promql_expr_test:
      - expr: 'count by (alertname, instance) (ALERTS{alertstate="firing"})'
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="WarrenAuditEventsLost", instance="a"}', value: 1}
          - {labels: '{alertname="WarrenAuditRotationFails", instance="a"}', value: 1}
          - {labels: '{alertname="WarrenLogFails", instance="a"}', value: 1}
          - {labels: '{alertname="WarrenCertificateExpires", instance="a"}', value: 1}
