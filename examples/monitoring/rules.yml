# Alerts on the metrics of streamprc's Collector. Set the floors and supports to suit your model.
#
# A score counts only with enough rows behind it: of three positives, one miss is a recall of 0.67.
# The score rules watch every class, segment and window that is exported. To watch fewer, add a
# selector to the score: streamprc_recall{ago="7d"} is the view in which no label is pending.
groups:
  - name: streamprc
    rules:
      - alert: RecallLow
        expr: >-
          streamprc_recall < 0.8
          and (streamprc_true_positives + streamprc_false_negatives) >= 100
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Recall of {{ $labels.class }} is {{ printf "%.2f" $value }}, under 0.8'

      - alert: PrecisionLow
        expr: >-
          streamprc_precision < 0.5
          and (streamprc_true_positives + streamprc_false_positives) >= 100
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Precision of {{ $labels.class }} is {{ printf "%.2f" $value }}, under 0.5'

      # The score rules are silent without data, so these watch the data itself.
      - alert: ScoresStale
        # Behind a join, allow for the time that the quickest labels take.
        expr: streamprc_data_age_seconds > 86400
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The newest row counted is {{ $value | humanizeDuration }} old

      - alert: ScoresUnreadable
        expr: streamprc_source_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The collector cannot read its source; the service's log says why

      - alert: LabelsOrphaned
        expr: >-
          increase(streamprc_join_orphaned_total[1h]) >= 100
          and increase(streamprc_join_orphaned_total[1h]) > increase(streamprc_join_matched_total[1h])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Most labels find no prediction; check their ids, and the join's wait
