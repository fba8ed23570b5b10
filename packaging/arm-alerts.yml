# Prometheus alerts for `arm-report serve --metrics`, scraped as the job `arm`. Name this file
# under `rule_files`, and set the thresholds of the first group to suit your service.
groups:
  - name: arm-transactions
    rules:
      # A thinned log's totals come in steps of ARM_INTERVAL, and its slow and failed transactions at
      # once. So the first two rules judge 15 minutes, which hold several steps of up to 5 minutes.
      # Their second halves, at half the share, end an alert when the trouble has passed.
      # A watch on a folder, or a wait for a lock, is open for as long as it needs to be.
      # send_wait, lease_break and smb.connect are waits for a client, and no requests.
      - alert: ArmTransactionsSlow
        expr: |
          histogram_quantile(0.99, sum by (job, instance, application, transaction, le) (
            rate(arm_transaction_duration_seconds_bucket{
              transaction!~"smb2.(change_notify|lock)|send_wait|lease_break|smb.connect"
            }[15m])
          )) > 1
          and histogram_quantile(0.995, sum by (job, instance, application, transaction, le) (
            rate(arm_transaction_duration_seconds_bucket[5m])
          )) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of {{ $labels.transaction }} on {{ $labels.instance }} take more than 1 s."
      # Routine errors, such as a missing desktop.ini, do not count, nor do a few mistyped passwords.
      # Each `or` is for an older `serve`, which does not tell routine errors apart.
      - alert: ArmTransactionsFailing
        expr: |
          (sum by (job, instance, application, transaction) (
            increase(arm_transactions_failed_unexpectedly_total[15m]) or increase(arm_transactions_failed_total[15m])
          ) >= 10)
            / sum by (job, instance, application, transaction) (increase(arm_transaction_duration_seconds_count[15m]))
            > 0.05
          and sum by (job, instance, application, transaction) (
            rate(arm_transactions_failed_unexpectedly_total[5m]) or rate(arm_transactions_failed_total[5m])
          )
            / sum by (job, instance, application, transaction) (rate(arm_transaction_duration_seconds_count[5m]))
            > 0.025
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.transaction }} on {{ $labels.instance }} fail."
      - alert: ArmTransactionStuck
        expr: |
          max by (job, instance, application, transaction) (
            arm_transaction_oldest_open_age_seconds{transaction!~"smb2.(change_notify|lock)|smb.connect"}
          ) > 300
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.transaction }} on {{ $labels.instance }} has been open for over 5 minutes."
      # An office is silent at night, and over a long weekend.
      - alert: ArmLogSilent
        expr: arm_log_last_record_age_seconds > 5 * 24 * 3600
        labels: {severity: info}
        annotations:
          summary: "Nothing has been recorded on {{ $labels.instance }} for 5 days."

  - name: arm-measurement
    rules:
      - alert: ArmMetricsDown
        expr: up{job="arm"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "arm-report on {{ $labels.instance }} does not answer, or is still reading its backlog."
      - alert: ArmTransactionsLost
        expr: sum by (job, instance) (increase(arm_transactions_lost_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A recorder on {{ $labels.instance }} loses transactions. Check its disk and ARM_BUFFER."
      # The second half is for a gap before the first scrape, which `increase` cannot see.
      - alert: ArmLogGap
        expr: |
          sum by (job, instance, cause) (
            increase(arm_log_gaps_total[15m]) > 0
            or (arm_log_gaps_total > 0 unless arm_log_gaps_total offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: "Logs on {{ $labels.instance }} may have been deleted unread. Raise ARM_LOG_MAX or ARM_LOG_KEEP."
      - alert: ArmLogUnavailable
        expr: arm_logs_unavailable > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A log on {{ $labels.instance }} is {{ $labels.cause }}."
      - alert: ArmLogDamaged
        expr: sum by (job, instance) (increase(arm_log_skipped_lines_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "arm-report on {{ $labels.instance }} skips lines. Its standard error says which."
      # A start of `serve` gives a few of these, once. `for` outlasts that.
      - alert: ArmStartsMissing
        expr: sum by (job, instance) (increase(arm_log_stops_without_start_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Stops on {{ $labels.instance }} keep coming without their starts, so part of the log is missed."
      - alert: ArmLimitReached
        expr: |
          sum by (job, instance) (
            increase(arm_overflow_transactions_total[15m]) + increase(arm_overflow_quantities_total[15m])
          ) > 0
        labels: {severity: info}
        annotations:
          summary: "arm-report on {{ $labels.instance }} has too many label sets or quantities to tell apart."
