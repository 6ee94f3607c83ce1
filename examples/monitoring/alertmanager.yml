# prometheus-alertmanager --config.file=examples/monitoring/alertmanager.yml \
#     --web.listen-address=127.0.0.1:9093 --cluster.listen-address= --storage.path="$(mktemp -d)"
route:
  receiver: team
  group_by: [job, alertname]
  group_wait: 30s

# Without its rows or its labels a monitor's scores say nothing, so only the cause is sent.
inhibit_rules:
  - source_matchers: ['alertname =~ "FeedDry|MonitorUnwell"']
    target_matchers: ['alertname =~ "LogSilent|LabelsSilent|ModelChanged"']
    equal: [job, instance]

receivers:
  - name: team
    webhook_configs:
      - url: http://127.0.0.1:5001/ # yours
