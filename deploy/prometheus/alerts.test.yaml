# For `promtool test rules`.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="warren", instance="a"}', values: 1x40}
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
      - {series: 'up{job="warren", instance="a"}', values: 1x40}
      - {series: 'apiserver_audit_error_total{job="warren", instance="a", plugin="log"}', values: 0x15 1x15}
      - {series: 'apiserver_audit_error_total{job="warren", instance="b", plugin="log"}', values: 7x30}
      - {series: 'warren_audit_rotation_errors_total{job="warren", instance="a"}', values: 0+1x30}
      - {series: 'warren_log_errors_total{job="warren", instance="a"}', values: 0+1x30}
      - {series: 'warren_damaged_clusters{job="warren", instance="a"}', values: 0x15 1x15}
      - {series: 'warren_damaged_clusters{job="warren", instance="b"}', values: 1x15 0x15}
      # The clock of a test starts at 0, so these expire in 10 and in 30 days.
      - {series: 'warren_certificate_expiration_timestamp_seconds{job="warren", instance="a"}', values: 864000x30}
      - {series: 'warren_certificate_expiration_timestamp_seconds{job="warren", instance="b"}', values: 2592000x30}
    promql_expr_test:
      - expr: 'count by (alertname, instance) (ALERTS{alertstate="firing"})'
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="WarrenAuditEventsLost", instance="a"}', value: 1}
          - {labels: '{alertname="WarrenAuditRotationFails", instance="a"}', value: 1}
          - {labels: '{alertname="WarrenWorkspaceDamaged", instance="a"}', value: 1}
          - {labels: '{alertname="WarrenLogFails", instance="a"}', value: 1}
          - {labels: '{alertname="WarrenCertificateExpires", instance="a"}', value: 1}
  - name: two healthy installations, in two namespaces or in one, wake nobody
    interval: 1m
    input_series:
      - {series: 'up{job="warren", instance="a"}', values: 1x40}
      - {series: 'leader_election_master_status{job="warren", namespace="test", service="x", shard="root", instance="a"}', values: 1x40}
      - {series: 'leader_election_master_status{job="warren", namespace="live", service="x", shard="root", instance="b"}', values: 1x40}
      - {series: 'leader_election_master_status{job="warren", namespace="live", service="y", shard="root", instance="c"}', values: 1x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}
  - name: one installation hides no fault of another
    interval: 1m
    input_series:
      - {series: 'up{job="warren", instance="a"}', values: 1x40}
      - {series: 'leader_election_master_status{job="warren", namespace="two", shard="root", instance="a"}', values: 1x40}
      - {series: 'leader_election_master_status{job="warren", namespace="two", shard="root", instance="b"}', values: 1x40}
      - {series: 'leader_election_master_status{job="warren", namespace="none", shard="root", instance="c"}', values: 0x40}
      - {series: 'leader_election_master_status{job="warren", namespace="gone", shard="root", instance="d"}', values: 1x5 stale}
      - {series: 'kcp_indexed_logicalclusters{job="warren", namespace="gone", shard="root", instance="e"}', values: 1x5 stale}
      # These two Pods are replaced by others.
      - {series: 'leader_election_master_status{job="warren", namespace="new", shard="root", instance="f"}', values: 1x5 stale}
      - {series: 'leader_election_master_status{job="warren", namespace="new", shard="root", instance="g"}', values: _x8 1x32}
      - {series: 'kcp_indexed_logicalclusters{job="warren", namespace="new", shard="root", instance="h"}', values: 1x5 stale}
      - {series: 'kcp_indexed_logicalclusters{job="warren", namespace="new", shard="root", instance="i"}', values: _x8 1x32}
    promql_expr_test:
      - expr: 'count by (alertname, namespace) (max_over_time(ALERTS{alertstate="firing"}[30m]))'
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="WarrenSeveralLeaders", namespace="two"}', value: 1}
          - {labels: '{alertname="WarrenNoLeader", namespace="none"}', value: 1}
          - {labels: '{alertname="WarrenShardGone", namespace="gone"}', value: 1}
          - {labels: '{alertname="WarrenFrontProxyGone", namespace="gone"}', value: 1}
  - name: the only Pod of all is gone
    interval: 1m
    input_series:
      - {series: 'up{job="warren", instance="a"}', values: 1x5 stale}
    promql_expr_test:
      - expr: 'count by (alertname) (ALERTS{alertstate="firing"})'
        eval_time: 15m
        exp_samples: [{labels: '{alertname="WarrenAbsent"}', value: 1}]
  - name: the front-proxy's failures count, and only requests over a second are slow
    interval: 1m
    input_series:
      - {series: 'up{job="warren", instance="a"}', values: 1x40}
      - {series: 'proxy_request_duration_seconds_count{job="warren", instance="failing", method="get", code="200"}', values: 0+90x40}
      - {series: 'proxy_request_duration_seconds_count{job="warren", instance="failing", method="put", code="503"}', values: 0+10x40}
      - {series: 'proxy_request_duration_seconds_count{job="warren", instance="sound", method="get", code="200"}', values: 0+90x40}
      - {series: 'proxy_request_duration_seconds_count{job="warren", instance="sound", method="get", code="503"}', values: 0+1x40}
      # Every request takes 0.3 s.
      - {series: 'apiserver_request_duration_seconds_bucket{job="warren", instance="steady", verb="GET", le="0.256"}', values: 0x40}
      - {series: 'apiserver_request_duration_seconds_bucket{job="warren", instance="steady", verb="GET", le="1.024"}', values: 0+100x40}
      - {series: 'apiserver_request_duration_seconds_bucket{job="warren", instance="steady", verb="GET", le="+Inf"}', values: 0+100x40}
      - {series: 'apiserver_request_duration_seconds_count{job="warren", instance="steady", verb="GET"}', values: 0+100x40}
      - {series: 'apiserver_request_duration_seconds_bucket{job="warren", instance="slow", verb="GET", le="1.024"}', values: 0+98x40}
      - {series: 'apiserver_request_duration_seconds_bucket{job="warren", instance="slow", verb="GET", le="+Inf"}', values: 0+100x40}
      - {series: 'apiserver_request_duration_seconds_count{job="warren", instance="slow", verb="GET"}', values: 0+100x40}
    promql_expr_test:
      - expr: 'count by (alertname, instance) (ALERTS{alertstate="firing"})'
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="WarrenRequestsFail", instance="failing"}', value: 1}
          - {labels: '{alertname="WarrenRequestsSlow", instance="slow"}', value: 1}
  - name: faults of encryption
    interval: 1m
    input_series:
      - {series: 'up{job="warren", instance="a"}', values: 1x40}
      - {series: 'warren_kms_plugins_failing{job="warren", instance="a"}', values: 0x5 1x20}
      - {series: 'warren_kms_plugins_failing{job="warren", instance="b"}', values: 0x17 1x1 0x5}
      - {series: 'apiserver_encryption_config_controller_automatic_reloads_total{job="warren", instance="a", status="success"}', values: 0+1x30}
      - {series: 'apiserver_encryption_config_controller_automatic_reloads_total{job="warren", instance="b", status="failure"}', values: 0+2x30}
    promql_expr_test:
      - expr: 'count by (alertname, instance) (ALERTS{alertstate="firing"})'
        eval_time: 19m
        exp_samples:
          - {labels: '{alertname="WarrenKMSFails", instance="a"}', value: 1}
          - {labels: '{alertname="WarrenEncryptionReloadFails", instance="b"}', value: 1}
