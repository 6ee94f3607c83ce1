# promtool test rules examples/monitoring/rules_test.yml
rule_files:
  - rules.yml

tests:
  - name: A score fires only if its whole interval is under the floor
    interval: 1m
    input_series:
      - { series: 'streamprc_settled_recall_upper{class="fraud", country="FR"}', values: 0.5x10 }
      - { series: 'streamprc_settled_recall{class="fraud", country="ES"}', values: 0.33x10 }
      - { series: 'streamprc_settled_recall_upper{class="fraud", country="ES"}', values: 0.81x10 }
      - { series: 'streamprc_recall{class="fraud", country="provisional"}', values: 0.1x10 }
      - { series: 'streamprc_precision_upper{class="fraud"}', values: 0.4x10 }
    alert_rule_test:
      - { eval_time: 4m, alertname: RecallLow, exp_alerts: [] }
      - eval_time: 5m
        alertname: RecallLow
        exp_alerts:
          - exp_labels: { class: fraud, country: FR, severity: warning }
            exp_annotations: { summary: "Recall of fraud is 0.50 at best, under 0.8" }
      - eval_time: 5m
        alertname: PrecisionLow
        exp_alerts:
          - exp_labels: { class: fraud, severity: warning }
            exp_annotations: { summary: "Precision of fraud is 0.40 at best, under 0.5" }

  - name: One heavy row is no evidence, but a hundred rows are
    interval: 1m
    input_series:
      - { series: 'streamprc_recall{class="fraud", country="ES"}', values: 0x10 }
      - { series: 'streamprc_false_negatives{class="fraud", country="ES"}', values: 120x10 }
      - { series: 'streamprc_positive_rows{class="fraud", country="ES"}', values: 1x10 }
      - { series: 'streamprc_recall{class="fraud", country="FR"}', values: 0.5x10 }
      - { series: 'streamprc_positive_rows{class="fraud", country="FR"}', values: 100x10 }
    alert_rule_test:
      - eval_time: 5m
        alertname: RecallLow
        exp_alerts:
          - exp_labels: { class: fraud, country: FR, severity: warning }
            exp_annotations: { summary: "Recall of fraud is 0.50 at best, under 0.8" }

  - name: A key may be named severity
    interval: 1m
    input_series:
      - { series: 'streamprc_recall_upper{class="fraud", severity="high"}', values: 0.5x10 }
      - { series: 'streamprc_recall_upper{class="fraud", severity="low"}', values: 0.5x10 }
    alert_rule_test:
      - eval_time: 5m
        alertname: RecallLow
        exp_alerts:
          - exp_labels: { class: fraud, segment_severity: high, severity: warning }
            exp_annotations: { summary: "Recall of fraud is 0.50 at best, under 0.8" }
          - exp_labels: { class: fraud, segment_severity: low, severity: warning }
            exp_annotations: { summary: "Recall of fraud is 0.50 at best, under 0.8" }

  - name: Each kind of incident fires its own alert, and a monitor's bounds fire none
    interval: 1m
    input_series:
      - { series: 'streamprc_incident{kind="score", score="recall", app="4.2"}', values: 1x10 }
      - { series: 'streamprc_incident{kind="floor", score="f1"}', values: 1x10 }
      - { series: 'streamprc_incident{kind="flag_rate", score="flag_rate"}', values: 1x10 }
      - { series: 'streamprc_incident{kind="labels", source="chargebacks.csv"}', values: 1x10 }
      - { series: 'streamprc_incident{kind="rows"}', values: 0x10 }
      - { series: 'streamprc_recall_upper{class="fraud"}', values: 0.79x10 }
    alert_rule_test:
      - { eval_time: 5m, alertname: RecallLow, exp_alerts: [] }
      - eval_time: 5m
        alertname: ModelWorse
        exp_alerts:
          - exp_labels: { kind: score, score: recall, app: "4.2", severity: warning }
            exp_annotations: { summary: "The model's recall has fallen; the monitor's page says since when and where" }
      - eval_time: 5m
        alertname: UnderFloor
        exp_alerts:
          - exp_labels: { kind: floor, score: f1, severity: warning }
            exp_annotations: { summary: "The model's f1 is clearly under its --floor" }
      - eval_time: 5m
        alertname: ModelChanged
        exp_alerts:
          - exp_labels: { kind: flag_rate, score: flag_rate, severity: info }
            exp_annotations: { summary: "The predictions have changed; labels will tell if the model is worse" }
      - eval_time: 5m
        alertname: FeedDry
        exp_alerts:
          - exp_labels: { kind: labels, source: chargebacks.csv, severity: warning }
            exp_annotations: { summary: "The feed of labels has dried up" }

  - name: A model that flags nothing fires, with or without a join
    interval: 1m
    input_series:
      - { series: 'streamprc_predictions{job="watch", class="fraud", version="v2"}', values: 0x10 }
      - { series: 'streamprc_predictions{job="watch", class="ok", version="v2"}', values: 5000x10 }
      - { series: 'streamprc_predictions{job="watch", class="fraud", version="new"}', values: 0x10 }
      - { series: 'streamprc_predictions{job="watch", class="ok", version="new"}', values: 9x10 }
      - { series: 'streamprc_true_positives{job="collector", class="fraud"}', values: 0x10 }
      - { series: 'streamprc_false_positives{job="collector", class="fraud"}', values: 0x10 }
      - { series: 'streamprc_rows{job="collector"}', values: 5000x10 }
    alert_rule_test:
      - eval_time: 5m
        alertname: NothingFlagged
        exp_alerts:
          - exp_labels: { job: watch, class: fraud, version: v2, severity: warning }
            exp_annotations: { summary: "The model flags nothing" }
          - exp_labels: { job: collector, class: fraud, severity: warning }
            exp_annotations: { summary: "The model flags nothing" }

  - name: A monitor that dies fires, also one of two, and one that moves to another pod does not
    interval: 1m
    input_series:
      - { series: 'streamprc_source_up{job="dead"}', values: 1x5 stale }
      - { series: 'streamprc_source_up{job="moved", instance="a"}', values: 1x5 stale }
      - { series: 'streamprc_source_up{job="moved", instance="b"}', values: _x6 1x30 }
      - { series: 'streamprc_source_up{job="two", instance="a"}', values: 1x5 stale }
      - { series: 'streamprc_source_up{job="two", instance="b"}', values: 1x30 }
    alert_rule_test:
      - eval_time: 20m
        alertname: MonitorDown
        exp_alerts:
          - exp_labels: { job: two, instance: a, severity: warning }
            exp_annotations: { summary: "The monitor does not answer" }
          - exp_labels: { job: dead, severity: warning }
            exp_annotations: { summary: "The monitor does not answer" }

  - name: A monitor that never answered fires
    interval: 1m
    input_series:
      - { series: 'up{job="fraud"}', values: 0x10 }
    alert_rule_test:
      - eval_time: 10m
        alertname: MonitorDown
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "The monitor does not answer" }

  - name: A dead log, a dead feed of labels and a sick monitor fire
    interval: 1m
    input_series:
      - { series: 'streamprc_log_age_seconds{job="bad"}', values: 7200x60 }
      - { series: 'streamprc_label_age_seconds{job="bad"}', values: 90000x60 }
      - { series: 'streamprc_healthy{job="bad"}', values: 0x60 }
      - { series: 'streamprc_ready{job="bad"}', values: 0x60 }
      - { series: 'streamprc_log_age_seconds{job="good"}', values: 5x60 }
      - { series: 'streamprc_label_age_seconds{job="good"}', values: 600x60 }
      - { series: 'streamprc_healthy{job="good"}', values: 1x60 }
      - { series: 'streamprc_ready{job="good"}', values: 1x60 }
    alert_rule_test:
      - eval_time: 1h
        alertname: LogSilent
        exp_alerts:
          - exp_labels: { job: bad, severity: warning }
            exp_annotations: { summary: "The newest row is 2h 0m 0s old" }
      - eval_time: 1h
        alertname: LabelsSilent
        exp_alerts:
          - exp_labels: { job: bad, severity: warning }
            exp_annotations: { summary: "The newest label is 1d 1h 0m 0s old" }
      - eval_time: 1h
        alertname: MonitorUnwell
        exp_alerts:
          - exp_labels: { job: bad, severity: warning }
            exp_annotations: { summary: "The monitor cannot count rows; its /healthz says why" }
      - eval_time: 1h
        alertname: MonitorBehind
        exp_alerts:
          - exp_labels: { job: bad, severity: warning }
            exp_annotations: { summary: "The monitor has been reading a backlog for half an hour" }

  - name: A collector without data fires
    interval: 1m
    input_series:
      - { series: 'streamprc_data_age_seconds{job="stale"}', values: 90000x70 }
      - { series: 'streamprc_source_up{job="unreadable"}', values: 0x70 }
      - { series: 'streamprc_source_up{job="restarted"}', values: 1x70 }
      - { series: 'streamprc_rows{job="restarted"}', values: 0x70 }
      - { series: 'streamprc_source_up{job="good"}', values: 1x70 }
      - { series: 'streamprc_data_age_seconds{job="good"}', values: 60x70 }
    alert_rule_test:
      - eval_time: 65m
        alertname: ScoresStale
        exp_alerts:
          - exp_labels: { job: stale, severity: warning }
            exp_annotations: { summary: "The newest row counted is 1d 1h 0m 0s old" }
      - eval_time: 65m
        alertname: ScoresUnreadable
        exp_alerts:
          - exp_labels: { job: unreadable, severity: warning }
            exp_annotations: { summary: "The collector cannot read its source; the service's log says why" }
      - eval_time: 65m
        alertname: NoRows
        exp_alerts:
          - exp_labels: { job: restarted, severity: warning }
            exp_annotations: { summary: "No row has been counted since the start" }

  - name: Orphaned labels fire, but not a counter that falls after a crash
    interval: 1m
    input_series:
      - { series: 'streamprc_join_orphaned_total{job="bad"}', values: 0+10x70 }
      - { series: 'streamprc_join_matched_total{job="bad"}', values: 0+1x70 }
      - { series: 'streamprc_join_orphaned_total{job="crashed"}', values: 5000x30 4990x40 }
      - { series: 'streamprc_join_matched_total{job="crashed"}', values: 0+1x70 }
    alert_rule_test:
      - eval_time: 70m
        alertname: LabelsOrphaned
        exp_alerts:
          - exp_labels: { job: bad, severity: warning }
            exp_annotations: { summary: "Most labels find no prediction; check their ids, and the join's wait" }
