# prometheus --config.file=examples/monitoring/prometheus.yml --web.listen-address=127.0.0.1:9090 \
#     --storage.tsdb.path="$(mktemp -d)"
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: fraud
    static_configs:
      - targets: ["127.0.0.1:9464"]
