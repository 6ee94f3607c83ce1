# promtool test rules examples/monitoring/rules_test.yml
rule_files:
  - rules.yml

tests:
  - name: Only a low score with enough rows behind it fires
    interval: 1m
    input_series:
      - { series: 'streamprc_recall{class="fraud", country="FR"}', values: 0.4x10 }
      - { series: 'streamprc_precision{class="fraud", country="FR"}', values: 0.4x10 }
      - { series: 'streamprc_true_positives{class="fraud", country="FR"}', values: 40x10 }
      - { series: 'streamprc_false_negatives{class="fraud", country="FR"}', values: 60x10 }
      - { series: 'streamprc_false_positives{class="fraud", country="FR"}', values: 60x10 }

      - { series: 'streamprc_recall{class="fraud", country="ES"}', values: 0.33x10 }
      - { series: 'streamprc_precision{class="fraud", country="ES"}', values: 0.33x10 }
      - { series: 'streamprc_true_positives{class="fraud", country="ES"}', values: 33x10 }
      - { series: 'streamprc_false_negatives{class="fraud", country="ES"}', values: 66x10 }
      - { series: 'streamprc_false_positives{class="fraud", country="ES"}', values: 66x10 }

      - { series: 'streamprc_recall{class="fraud", country="DE"}', values: 0.8x10 }
      - { series: 'streamprc_precision{class="fraud", country="DE"}', values: 0.5x10 }
      - { series: 'streamprc_true_positives{class="fraud", country="DE"}', values: 800x10 }
      - { series: 'streamprc_false_negatives{class="fraud", country="DE"}', values: 200x10 }
      - { series: 'streamprc_false_positives{class="fraud", country="DE"}', values: 800x10 }
    alert_rule_test:
      - { eval_time: 4m, alertname: RecallLow, exp_alerts: [] }
      - eval_time: 5m
        alertname: RecallLow
        exp_alerts:
          - exp_labels: { class: fraud, country: FR, severity: warning }
            exp_annotations: { summary: "Recall of fraud is 0.40, under 0.8" }
      - eval_time: 5m
        alertname: PrecisionLow
        exp_alerts:
          - exp_labels: { class: fraud, country: FR, severity: warning }
            exp_annotations: { summary: "Precision of fraud is 0.40, under 0.5" }

  - name: Missing data fires
    interval: 1m
    input_series:
      - { series: 'streamprc_data_age_seconds{job="bad"}', values: 90000x60 }
      - { series: 'streamprc_source_up{job="bad"}', values: 0x60 }
      - { series: 'streamprc_join_orphaned_total{job="bad"}', values: 0+10x60 }
      - { series: 'streamprc_join_matched_total{job="bad"}', values: 0+1x60 }

      - { series: 'streamprc_data_age_seconds{job="good"}', values: 60x60 }
      - { series: 'streamprc_source_up{job="good"}', values: 1x60 }
      - { series: 'streamprc_join_orphaned_total{job="good"}', values: 0+10x60 }
      - { series: 'streamprc_join_matched_total{job="good"}', values: 0+100x60 }
    alert_rule_test:
      - eval_time: 1h
        alertname: ScoresStale
        exp_alerts:
          - exp_labels: { job: bad, severity: warning }
            exp_annotations: { summary: The newest row counted is 1d 1h 0m 0s old }
      - eval_time: 1h
        alertname: ScoresUnreadable
        exp_alerts:
          - exp_labels: { job: bad, severity: warning }
            exp_annotations:
              summary: The collector cannot read its source; the service's log says why
      - eval_time: 1h
        alertname: LabelsOrphaned
        exp_alerts:
          - exp_labels: { job: bad, severity: warning }
            exp_annotations:
              summary: Most labels find no prediction; check their ids, and the join's wait
