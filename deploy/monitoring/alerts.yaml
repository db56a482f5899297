# Prometheus rules for a scrape job named "tenantry". docs/operations.md says what to do about each alert.
groups:
  - name: tenantry
    rules:
      - alert: TenantryDown
        expr: up{job="tenantry"} == 0 or absent(up{job="tenantry"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: 'Prometheus cannot scrape {{ or $labels.instance "any replica" }}'
      - alert: TenantryNotReady
        expr: tenantry_ready == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is not ready"
      - alert: TenantryClusterUnreachable
        expr: tenantry_cluster_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} reaches no broker of cluster {{ $labels.cluster }}"
      - alert: TenantryBrokerUnreachable
        # A broker that the cluster no longer lists has no series, so this counts those that answer.
        expr: >-
          sum by (instance, cluster) (tenantry_broker_up)
          < max_over_time(count by (instance, cluster) (tenantry_broker_up)[1h:1m])
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} reaches only {{ $value }} brokers of cluster {{ $labels.cluster }}"
      - alert: TenantryBrokerUnserved
        expr: tenantry_unserved_brokers > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has no port for {{ $value }} brokers on listener {{ $labels.listener }}"
      - alert: TenantryFailedOver
        expr: tenantry_failed_over == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} sends the writes of listener {{ $labels.listener }} to a standby cluster"
      - alert: TenantryStateOld
        expr: tenantry_state_age_seconds > 600
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has not seen the state topic for {{ $value }} s, and may miss revocations"
      - alert: TenantryAuditLogFailing
        expr: tenantry_audit_log_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot write its audit log, and refuses all changes but revocations"
      - alert: TenantryLogLinesDropped
        expr: rate(tenantry_log_lines_dropped_total[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is losing log lines"
      - alert: TenantryReloadRefused
        expr: tenantry_last_reload_successful == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} refused its policy files, and serves an older policy"
      - alert: TenantryRestarting
        expr: changes(process_start_time_seconds{job="tenantry"}[30m]) > 2
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} restarted {{ $value }} times in 30 minutes"
      - alert: TenantryConnectionsNearLimit
        expr: tenantry_open_connections / tenantry_max_connections > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its limit on connections"
      - alert: TenantryFilesNearLimit
        expr: process_open_fds{job="tenantry"} / process_max_fds{job="tenantry"} > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its limit on open files"
      - alert: TenantryProduceSlow
        expr: >-
          histogram_quantile(0.99,
          sum by (instance, le) (rate(tenantry_request_duration_seconds_bucket{api="Produce"}[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "One write in 100 through {{ $labels.instance }} takes over a second"
      - alert: TenantryLoginsFailing
        expr: sum(rate(tenantry_failed_logins_total[5m])) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanize }} logins fail each second"
      - alert: TenantryNamespaceAtConnectionQuota
        expr: sum by (namespace) (rate(tenantry_refused_connections_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The connection quota of {{ $labels.namespace }} turns clients away"
      - alert: TenantryNamespaceRefused
        expr: sum by (namespace) (rate(tenantry_refusals_total[5m])) > 0.5
        for: 15m
        labels: { severity: info }
        annotations:
          summary: "Clients of {{ $labels.namespace }} get {{ $value | humanize }} refusals each second"
      - alert: TenantryNamespaceThrottled
        expr: sum by (namespace) (rate(tenantry_throttle_seconds_total[5m])) > 0.25
        for: 15m
        labels: { severity: info }
        annotations:
          summary: "A quota keeps clients of {{ $labels.namespace }} waiting"
      - alert: TenantryQuotaNearlyFull
        # Rates only slow a client down. Beyond these quotas, its requests fail.
        expr: >-
          max by (quota, tenant, namespace) (tenantry_quota_used{quota=~"stored_bytes|topics|partitions|groups"}
          / (tenantry_quota_limit > 0)) > 0.9
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ or $labels.namespace $labels.tenant }} uses {{ $value | humanizePercentage }} of its {{ $labels.quota }}"
      - alert: TenantryStorageUnknown
        expr: tenantry_storage_known == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot measure storage, so it neither limits nor bills it"
      - alert: TenantryUsageNotWritten
        expr: tenantry_usage_up == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot write its usage, and would lose it if it stopped"
      - alert: TenantryUsageDamaged
        expr: increase(tenantry_usage_damaged_records_total[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has passed over a damaged usage record"
      - alert: TenantryDemandNotExchanged
        expr: tenantry_demand_exchange_up == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} does not hear from the other replicas, and keeps its last share of each quota"
      - alert: TenantryGroupFallingBehind
        expr: >-
          max by (namespace, group) (tenantry_group_lag) > 1000
          and max by (namespace, group) (deriv(tenantry_group_lag[15m])) > 0
        for: 30m
        labels: { severity: info }
        annotations:
          summary: "Group {{ $labels.group }} of {{ $labels.namespace }} is {{ $value | humanize }} records behind, and rising"
      - alert: TenantrySchemaRequestsFailing
        expr: sum by (instance) (rate(tenantry_schema_requests_total{result="failed"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The schema registry is failing the requests of {{ $labels.instance }}"
