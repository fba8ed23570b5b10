# For `promtool test rules`, with thinned logs: each minute's failed and slow transactions come at
# once, and the totals of the rest every 5 minutes. There are 1,000 transactions a minute.
rule_files: [../../../packaging/arm-alerts.yml]
# As in a real server, a window then ends between scrapes, and one of 5 minutes can miss the totals.
evaluation_interval: 30s

tests:
  - name: with 2% failed and 0.4% slow, nothing is even pending once totals have come
    interval: 1m
    input_series:
      - series: 'arm_transactions_failed_total{instance="fs1",transaction="read"}'
        values: 0+20x39
      - series: 'arm_transaction_duration_seconds_count{instance="fs1",transaction="read"}'
        values: 0+24x4 5000+24x4 10000+24x4 15000+24x4 20000+24x4 25000+24x4 30000+24x4 35000+24x4
      - series: 'arm_transaction_duration_seconds_bucket{instance="fs1",transaction="read",le="1"}'
        values: 0+20x4 4980+20x4 9960+20x4 14940+20x4 19920+20x4 24900+20x4 29880+20x4 34860+20x4
      - series: 'arm_transaction_duration_seconds_bucket{instance="fs1",transaction="read",le="2.5"}'
        values: 0+24x4 5000+24x4 10000+24x4 15000+24x4 20000+24x4 25000+24x4 30000+24x4 35000+24x4
      - series: 'arm_transaction_duration_seconds_bucket{instance="fs1",transaction="read",le="+Inf"}'
        values: 0+24x4 5000+24x4 10000+24x4 15000+24x4 20000+24x4 25000+24x4 30000+24x4 35000+24x4
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[33m])', eval_time: 39m}
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[39m])', eval_time: 39m}

  - name: with 6% failed and 1.2% slow, both fire without a break
    interval: 1m
    input_series:
      - series: 'arm_transactions_failed_total{instance="fs1",transaction="read"}'
        values: 0+60x39
      - series: 'arm_transaction_duration_seconds_count{instance="fs1",transaction="read"}'
        values: 0+72x4 5000+72x4 10000+72x4 15000+72x4 20000+72x4 25000+72x4 30000+72x4 35000+72x4
      - series: 'arm_transaction_duration_seconds_bucket{instance="fs1",transaction="read",le="1"}'
        values: 0+60x4 4940+60x4 9880+60x4 14820+60x4 19760+60x4 24700+60x4 29640+60x4 34580+60x4
      - series: 'arm_transaction_duration_seconds_bucket{instance="fs1",transaction="read",le="2.5"}'
        values: 0+72x4 5000+72x4 10000+72x4 15000+72x4 20000+72x4 25000+72x4 30000+72x4 35000+72x4
      - series: 'arm_transaction_duration_seconds_bucket{instance="fs1",transaction="read",le="+Inf"}'
        values: 0+72x4 5000+72x4 10000+72x4 15000+72x4 20000+72x4 25000+72x4 30000+72x4 35000+72x4
    promql_expr_test:
      - expr: sum by (alertname) (count_over_time(ALERTS{alertstate="firing"}[19m45s]))
        eval_time: 39m
        exp_samples:
          - {labels: '{alertname="ArmTransactionsFailing"}', value: 40}
          - {labels: '{alertname="ArmTransactionsSlow"}', value: 40}

  - name: one bad minute does not fire, though it stays in the longer window
    interval: 1m
    input_series:
      - series: 'arm_transactions_failed_total{instance="fs1",transaction="read"}'
        values: 0x11 1000x27
      - series: 'arm_transaction_duration_seconds_count{instance="fs1",transaction="read"}'
        values: 0x4 5000x4 10000x1 11000x2 15000x4 20000x4 25000x4 30000x4 35000x4
      - series: 'arm_transaction_duration_seconds_bucket{instance="fs1",transaction="read",le="1"}'
        values: 0x4 5000x4 10000x4 14000x4 19000x4 24000x4 29000x4 34000x4
      - series: 'arm_transaction_duration_seconds_bucket{instance="fs1",transaction="read",le="2.5"}'
        values: 0x4 5000x4 10000x1 11000x2 15000x4 20000x4 25000x4 30000x4 35000x4
      - series: 'arm_transaction_duration_seconds_bucket{instance="fs1",transaction="read",le="+Inf"}'
        values: 0x4 5000x4 10000x1 11000x2 15000x4 20000x4 25000x4 30000x4 35000x4
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[39m])', eval_time: 39m}
