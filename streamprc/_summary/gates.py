"""Whether a summary passes --fail-under and --fail-if-worse."""

import math

from streamprc._errors import InputError, quote
from streamprc._scores.catalog import AREAS, CATALOG
from streamprc._spec import Floor
from streamprc._summary.figures import FEWEST_LABELS
from streamprc._summary.summary import Summary


def missed_floor(summary: Summary, floor: Floor) -> str | None:
    """The sentence that says why it is missed, if it is."""
    name, value = _judged(summary, floor.score)
    scored, unmet = summary.final, f"so it does not meet the floor of {floor.value}."
    is_estimate = name.startswith("estimated")
    if scored.silent_feeds:
        return f"{name} lacks the labels of {' and '.join(scored.silent_feeds)}, {unmet}"
    if scored.kind == "settled" and scored.coverage < FEWEST_LABELS and not is_estimate:
        return f"{name} is of under half of the rows, {unmet}"
    if summary.spec.pos_label and scored.n and not _has_positive_rows(summary):
        return f"{name} is of a --pos-label, {quote(scored.positive)}, that no row has, {unmet}"
    if math.isnan(value):
        hint = " Without --sampled, no estimate can." if summary.estimate and not scored.n else ""
        return f"{name} is undefined, {unmet}{hint}"
    shown = value if round(value, 4) >= floor.value else round(value, 4)
    return f"{name} is {shown}, under the floor of {floor.value}." if value < floor.value else None


def worse_than_baseline(summary: Summary, score: str) -> str | None:
    """The sentence that says why the gate fails, if it does."""
    assert summary.baseline is not None
    why = summary.baseline.explain(score)
    if objection := summary.baseline.objection(score):
        return objection
    if not (summary.baseline.is_worse(score) or math.isnan(why.after - why.before)):
        return None
    lead, rest = summary.baseline.sentences(why)
    return f"{lead}{rest}"


def _has_positive_rows(summary: Summary) -> bool:
    scored = summary.final
    return any(x["label"] == scored.positive and x["support"] for x in scored.report["classes"])


def _judged(summary: Summary, name: str) -> tuple[str, float]:
    """What a floor on this score is about, and its value."""
    scored, score = summary.final, CATALOG[name]
    if name in AREAS and scored.tradeoff:
        value = scored.tradeoff.areas[name]
    elif name in AREAS and scored.probabilities:
        value = scored.probabilities.figures[name].value
    elif name in AREAS:
        raise InputError(f"--fail-under {name} needs scores: pass --score or --probs.")
    elif scored.evaluation.offers(score):
        value = scored.evaluation.value(name, scored.average)
    else:
        raise InputError(f"--fail-under {name} needs one label a row.")
    if summary.spec.sampled:  # A sample's own scores are those of no real rows.
        figures = summary.estimate.line.figures if summary.estimate else {}
        return f"estimated {name}", figures[name].value if name in figures else math.nan
    return name if scored.kind == "final" else f"{scored.kind} {name}", value
