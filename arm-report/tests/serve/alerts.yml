# For `promtool test rules`. In each test, fs1 is in trouble and fs2 is not.
rule_files: [../../../packaging/arm-alerts.yml]

tests:
  - name: slow
    interval: 1m
    input_series:
      - {series: 'arm_transaction_duration_seconds_bucket{instance="fs1",transaction="read",le="1"}', values: 0+90x20}
      - {series: 'arm_transaction_duration_seconds_bucket{instance="fs1",transaction="read",le="2.5"}', values: 0+100x20}
      - {series: 'arm_transaction_duration_seconds_bucket{instance="fs1",transaction="read",le="+Inf"}', values: 0+100x20}
      - {series: 'arm_transaction_duration_seconds_bucket{instance="fs2",transaction="read",le="1"}', values: 0+999x20}
      - {series: 'arm_transaction_duration_seconds_bucket{instance="fs2",transaction="read",le="2.5"}', values: 0+1000x20}
      - {series: 'arm_transaction_duration_seconds_bucket{instance="fs2",transaction="read",le="+Inf"}', values: 0+1000x20}
      - {series: 'arm_transaction_duration_seconds_bucket{instance="fs2",transaction="smb2.change_notify",le="2.5"}', values: 0+1x20}
      - {series: 'arm_transaction_duration_seconds_bucket{instance="fs2",transaction="smb2.change_notify",le="+Inf"}', values: 0+1x20}
    alert_rule_test:
      - {eval_time: 5m, alertname: ArmTransactionsSlow}
      - eval_time: 15m
        alertname: ArmTransactionsSlow
        exp_alerts:
          - exp_labels: {instance: fs1, transaction: read, severity: warning}
            exp_annotations: {summary: Over 1% of read on fs1 take more than 1 s.}

  - name: failing
    interval: 1m
    input_series:
      - {series: 'arm_transaction_duration_seconds_count{instance="fs1",transaction="read",user="ann"}', values: 0+50x20}
      - {series: 'arm_transaction_duration_seconds_count{instance="fs1",transaction="read",user="bob"}', values: 0+50x20}
      - {series: 'arm_transactions_failed_total{instance="fs1",transaction="read",user="ann"}', values: 0+10x20}
      - {series: 'arm_transaction_duration_seconds_count{instance="fs2",transaction="read"}', values: 0+100x20}
      - {series: 'arm_transactions_failed_total{instance="fs2",transaction="read"}', values: 0+4x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: ArmTransactionsFailing
        exp_alerts:
          - exp_labels: {instance: fs1, transaction: read, severity: warning}
            exp_annotations: {summary: 10% of read on fs1 fail.}

  - name: an office, where only the writes of fs1 are in trouble
    interval: 1m
    input_series:
      - {series: 'arm_transaction_duration_seconds_count{instance="fs1",transaction="smb2.write"}', values: 0+100x30}
      - {series: 'arm_transactions_failed_total{instance="fs1",transaction="smb2.write"}', values: 0+30x30}
      - {series: 'arm_transactions_failed_unexpectedly_total{instance="fs1",transaction="smb2.write"}', values: 0+10x30}
      - {series: 'arm_transaction_duration_seconds_count{instance="fs2",transaction="smb2.create"}', values: 0+100x30}
      - {series: 'arm_transactions_failed_total{instance="fs2",transaction="smb2.create"}', values: 0+40x30}
      - {series: 'arm_transactions_failed_unexpectedly_total{instance="fs2",transaction="smb2.create"}', values: 0+1x30}
      - {series: 'arm_transaction_duration_seconds_count{instance="fs2",transaction="smb2.session_setup"}', values: 0+2x30}
      - {series: 'arm_transactions_failed_total{instance="fs2",transaction="smb2.session_setup"}', values: 0+0.25x30}
      - {series: 'arm_transactions_failed_unexpectedly_total{instance="fs2",transaction="smb2.session_setup"}', values: 0+0.25x30}
      - {series: 'arm_transaction_duration_seconds_bucket{instance="fs2",transaction="send_wait",le="1"}', values: 0+9x30}
      - {series: 'arm_transaction_duration_seconds_bucket{instance="fs2",transaction="send_wait",le="2.5"}', values: 0+10x30}
      - {series: 'arm_transaction_duration_seconds_bucket{instance="fs2",transaction="send_wait",le="+Inf"}', values: 0+10x30}
      - {series: 'arm_transaction_duration_seconds_bucket{instance="fs2",transaction="smb.connect",le="1"}', values: 0+9x30}
      - {series: 'arm_transaction_duration_seconds_bucket{instance="fs2",transaction="smb.connect",le="2.5"}', values: 0+10x30}
      - {series: 'arm_transaction_duration_seconds_bucket{instance="fs2",transaction="smb.connect",le="+Inf"}', values: 0+10x30}
      - {series: 'arm_transaction_duration_seconds_bucket{instance="fs2",transaction="lease_break",le="1"}', values: 0+9x30}
      - {series: 'arm_transaction_duration_seconds_bucket{instance="fs2",transaction="lease_break",le="2.5"}', values: 0+10x30}
      - {series: 'arm_transaction_duration_seconds_bucket{instance="fs2",transaction="lease_break",le="+Inf"}', values: 0+10x30}
      - {series: 'arm_transaction_oldest_open_age_seconds{instance="fs2",transaction="smb.connect"}', values: 0+60x30}
      - {series: 'arm_log_last_record_age_seconds{instance="fs3"}', values: 220000+60x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{instance!="fs1"}[30m])', eval_time: 30m}
    alert_rule_test:
      - eval_time: 30m
        alertname: ArmTransactionsFailing
        exp_alerts:
          - exp_labels: {instance: fs1, transaction: smb2.write, severity: warning}
            exp_annotations: {summary: 10% of smb2.write on fs1 fail.}

  - name: gauges
    interval: 1m
    input_series:
      - {series: 'arm_transaction_oldest_open_age_seconds{instance="fs1",transaction="read"}', values: 0+60x10}
      - {series: 'arm_transaction_oldest_open_age_seconds{instance="fs2",transaction="read"}', values: 2x10}
      - {series: 'arm_transaction_oldest_open_age_seconds{instance="fs2",transaction="smb2.change_notify"}', values: 0+60x10}
      - {series: 'arm_log_last_record_age_seconds{instance="fs1"}', values: 431700+60x10}
      - {series: 'arm_log_last_record_age_seconds{instance="fs2"}', values: 0+60x10}
      - {series: 'up{job="arm",instance="fs1"}', values: 0x10}
      - {series: 'up{job="arm",instance="fs2"}', values: 1x5 0x4}
      - {series: 'arm_logs_unavailable{instance="fs1",cause="unreadable"}', values: 1x10}
      - {series: 'arm_logs_unavailable{instance="fs2",cause="missing"}', values: 0x7 1x2}
    alert_rule_test:
      - eval_time: 9m
        alertname: ArmTransactionStuck
        exp_alerts:
          - exp_labels: {instance: fs1, transaction: read, severity: warning}
            exp_annotations: {summary: A read on fs1 has been open for over 5 minutes.}
      - eval_time: 9m
        alertname: ArmLogSilent
        exp_alerts:
          - exp_labels: {instance: fs1, severity: info}
            exp_annotations: {summary: Nothing has been recorded on fs1 for 5 days.}
      - eval_time: 9m
        alertname: ArmMetricsDown
        exp_alerts:
          - exp_labels: {job: arm, instance: fs1, severity: warning}
            exp_annotations: {summary: "arm-report on fs1 does not answer, or is still reading its backlog."}
      - eval_time: 9m
        alertname: ArmLogUnavailable
        exp_alerts:
          - exp_labels: {instance: fs1, cause: unreadable, severity: warning}
            exp_annotations: {summary: A log on fs1 is unreadable.}

  - name: counters, where fs2 restarts with old trouble in its backlog
    interval: 1m
    input_series:
      - {series: 'arm_transactions_lost_total{instance="fs1"}', values: 0x15 7x15}
      - {series: 'arm_transactions_lost_total{instance="fs2",serving_since="a"}', values: 9x15 stale}
      - {series: 'arm_transactions_lost_total{instance="fs2",serving_since="b"}', values: _x16 4x15}
      - {series: 'arm_log_skipped_lines_total{instance="fs1"}', values: 0x15 1x15}
      - {series: 'arm_log_skipped_lines_total{instance="fs2"}', values: 3x30}
      - {series: 'arm_log_stops_without_start_total{instance="fs1"}', values: 0+2x30}
      - {series: 'arm_log_stops_without_start_total{instance="fs2"}', values: 0x15 5x15}
      - {series: 'arm_overflow_transactions_total{instance="fs1"}', values: 0+5x30}
      - {series: 'arm_overflow_quantities_total{instance="fs1"}', values: 0x30}
      - {series: 'arm_overflow_transactions_total{instance="fs2"}', values: 0x30}
      - {series: 'arm_overflow_quantities_total{instance="fs2"}', values: 0x30}
    alert_rule_test:
      - eval_time: 18m
        alertname: ArmTransactionsLost
        exp_alerts:
          - exp_labels: {instance: fs1, severity: warning}
            exp_annotations: {summary: A recorder on fs1 loses transactions. Check its disk and ARM_BUFFER.}
      - eval_time: 18m
        alertname: ArmLogDamaged
        exp_alerts:
          - exp_labels: {instance: fs1, severity: warning}
            exp_annotations: {summary: arm-report on fs1 skips lines. Its standard error says which.}
      - eval_time: 18m
        alertname: ArmStartsMissing
        exp_alerts:
          - exp_labels: {instance: fs1, severity: warning}
            exp_annotations: {summary: "Stops on fs1 keep coming without their starts, so part of the log is missed."}
      - eval_time: 18m
        alertname: ArmLimitReached
        exp_alerts:
          - exp_labels: {instance: fs1, severity: info}
            exp_annotations: {summary: arm-report on fs1 has too many label sets or quantities to tell apart.}

  - name: a gap before the first scrape, and a later one
    interval: 1m
    input_series:
      - {series: 'arm_log_gaps_total{instance="fs1",cause="rotation"}', values: 1x30 2x30}
      - {series: 'arm_log_gaps_total{instance="fs2",cause="rotation"}', values: 0x60}
    alert_rule_test:
      - eval_time: 2m
        alertname: ArmLogGap
        exp_alerts: &gap
          - exp_labels: {instance: fs1, cause: rotation, severity: warning}
            exp_annotations: {summary: Logs on fs1 may have been deleted unread. Raise ARM_LOG_MAX or ARM_LOG_KEEP.}
      - {eval_time: 25m, alertname: ArmLogGap}
      - {eval_time: 35m, alertname: ArmLogGap, exp_alerts: *gap}
      - {eval_time: 55m, alertname: ArmLogGap}
