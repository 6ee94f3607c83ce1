# Alerts on the metrics of `streamprc watch` and of the Collector.
#
# label_replace keeps segments apart if one of your keys is named severity, as the alerts' label is.
groups:
  # `watch` decides these itself, allowing for bursts, for many segments and for looking often.
  - name: streamprc incidents
    rules:
      - alert: ModelWorse
        expr: >-
          label_replace(
            streamprc_incident{kind="score"} == 1,
            "segment_severity", "$1", "severity", "(.+)")
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'The model''s {{ $labels.score }} has fallen; the monitor''s page says since when and where'

      - alert: UnderFloor
        expr: >-
          label_replace(
            streamprc_incident{kind="floor"} == 1,
            "segment_severity", "$1", "severity", "(.+)")
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'The model''s {{ $labels.score }} is clearly under its --floor'

      - alert: ModelChanged
        expr: >-
          label_replace(
            streamprc_incident{kind=~"estimate|flag_rate"} == 1,
            "segment_severity", "$1", "severity", "(.+)")
        for: 5m
        labels:
          severity: info
        annotations:
          summary: The predictions have changed; labels will tell if the model is worse

      - alert: FeedDry
        expr: >-
          label_replace(
            streamprc_incident{kind=~"rows|labels"} == 1,
            "segment_severity", "$1", "severity", "(.+)")
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'The feed of {{ $labels.kind }} has dried up'

      # Only the positive class is exported with no predictions.
      - alert: NothingFlagged
        expr: >-
          label_replace(
            (streamprc_predictions == 0
              and ignoring (class) sum without (class) (streamprc_predictions) >= 1000)
            or (streamprc_true_positives + streamprc_false_positives == 0
              and ignoring (class) streamprc_rows >= 1000
              and ignoring (class) count without (class) (streamprc_true_positives) == 1
              unless on (job, instance) streamprc_predictions),
            "segment_severity", "$1", "severity", "(.+)")
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The model flags nothing

  # A Collector has no incidents, so these fire when a score's whole 95% interval is under a floor.
  # Set each floor well under the usual score. Weighted rows have no interval, and need 100 rows.
  - name: streamprc scores of a Collector
    rules:
      - alert: RecallLow
        expr: >-
          label_replace(
            (streamprc_settled_recall_upper < 0.8
              or streamprc_recall_upper < 0.8
              or (streamprc_settled_recall < 0.8 and streamprc_settled_positive_rows >= 100)
              or (streamprc_recall < 0.8 and streamprc_positive_rows >= 100))
            unless on (job, instance) streamprc_incident,
            "segment_severity", "$1", "severity", "(.+)")
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Recall of {{ $labels.class }} is {{ printf "%.2f" $value }} at best, under 0.8'

      - alert: PrecisionLow
        expr: >-
          label_replace(
            (streamprc_settled_precision_upper < 0.5
              or streamprc_precision_upper < 0.5
              or (streamprc_settled_precision < 0.5 and streamprc_settled_flagged_rows >= 100)
              or (streamprc_precision < 0.5 and streamprc_flagged_rows >= 100))
            unless on (job, instance) streamprc_incident,
            "segment_severity", "$1", "severity", "(.+)")
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Precision of {{ $labels.class }} is {{ printf "%.2f" $value }} at best, under 0.5'

  # The score rules are silent without data, so these watch the data itself.
  - name: streamprc health
    rules:
      # One that has gone is missed unless its job has as many as before, as after a move.
      - alert: MonitorDown
        expr: >-
          (last_over_time(streamprc_source_up[7d]) unless streamprc_source_up)
          and on (job) (
            count by (job) (streamprc_source_up)
              < quantile_over_time(0.9, count by (job) (streamprc_source_up)[1d:1m])
            or (count by (job) (last_over_time(streamprc_source_up[7d]))
              unless count by (job) (streamprc_source_up)))
          or (up == 0 and on (job, instance) last_over_time(streamprc_source_up[7d]))
          or (absent(streamprc_source_up) unless count(last_over_time(streamprc_source_up[7d])))
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The monitor does not answer

      - alert: MonitorUnwell
        expr: >-
          streamprc_healthy == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The monitor cannot count rows; its /healthz says why

      - alert: MonitorBehind
        expr: >-
          streamprc_ready == 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The monitor has been reading a backlog for half an hour

      - alert: LogSilent
        expr: >-
          streamprc_log_age_seconds > 3600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The newest row is {{ $value | humanizeDuration }} old

      # It fires sooner than FeedDry, which waits for the rows to settle. Set the age to suit.
      - alert: LabelsSilent
        expr: >-
          streamprc_label_age_seconds > 86400
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The newest label is {{ $value | humanizeDuration }} old

      # These three are for a Collector. Behind a join, allow for the time that the quickest labels take.
      - alert: ScoresStale
        expr: >-
          streamprc_data_age_seconds > 86400
          unless on (job, instance) streamprc_log_age_seconds
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The newest row counted is {{ $value | humanizeDuration }} old

      - alert: NoRows
        expr: >-
          streamprc_source_up == 1
          unless on (job, instance) (streamprc_rows > 0 or streamprc_data_age_seconds or streamprc_log_age_seconds)
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: No row has been counted since the start

      - alert: ScoresUnreadable
        expr: >-
          streamprc_source_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The collector cannot read its source; the service's log says why

      # Not increase(): a counter that falls back a little after a crash would count as all new.
      - alert: LabelsOrphaned
        expr: >-
          (streamprc_join_orphaned_total - streamprc_join_orphaned_total offset 1h) >= 100
          and (streamprc_join_orphaned_total - streamprc_join_orphaned_total offset 1h)
          > (streamprc_join_matched_total - streamprc_join_matched_total offset 1h)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Most labels find no prediction; check their ids, and the join's wait
