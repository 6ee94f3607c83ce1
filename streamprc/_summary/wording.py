"""How scores, labels and steps are worded for people, in a terminal and in a page alike."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from itertools import takewhile
from typing import Any

from streamprc._input.calendar import zone
from streamprc._input.labels import Label
from streamprc._input.times import MICROS, to_datetime
from streamprc._scores.tables import label_text

_JOINERS = dict.fromkeys([0x200C, 0x200D])


def plain_label(label: Label) -> str:
    """The joiners that Persian and emoji need are no threat to a terminal."""
    text = str(label)
    return text if label_text(bare := text.translate(_JOINERS)) == bare else label_text(label)


def short_label(label: Label, most: int) -> str:
    """Cut in the middle, since long labels often share their start."""
    text = plain_label(label)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def key_text(key: object, most: int) -> str:
    """A segment's key, or a label."""
    parts = key if isinstance(key, tuple) else (key,)
    return ", ".join("(none)" if part is None else short_label(part, most) for part in parts)


def told_apart(keys: Iterable[object], most: int) -> dict[Any, str]:
    """Their short texts. Those that would read alike show the stretch in which they differ."""
    texts, alike = {key: key_text(key, most) for key in keys}, defaultdict(list)
    for key, text in texts.items():
        alike[text].append(key)
    for group in (group for group in alike.values() if len(group) > 1):
        whole = [key_text(key, sys.maxsize) for key in group]
        start = max(_shared(whole) - most // 3, 0)
        tail = max(_shared([x[::-1] for x in whole]) - most // 3, 0)
        for key, text in zip(group, whole, strict=True):
            texts[key] = "…" * bool(start) + text[start : len(text) - tail] + "…" * bool(tail)
    uses = Counter(texts.values())
    return {key: key_text(key, sys.maxsize) if uses[x] > 1 else x for key, x in texts.items()}


def _shared(texts: list[str]) -> int:
    """How many characters they all start with."""
    return sum(1 for _ in takewhile(lambda x: len({*x}) == 1, zip(*texts, strict=False)))


def score_text(score: float | None, decimals: int = 3) -> str:
    return "-" if score is None or math.isnan(score) else f"{score:.{decimals}f}"


def amount_text(weight: float) -> str:
    if weight >= 1000 or weight == int(weight):
        return f"{weight:,.0f}"
    return f"{weight:,.1f}" if weight >= 10 else f"{weight:.3g}"


def start_text(start: datetime | int) -> str:
    if isinstance(start, int):
        return f"row {start:,}"
    text = start.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")
    is_repeated = start.replace(fold=0).utcoffset() != start.replace(fold=1).utcoffset()
    return f"{text} {start.tzname()}" if is_repeated else text  # The clocks went back.


def local_text(start: datetime | int, tz: str | None) -> str:
    """In the zone of --tz, as every time that is shown."""
    is_movable = isinstance(start, datetime) and 1 < start.year < 9999
    return start_text(start.astimezone(zone(tz)) if is_movable else start)  # type: ignore[union-attr]


def instant_text(micros: int, tz: str | None) -> str:
    """To the second, and with its zone."""
    return f"{local_text(to_datetime(micros - micros % MICROS), tz)} {tz or 'UTC'}"


def share_text(share: float) -> str:
    """Never 0% or 100% for what is not."""
    if 0 < share < 0.1 or 0.99 < share < 1:
        return f"{100 * share:.2g}%" if share < 0.1 else f"{min(100 * share, 99.9):.1f}%"
    return f"{share:.0%}"


def excess_text(excess: float) -> str:
    text = amount_text(round(abs(excess), 1))
    return text if text == "0" else "+-"[excess < 0] + text


def length_text(length: int | str) -> str:
    return counted(length, "row") if isinstance(length, int) else length


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def span_text(seconds: float, *, least: int = 2) -> str:
    """A length of time, roughly: in the longest unit of which it has at `least` so many."""
    for unit, size in ("year", 31_557_600), ("day", 86_400), ("hour", 3600), ("minute", 60):
        if seconds >= least * size:
            return counted(round(seconds / size), unit)
    return counted(round(seconds), "second")
