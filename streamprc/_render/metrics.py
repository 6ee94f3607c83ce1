"""A summary in Prometheus's text format."""

from types import SimpleNamespace
from typing import Any

from prometheus_client import Metric, generate_latest

from streamprc._summary.health import Health
from streamprc._summary.metrics import METRICS, samples
from streamprc._summary.summary import Summary
from streamprc.integrations._prometheus_samples import families, filled

_PREFIX = "streamprc"


def to_metrics(summary: Summary, health: Health) -> bytes:
    found = filled(families(Metric, _PREFIX, METRICS), _PREFIX, samples(summary, health))
    registry: Any = SimpleNamespace(collect=lambda: found)
    return generate_latest(registry)
