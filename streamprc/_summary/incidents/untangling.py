"""In the total, falls of different slices look like one, and the slide of a slice may not show.

So the slices that explain a fall's start and its end are watched apart, as segments would be.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from streamprc._counts.explaining import named_parts
from streamprc._kernel.entries import Entries, concatenate
from streamprc._scores.deviance import shifted
from streamprc._scores.findings import Explanation
from streamprc._scores.incidents.watched import Fall, Watched
from streamprc._summary.incidents.during import During

Where = Mapping[str, Any]

_FEWEST_STEPS = 6  # of a fall
_MOST_SLICES = 6
_LEAST_UNSEEN = 1.0  # in log-odds: a fall of a slice that the total does not show


def suspects(falls: Iterable[During]) -> list[Where]:
    """Of two slices of which one lies in the other, the first found is kept."""
    found: list[Where] = []
    for during in falls:
        if len(steps := during.steps) < _FEWEST_STEPS:
            continue
        for part in steps[: len(steps) // 4], steps[-(len(steps) // 3) :], steps:
            why = replace(during, steps=part).explanation()
            for where in (x.where for x in (why.slices if why else []) if x.where):
                if not any(_are_nested(where, x) for x in found):
                    found.append(where)
    return found[:_MOST_SLICES]


def watched_apart(rows: During, total: Watched, slices: Sequence[Where]) -> Watched:
    """The total and each slice. Rows that are in two slices cannot tell which fell, and are out."""
    history = rows.history
    names, keys = named_parts(history.settings.names, list(history.parts))
    series: list[list[Entries]] = [[] for _ in range(1 + len(slices))]
    for key, entries in zip(keys, history.parts.values(), strict=True):
        named = dict(zip(names, key, strict=True))
        holders = [n for n, where in enumerate(slices, 1) if _is_inside(named, where)]
        for number in [0, *holders] if len(holders) < 2 else []:
            series[number].append(entries)
    parts, edges = list(map(concatenate, series)), rows.grid.panes(history)
    side = rows.outcome.by_step(parts, history.labels, edges)
    return Watched(*side[:2], range(len(slices)), side.weights).only(total.rows[0] > 0)


def tell_more(finer: Sequence[Fall], falls: Sequence[Fall]) -> bool:
    """Whether they show what the falls do not, and leave out none of those, nor end any."""
    if not falls:  # The slices were picked for looking bad, and some only wander.
        return bool(finer) and all(x.during >= shifted(x.before, _LEAST_UNSEEN) for x in finer)
    slides = [sum(x.reached is not None for x in each) for each in (finer, falls)]
    is_more = len({x.series for x in finer}) > 1 or slides[0] > slides[1]
    return is_more and all(
        any(x.overlaps(fall) and (fall.end is not None or x.end is None) for x in finer)
        for fall in falls
    )


def without_others(why: Explanation, own: Where, others: Sequence[Where]) -> Explanation:
    """Without the slices that other incidents of the same time account for."""
    own = own or next((x.where for x in why.slices), {})

    def is_anothers(where: Where) -> bool:
        if where and _are_nested(where, own):
            return False
        return any(x and _are_nested(where, x) for x in others)

    return replace(why, slices=[x for x in why.slices if not is_anothers(x.where)]) if own else why


def _is_inside(inner: Where, outer: Where) -> bool:
    return outer.items() <= inner.items()


def _are_nested(one: Where, other: Where) -> bool:
    return _is_inside(one, other) or _is_inside(other, one)
