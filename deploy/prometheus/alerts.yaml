# Alerts for servers that are scraped under the job "warren". docs/operations.md says what to do about each.
#
# The labels cluster, namespace and service tell installations apart. The chart's ServiceMonitor gives the last two.
groups:
  - name: warren
    rules:
      - alert: WarrenDown
        expr: up{job="warren"} == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot be scraped."}
      - alert: WarrenAbsent
        expr: absent(up{job="warren"})
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Prometheus knows of no server at all."}
      # A Pod that is gone is no target any more, so only its past shows that it is missing.
      - alert: WarrenShardGone
        expr: |
          count by (cluster, namespace, service, shard) (count_over_time(leader_election_master_status{job="warren"}[1d]))
            unless count by (cluster, namespace, service, shard) (leader_election_master_status{job="warren"})
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "No replica of shard {{ $labels.shard }} is left."}
      - alert: WarrenFrontProxyGone
        expr: |
          count by (cluster, namespace, service) (count_over_time(kcp_indexed_logicalclusters{job="warren"}[1d]))
            unless count by (cluster, namespace, service) (kcp_indexed_logicalclusters{job="warren"})
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "No replica of the front-proxy is left that knows its shards."}
      - alert: WarrenNoLeader
        expr: sum by (cluster, namespace, service, shard) (leader_election_master_status{job="warren"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No replica runs the controllers of shard {{ $labels.shard }}."}
      - alert: WarrenSeveralLeaders
        expr: sum by (cluster, namespace, service, shard) (leader_election_master_status{job="warren"}) > 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Several replicas run the controllers of shard {{ $labels.shard }}."}
      - alert: WarrenRequestsFail
        expr: |
          sum without (verb, group, resource, code) (rate(apiserver_request_total{job="warren", code=~"5.."}[5m]))
            / sum without (verb, group, resource, code) (rate(apiserver_request_total{job="warren"}[5m])) > 0.05
          or
          sum without (method, code) (rate(proxy_request_duration_seconds_count{job="warren", code=~"5.."}[5m]))
            / sum without (method, code) (rate(proxy_request_duration_seconds_count{job="warren"}[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "Over 5% of the requests to {{ $labels.instance }} fail."}
      # A quantile would guess where in their bucket the requests lie, and the buckets are wide.
      - alert: WarrenRequestsSlow
        expr: |
          sum without (verb, group, resource, le)
              (rate(apiserver_request_duration_seconds_bucket{job="warren", verb!="OTHER", le="1.024"}[5m]))
            / sum without (verb, group, resource)
              (rate(apiserver_request_duration_seconds_count{job="warren", verb!="OTHER"}[5m])) < 0.99
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Over 1% of the requests to {{ $labels.instance }} take more than a second."}
      - alert: WarrenEtcdFails
        expr: sum without (operation) (rate(etcd_request_errors_total{job="warren"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Calls from {{ $labels.instance }} to etcd keep failing."}
      - alert: WarrenKMSFails
        expr: warren_kms_plugins_failing{job="warren"} > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "A KMS plugin of {{ $labels.instance }} fails, so that server could not start again."}
      - alert: WarrenEncryptionReloadFails
        expr: increase(apiserver_encryption_config_controller_automatic_reloads_total{job="warren", status="failure"}[5m]) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} refuses its changed encryption configuration."}
      - alert: WarrenDiskFails
        expr: increase(warren_disk_commit_errors_total{job="warren"}[5m]) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot write to its disk."}
      - alert: WarrenWorkspaceDamaged
        expr: warren_damaged_clusters{job="warren"} > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot load a workspace, since its stored data is damaged."}
      - alert: WarrenStoreNearlyFull
        expr: >-
          warren_stored_bytes{job="warren"} / warren_max_stored_bytes{job="warren"} > 0.8
            or warren_stored_size_bytes{job="warren"} / warren_max_stored_size_bytes{job="warren"} > 0.8
            or warren_resident_memory_bytes{job="warren"} / warren_max_resident_memory_bytes{job="warren"} > 0.8
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} holds over 80% of the data that it has room for."}
      - alert: WarrenEtcdNearlyFull
        expr: warren_etcd_used_bytes{job="warren"} / warren_etcd_quota_bytes{job="warren"} > 0.85
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The etcd of {{ $labels.instance }} uses over 85% of its quota."}
      - alert: WarrenControllersBehind
        expr: min_over_time(warren_controller_backlog{job="warren"}[15m]) > 1000
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The controllers on {{ $labels.instance }} do not catch up."}
      - alert: WarrenOutOfFiles
        expr: process_open_fds{job="warren"} / process_max_fds{job="warren"} > 0.8
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has used over 80% of its file descriptors."}
      - alert: WarrenAuditEventsLost
        expr: increase(apiserver_audit_error_total{job="warren"}[10m]) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} has lost events for its audit {{ $labels.plugin }}."}
      - alert: WarrenAuditRotationFails
        expr: increase(warren_audit_rotation_errors_total{job="warren"}[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot rotate its audit log."}
      - alert: WarrenLogFails
        expr: increase(warren_log_errors_total{job="warren"}[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot write its log."}
      - alert: WarrenCertificateExpires
        expr: warren_certificate_expiration_timestamp_seconds{job="warren"} - time() < 14 * 24 * 3600
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.subject }} in {{ $labels.file }} on {{ $labels.instance }} expires within 14 days."}
