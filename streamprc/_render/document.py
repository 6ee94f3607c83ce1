"""A summary as JSON. Programs read it, so its keys keep their meaning for ever."""

import json
import math
from dataclasses import asdict
from datetime import datetime
from typing import Any

from streamprc._scores.catalog import AREAS, MAIN
from streamprc._summary.estimates import Estimated, Estimates
from streamprc._summary.figures import Line
from streamprc._summary.incidents.incident import Reported
from streamprc._summary.predictions import Predictions
from streamprc._summary.scored import Scored
from streamprc._summary.summary import Summary
from streamprc._summary.thresholds import Tradeoff


def to_json(summary: Summary) -> str:
    document = {"verdict": summary.verdict, **_of_scored(summary.labelled), "notes": summary.notes}
    document["incidents"] = list(map(_of_incident, summary.incidents))
    if summary.explanation:
        document["explanation"] = summary.explanation.to_dict()
        document["fallen_classes"] = [why.to_dict() for why in summary.fallen_classes]
    if tradeoff := summary.lead.tradeoff:
        document["best_threshold"] = _of_threshold(tradeoff)
    if join := summary.join:
        document["join"] = asdict(join) | {"coverage": _number(join.coverage)}
    if summary.settled:
        document["settled"] = _of_scored(summary.settled)
    if summary.estimates and summary.estimate:
        document["estimate"] = _of_estimates(summary.estimates, summary.estimate)
    if summary.predictions:
        document["predictions"] = _of_predictions(summary.predictions)
    return json.dumps(document, allow_nan=False, default=_plain)


def _of_incident(incident: Reported) -> dict[str, Any]:
    segments = [
        {"key": x.key, "n": x.n, "before": _number(x.before), "during": _number(x.during)}
        for x in (incident.segments.listed if incident.segments else ())
    ]
    return incident.to_dict() | {"segments": segments}


def _of_threshold(tradeoff: Tradeoff) -> dict[str, Any] | None:
    if not ((best := tradeoff.best) and (advice := tradeoff.advice)):
        return None
    return {
        "threshold": best.threshold if math.isfinite(best.threshold) else None,
        "precision": best.precision,
        "recall": best.recall,
        "f1": tradeoff.choice(best.threshold).f1,
        "expected_f1": _number(advice.expected_f1),
        "recommended": advice.is_recommended,
    }


def _of_scored(scored: Scored) -> dict[str, Any]:
    areas = scored.tradeoff and {name: _number(x) for name, x in scored.tradeoff.areas.items()}
    document: dict[str, Any] = scored.report | {
        "series": [_entry("start", line) for line in scored.steps],
        "segments": [_entry("key", line) for line in scored.segments],
        "average": scored.average,
        "pos_label": scored.positive if scored.average == "binary" else None,
        "areas": areas,
    }
    if scored.probabilities:
        figures = scored.probabilities.figures
        document["probabilities"] = {name: _number(x.value) for name, x in figures.items()}
    if scored.coverage < 1:
        document["coverage"] = scored.coverage
    for _, challenger, (name, value, interval) in (
        scored.challenge.scores if scored.challenge else ()
    ):
        if name in AREAS:
            document.setdefault("challenger_areas", {})[name] = _number(challenger)
            continue
        numbers = map(_number, (value, *(interval or (math.nan, math.nan))))
        document.setdefault("difference", {})[name] = dict(
            zip(("value", "low", "high"), numbers, strict=True)
        )
    return document


def _entry(name: str, line: Line) -> dict[str, Any]:
    return {name: line.name, "n": line.n, **{x: _number(line.value(x)) for x in MAIN}}


def _estimate(name: str, estimated: Estimated) -> dict[str, Any]:
    figures = estimated.line.figures
    return _entry(name, estimated.line) | {
        "flag_rate": _number(estimated.flag_rate),
        "shift": _number(estimated.shift),
        "intervals": {x: figures[x].bounds for x in MAIN},
    }


def _of_estimates(estimates: Estimates, total: Estimated) -> dict[str, Any]:
    document = _estimate("key", total)
    del document["key"]
    return document | {
        "assumes": estimates.assumption,
        "series": [_estimate("start", step) for step in estimates.steps],
        "segments": [_estimate("key", segment) for segment in estimates.segments],
    }


def _of_predictions(predictions: Predictions) -> dict[str, Any]:
    def classes(counts: Any) -> list[dict[str, Any]]:
        return [{"label": label, "n": counts[label]} for label in sorted(counts)]

    by_segment = predictions.by_segment if predictions.has_segments else {}
    return {
        "n": predictions.n,
        "classes": classes(predictions.total),
        "segments": [
            {"key": key, "n": predictions.rows[key], "classes": classes(counts)}
            for key, counts in by_segment.items()
        ],
    }


def _number(value: float) -> float | None:
    return None if math.isnan(value) else value


def _plain(value: object) -> Any:
    """A step's start, or the overflow's key as stored state has it."""
    return value.isoformat() if isinstance(value, datetime) else {"overflow": True}
