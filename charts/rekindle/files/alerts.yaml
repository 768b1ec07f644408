# A counter's series appears with its first event, which increase() alone would miss. Hence `unless … offset`.
groups:
  - name: rekindle
    rules:
      - alert: RekindleWakeFailing
        expr: >-
          sum by (service_id) (
            (rekindle_cluster_wakes_total{outcome="Failed"} unless rekindle_cluster_wakes_total offset 30m)
            or increase(rekindle_cluster_wakes_total{outcome="Failed"}[30m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service_id }} gave up on a start."
          action: "`rekindle doctor {{ $labels.service_id }}` names the cause."
      - alert: RekindleWakeSlow
        expr: >-
          min_over_time(rekindle_cluster_phase{phase="Pending"}[5m]) == 1 and rekindle_cluster_phase offset 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service_id }} has been starting for five minutes."
          action: "`rekindle doctor {{ $labels.service_id }}` says whether it waits for a node, an image or Spark."
      - alert: RekindleClusterUnavailable
        expr: rekindle_cluster_phase{phase="Unavailable"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service_id }} should be running, and its driver is failing or out of reach."
          action: "`rekindle doctor {{ $labels.service_id }}` names the cause."
      - record: service_id_outcome:rekindle_executions:increase30m
        expr: >-
          sum by (service_id, outcome) (
            (rekindle_executions_total unless rekindle_executions_total offset 30m)
            or increase(rekindle_executions_total[30m])
          )
      - alert: RekindleFailureRateHigh
        expr: >-
          sum by (service_id) (service_id_outcome:rekindle_executions:increase30m{outcome=~"Failed|Unknown"}) >= 10
          > sum by (service_id) (service_id_outcome:rekindle_executions:increase30m) / 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over half of the executions on {{ $labels.service_id }} fail."
          action: "`rekindle executions --cluster {{ $labels.service_id }} --status failed,unknown` lists them."
      - alert: RekindleRecordsDropped
        expr: increase(rekindle_records_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Queries on {{ $labels.service_id }} have left no record."
          action: Raise the Helm value records.writesPerSecond, or turn off spec.records on the busiest cluster.
      - alert: RekindlePoolEmpty
        expr: >-
          rekindle_pool_standbys{state="warm"} == 0 and ignoring (state) rekindle_pool_standbys{state="wanted"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The pool {{ $labels.pool }} has no warm standby, so its clusters start cold."
          action: "`kubectl describe sparkpool` says what blocks it. If it is only in demand, raise spec.standby."
      - alert: RekindleAwakeWithNoWork
        expr: >-
          rekindle_cluster_idle_seconds > 3 * 3600 and ignoring (phase) rekindle_cluster_phase{phase="Running"} == 1
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.service_id }} has held its pods for three hours with no work."
          action: Shorten its idleTimeout or its keepRunning windows, or set the Helm value bounds.maxIdleTimeout.
      - alert: RekindleDown
        expr: absent(rekindle_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the operator can be scraped as the leader. If none leads, no query gets through.
          action: Read the logs of the operator's pods, and check Prometheus's target.
