"""`--floor`: an incident while a score is clearly under it."""

from collections.abc import Iterator
from dataclasses import replace

from streamprc._counts.core import Core
from streamprc._counts.explaining import mistakes_by_key, named_parts
from streamprc._counts.keys import OVERFLOW, Key
from streamprc._counts.state import State
from streamprc._errors import InputError
from streamprc._scores import ranking
from streamprc._scores.findings import Incident
from streamprc._scores.intervals import cautious, tail_of
from streamprc._scores.mistakes import score_of
from streamprc._scores.phrases import figures, subject_text, where_text
from streamprc._spec import Floor
from streamprc._summary.incidents.incident import Reported
from streamprc._summary.scored import Scored
from streamprc._summary.steps import Start

_LEVEL = 0.999  # for all segments together; it is high since a monitor looks again and again
_MOST_SEGMENTS = 20


def under_floor(scored: Scored, floor: Floor, start: Start) -> Iterator[Reported]:
    """While the total is under it, its segments are not named too."""
    if not scored.is_fair:
        return
    for core in filter(None, [scored.total, scored.segmented]):
        values = (
            _clearly_under(core, floor, scored.average)
            if scored.pairs
            else _sets_under(core, floor)
        )
        for key, value in list(values.items())[:_MOST_SEGMENTS]:
            yield _reported(core, key, value, floor, start)
        if values:
            return


def subjects_under_floor(scored: Scored, floor: Floor) -> Iterator[str]:
    """Of the incidents that there would be if chance were not allowed for."""
    average = scored.average if scored.pairs else "micro"
    for core in filter(None, [scored.total, scored.segmented]):
        for key, evaluation in core.reading().evaluations():
            if (value := evaluation.value(floor.score, average)) < floor.value:
                yield _reported(core, key, value, floor, 0).subject


def _clearly_under(core: Core, floor: Floor, average: str) -> dict[Key, float]:
    """Weighted rows are judged by their number, and stated by their weight."""
    by_number, blank = Core.of(_unweighted(core.state())).reading(), core.blank_evaluation()
    keys = [key for key in by_number.tallies if key is not OVERFLOW]
    try:
        keys = ranking.below(
            blank, keys, by_number.evaluation, floor.score, floor.value, _LEVEL, average
        )
    except InputError:  # This average, or these classes, can have no interval.
        return {}
    by_weight = core.reading()
    values = {key: by_weight.evaluation(key).value(floor.score, average) for key in keys}
    return {key: value for key, value in values.items() if value < floor.value}


def _sets_under(core: Core, floor: Floor) -> dict[Key, float]:
    """Sets have no interval of their own, so their micro counts are given one."""
    state, by_weight, values = core.state(), core.reading(), {}
    side, noise = mistakes_by_key(state, floor.score)
    z = noise.needed(tail_of(_LEVEL) / max(len(state.parts), 1)) * noise.variance**0.5
    for key, mistakes, rows in zip(state.parts, *side[:2], strict=True):
        if key is OVERFLOW or not rows:
            continue
        if score_of(floor.score, cautious(mistakes / rows, rows, z)[0]) < floor.value:
            values[key] = by_weight.evaluation(key).value(floor.score, "micro")
    return {key: x for key, x in sorted(values.items(), key=lambda x: x[1]) if x < floor.value}


def _unweighted(state: State) -> State:
    return state._replace(parts={key: replace(e, w=None) for key, e in state.parts.items()})


def _reported(core: Core, key: Key, value: float, floor: Floor, start: Start) -> Reported:
    where = {}
    if core.settings.segmented:
        names, (parts,) = named_parts(core.settings.names, [key])
        where = dict(zip(names, parts, strict=True))
    place = f" in {where_text(where)}" if where else ""
    text = (
        f"{subject_text(floor.score, None)} is {figures(floor.value, value)[1]}{place}, clearly "
        f"under the floor of {floor.value}."
    )
    return Reported(
        "floor", text, Incident(floor.score, key, start, None, floor.value, value, where)
    )
