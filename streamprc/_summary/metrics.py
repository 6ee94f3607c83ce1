"""A summary and a monitor's health, as the samples that Prometheus scrapes."""

import math
import time
from collections.abc import Iterator, Sequence

import streamprc.integrations._prometheus_samples as collector
from streamprc._counts.core import Core
from streamprc._counts.state import State
from streamprc._counts.transforms import champion
from streamprc._input.times import MICROS
from streamprc._kernel.entries import FOREVER
from streamprc._scores.catalog import MAIN
from streamprc._scores.tables import label_text
from streamprc._summary.estimates import Estimated, Estimates
from streamprc._summary.health import Health
from streamprc._summary.incidents.incident import KINDS
from streamprc._summary.scored import Scored
from streamprc._summary.summary import Summary
from streamprc.integrations._prometheus_labels import key_labels, label_names
from streamprc.integrations._prometheus_samples import Samples, Scrape

TOTAL = "total_"  # With segments the total has names of its own, so that no sum counts it twice.
# Each name is that of a field of `Progress`, between "log_" and "_total".
_COUNTERS = {
    "rows": "Rows read and counted, or given to the join.",
    "unlabelled_rows": "Rows left out because they have no truth.",
    "unpredicted_rows": "Rows without a prediction, each of which is a miss.",
    "bad_lines": "Lines that could not be counted.",
    "other_lines": "Lines of a container's log that hold no row.",
    "gaps": "Times that rows may have been lost to truncation or removal.",
}
_LATE = "late_rows_total"
_OF_INCIDENTS = "kind", "score", "source"  # labels that a column of --by may be named like
_OF_ESTIMATES = {
    **collector.with_bounds(
        {f"estimated_{x}": f"An estimate of {x}, before labels." for x in MAIN}
    ),
    "estimated_rows": "Rows that the estimates are of.",
    "flag_rate": "The share of those rows that were flagged.",
    "shift": "How far their scores have moved from the reference's, from 0 to 1.",
}
_OF_SEGMENTS = collector.METRICS | _OF_ESTIMATES
METRICS = {
    **_OF_SEGMENTS,
    **{TOTAL + name: f"Of all segments together. {text}" for name, text in _OF_SEGMENTS.items()},
    **{f"log_{name}_total": text for name, text in _COUNTERS.items()},
    "log_age_seconds": "Time since the newest row, or since the first start if there is none.",
    "label_age_seconds": "Time since the newest label, likewise.",
    "incident": "1 while an incident is open. It is 0 for a kind that has none.",
    "clock_jumps_total": "Jumps of the clock.",
    "healthy": "1 while /healthz says ok.",
    "ready": "1 while /readyz says ok.",
}


def samples(summary: Summary, health: Health) -> Iterator[Samples]:
    names = label_names((column.strip() for column in summary.key_names), prefix="by_")
    # Under a wait, bounds that came and went with the last label would make a rule flap.
    has_bounds = summary.labelled.is_fair and not summary.settled
    of_labelled = _of_scored(summary.labelled, names, "", has_bounds)
    yield from (samples for samples in of_labelled if _LATE not in samples.values)
    yield Samples({_LATE: health.progress["log"].late_rows})
    if settled := summary.settled:
        yield from _of_scored(settled, names, collector.SETTLED, settled.is_fair)
    predictions = summary.all_predictions
    window = _window(predictions.core)
    yield from collector.prediction_samples(predictions.by_segment, names or None, window)
    if summary.estimates:
        yield from _of_estimates(summary.estimates, names)
    if summary.join:
        yield collector.join_samples(summary.join)
    yield from _of_incidents(summary, names)
    yield from _of_health(health)


def _of_incidents(summary: Summary, names: Sequence[str]) -> Iterator[Samples]:
    """One of the total has no labels for a segment. Those of the same labels are exported once."""
    found = [incident for incident in summary.incidents if incident.is_open]
    segments = key_labels({x.facts.key for x in found} - {None}, names or ["segment"])
    exported = []
    for incident in found:
        facts = incident.facts
        named = {"score": incident.score, "class": facts.label, "source": incident.source}
        labels = {name: label_text(x) for name, x in named.items() if x is not None}
        for name, value in segments.get(facts.key, {}).items():
            labels[f"by_{name}" if name in _OF_INCIDENTS else name] = value
        if (labels := {"kind": incident.kind} | labels) not in exported:
            exported.append(labels)
            yield Samples({"incident": 1}, labels)
    for kind in KINDS:
        if not any(incident.kind == kind for incident in found):
            yield Samples({"incident": 0}, {"kind": kind})


def _window(core: Core) -> str:
    return collector.named_parts(core, ())[0][0]["window"]


def _of_scored(
    scored: Scored, names: Sequence[str], start: str, has_bounds: bool
) -> Iterator[Samples]:
    yield from _of_counts(scored.states.counts, names, start, has_bounds)
    if scored.probabilities:
        labels, prefix = {"window": _window(scored.total)}, TOTAL + start if names else start
        figures = scored.probabilities.figures.values()
        yield Samples({name: value for name, value, _ in figures}, labels, prefix)
    if names:
        yield from _of_counts(scored.both_models, (), TOTAL + start, has_bounds)


def _of_counts(
    state: State, names: Sequence[str], start: str, has_bounds: bool
) -> Iterator[Samples]:
    own, wait = champion(state), 0 if has_bounds else FOREVER
    yield from Scrape(Core.of(own), wait=wait).samples(names, start)
    if own is not state:
        of_both = Scrape(Core.of(state), wait=wait).samples(names, start)
        yield from (x for x in of_both if any("_difference" in name for name in x.values))


def _of_estimates(estimates: Estimates, names: Sequence[str]) -> Iterator[Samples]:
    if estimates.total is None:
        return
    window = {"window": _window(Core(estimates.scores.settings))}
    yield _of_estimate(estimates.total, window, TOTAL if names else "")
    labels = key_labels((segment.line.name for segment in estimates.segments), names)
    for segment in estimates.segments:
        yield _of_estimate(segment, labels[segment.line.name] | window, "")


def _of_estimate(estimated: Estimated, labels: dict[str, str], start: str) -> Samples:
    values = {"estimated_rows": estimated.line.n, "flag_rate": estimated.flag_rate}
    values["shift"] = estimated.shift
    for name, value, interval in (estimated.line.figures[name] for name in MAIN):
        low, high = interval or (math.nan, math.nan)
        name = f"estimated_{name}"
        values |= {name: value, f"{name}_lower": low, f"{name}_upper": high}
    return Samples(values, labels, start)


def _of_health(health: Health) -> Iterator[Samples]:
    for file, progress in health.progress.items():
        yield Samples({f"log_{x}_total": getattr(progress, x) for x in _COUNTERS}, {"file": file})
    for name, when in ("log", health.last_row), ("label", health.last_label):
        since = health.progress["log"].began if when is None else when
        yield Samples({f"{name}_age_seconds": max(time.time() - since / MICROS, 0)})
    yield Samples({"clock_jumps_total": health.clock_jumps})
    yield Samples({"healthy": not health.problems, "ready": health.is_ready, "source_up": 1})
