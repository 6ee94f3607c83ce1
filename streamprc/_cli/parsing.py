"""From flags as they were typed to a spec."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from typing import Any

from streamprc._cli.flags import Flags
from streamprc._errors import InputError, quote
from streamprc._input.calendar import calendar_unit
from streamprc._input.durations import duration
from streamprc._logs.values.labels import label_text
from streamprc._scores.catalog import CATALOG
from streamprc._scores.mistakes import EXPLAINED
from streamprc._spec import Floor, Length, Spec
from streamprc._windows.extent import row_count

# A floor makes no sense under an error rate.
FLOORED = [score.name for score in CATALOG.values() if score.higher_is_better]


def spec_of_logs(logs: Sequence[str], flags: Flags) -> Spec:
    usual_truth, usual_prediction = "y_true", "y_pred"
    if flags.no_header:
        usual_truth, usual_prediction = "1", "1" if flags.labels else "2"
    values: dict[str, Any] = _values(flags)
    values |= {
        "logs": tuple(logs),
        "truth": flags.truth or usual_truth,
        "pred": None if flags.score or flags.probs else flags.pred or usual_prediction,
        "multilabel": flags.multilabel or flags.label_separator is not None,
    }
    return Spec(**values)


def spec_of_states(flags: Flags) -> Spec:
    """What is asked of stored states. They know their own columns."""
    return Spec(**_values(flags))


def _values(flags: Flags) -> dict[str, Any]:
    given = {field.name: getattr(flags, field.name, None) for field in fields(Spec)}
    values = {name: tuple(x) if isinstance(x, list) else x for name, x in given.items()}
    values |= {
        "window": length(flags.window, "--window"),
        "every": calendar_unit(flags.every) or length(flags.every, "--every"),
        "pos_label": label_text(flags.pos_label),
        "default": label_text(flags.default),
        "bins": tuple(sorted(map(_bins, flags.bins or ()))),
        "notifies": bool(flags.webhook),
        "floors": tuple(floor(text, "--floor", EXPLAINED) for text in flags.floor or ()),
        "fail_if_worse": tuple(map(_compared_score, flags.fail_if_worse or ())),
        "ignore": _labels(flags.ignore or ()),
        "na": (_labels(flags.na) or ("",)) if flags.na else None,
    }
    return {name: value for name, value in values.items() if value is not None}


def _labels(texts: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted(set(filter(None, map(label_text, texts)))))


def _bins(text: str) -> tuple[str, tuple[float, ...]]:
    column, _, numbers = text.rpartition("=")
    with suppress(ValueError):
        edges = tuple(sorted({float(number) for number in numbers.split(",")}))
        if column and all(map(math.isfinite, edges)):
            return column, edges
    raise InputError(
        f"--bins is {quote(text)}. Pass a column and where to cut it, such as amount=10,100,1000."
    )


def length(text: str | None, flag: str) -> Length | None:
    if text is None:
        return None
    if text.isascii() and text.isdigit() and len(text) < 30:
        return row_count(int(text), flag)
    try:
        duration(text, flag)
    except ValueError:
        calendar = "; or hour, day, week or month" if flag == "--every" else ""
        raise InputError(
            f"{flag} is {quote(text)}. Pass a number of rows, such as 1000, or a positive "
            f"duration, such as 30s, 5m, 1h or 7d{calendar}."
        ) from None
    return text


def _score_name(text: str) -> str:
    return text.strip().lower().replace("-", "_")


def _compared_score(text: str) -> str:
    if (name := _score_name(text)) not in EXPLAINED:
        raise InputError(f"--fail-if-worse is {quote(text)}. Pass one of: {', '.join(EXPLAINED)}.")
    return name


def floor(text: str, flag: str, scores: Sequence[str]) -> Floor:
    typed, _, number = text.partition("=")
    if (name := _score_name(typed)) not in scores:
        raise InputError(
            f"{flag} is {quote(text)}. Pass a score and its floor, such as recall=0.8. "
            f"The scores are {', '.join(scores)}."
        )
    lowest = CATALOG[name].lowest
    with suppress(ValueError):
        if lowest <= float(number) <= 1:
            return Floor(name, float(number))
    raise InputError(f"{flag} is {quote(text)}, but the floor is a number from {lowest} to 1.")
