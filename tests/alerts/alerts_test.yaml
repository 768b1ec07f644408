# For `promtool test rules`. In each case `bad` must fire and `good` must not.
rule_files: [../../charts/rekindle/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a first failed wake fires, and an old one does not
    interval: 1m
    input_series:
      - {series: 'rekindle_cluster_wakes_total{service_id="bad", outcome="Failed"}', values: "_x50 1x20"}
      - {series: 'rekindle_cluster_wakes_total{service_id="again", outcome="Failed"}', values: "1x50 2x20"}
      - {series: 'rekindle_cluster_wakes_total{service_id="good", outcome="Failed"}', values: "1x70"}
      - {series: 'rekindle_cluster_wakes_total{service_id="good", outcome="Succeeded"}', values: "0+1x70"}
    promql_expr_test:
      - expr: &firing sum by (alertname, service_id, pool) (ALERTS{alertstate="firing", alertname!="RekindleDown"})
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="RekindleWakeFailing", service_id="bad"}', value: 1}
          - {labels: '{alertname="RekindleWakeFailing", service_id="again"}', value: 1}
  - name: slow wakes
    interval: 1m
    input_series:
      - {series: 'rekindle_cluster_phase{service_id="bad", phase="Pending"}', values: "0 1x10"}
      - {series: 'rekindle_cluster_phase{service_id="good", phase="Pending"}', values: "_x8 1x2"}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: [{labels: '{alertname="RekindleWakeSlow", service_id="bad"}', value: 1}]}
  - name: unavailable
    interval: 1m
    input_series:
      - {series: 'rekindle_cluster_phase{service_id="bad", phase="Unavailable"}', values: "1x10"}
      - {series: 'rekindle_cluster_phase{service_id="good", phase="Unavailable"}', values: "0x7 1x2"}
    alert_rule_test:
      - alertname: RekindleClusterUnavailable
        eval_time: 10m
        exp_alerts:
          - exp_labels: {service_id: bad, phase: Unavailable, severity: critical}
            exp_annotations:
              summary: bad should be running, and its driver is failing or out of reach.
              action: "`rekindle doctor bad` names the cause."
  - name: a few typos are no failure rate
    interval: 1m
    input_series:
      - {series: 'rekindle_executions_total{service_id="bad", outcome="Failed"}', values: "0+2x60"}
      - {series: 'rekindle_executions_total{service_id="bad", outcome="Succeeded"}', values: "0+1x60"}
      - {series: 'rekindle_executions_total{service_id="good", outcome="Failed"}', values: "0+2x60"}
      - {series: 'rekindle_executions_total{service_id="good", outcome="Succeeded"}', values: "0+9x60"}
      - {series: 'rekindle_executions_total{service_id="quiet", outcome="Failed"}', values: "_x40 3x20"}
    promql_expr_test:
      - {expr: *firing, eval_time: 60m, exp_samples: [{labels: '{alertname="RekindleFailureRateHigh", service_id="bad"}', value: 1}]}
  - name: dropped records
    interval: 1m
    input_series:
      - {series: 'rekindle_records_dropped_total{service_id="bad"}', values: "0x25 4x5"}
      - {series: 'rekindle_records_dropped_total{service_id="good"}', values: "4x25 0x5"}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m, exp_samples: [{labels: '{alertname="RekindleRecordsDropped", service_id="bad"}', value: 1}]}
  - name: a pool outside its windows is meant to be empty
    interval: 1m
    input_series:
      - {series: 'rekindle_pool_standbys{pool="bad", state="warm"}', values: "0x20"}
      - {series: 'rekindle_pool_standbys{pool="bad", state="wanted"}', values: "1x20"}
      - {series: 'rekindle_pool_standbys{pool="good", state="warm"}', values: "0x20"}
      - {series: 'rekindle_pool_standbys{pool="good", state="wanted"}', values: "0x20"}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: [{labels: '{alertname="RekindlePoolEmpty", pool="bad"}', value: 1}]}
  - name: a cluster that sleeps may be idle for any time
    interval: 1m
    input_series:
      - {series: 'rekindle_cluster_idle_seconds{service_id="bad"}', values: "10800+60x10"}
      - {series: 'rekindle_cluster_phase{service_id="bad", phase="Running"}', values: "1x10"}
      - {series: 'rekindle_cluster_idle_seconds{service_id="good"}', values: "10800+60x10"}
      - {series: 'rekindle_cluster_phase{service_id="good", phase="Running"}', values: "0x10"}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: [{labels: '{alertname="RekindleAwakeWithNoWork", service_id="bad"}', value: 1}]}
  - name: no leader
    interval: 1m
    input_series:
      - {series: rekindle_leader, values: "1x10 stale"}
    promql_expr_test:
      - {expr: &down 'count(ALERTS{alertstate="firing"})', eval_time: 10m, exp_samples: []}
      - {expr: *down, eval_time: 20m, exp_samples: [{labels: "{}", value: 1}]}
