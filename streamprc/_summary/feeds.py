"""Finding the times in which a feed of labels was silent, by the share of rows that it labelled."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streamprc._counts.codecs.pairs import unpair
from streamprc._counts.state import State
from streamprc._kernel.entries import FOREVER, Entries
from streamprc._logs.values.label_types import LabelTypes
from streamprc._logs.values.labels import rest_of
from streamprc._scores.calibration import summed
from streamprc._scores.curves import Floats
from streamprc._scores.deviance import Flags
from streamprc._spec import Spec
from streamprc._summary.snapshot import OWN_TRUTHS, UNLABELLED

_TRICKLE = 0.05  # the share of its usual labels at which a feed counts as silent
_MOST_OF_A_PART = 0.1  # and the most that may still come, if only some of its rows lack them
_EVIDENCE = 7  # the log of the odds against chance, beyond those for having searched
_LONGER_THAN_USUAL = 3
_LONGER_IN_A_PART = 4  # Misses come in bursts, with long pauses between them.


class Silence(NamedTuple):
    """`start` and `end` are instants of the predictions. One that still lasts has no end."""

    feed: str
    start: int
    end: int | None
    share_before: float
    share_during: float
    predicted: str | None = None  # If set, it and its shares are only of rows of this prediction.


def silences(feeds: State, names: Sequence[str], spec: Spec) -> Iterator[Silence]:
    """In `feeds`, each row's truth names the feed that labelled it, or is the log's own.

    One feed may carry both the reviews of flagged rows and the chargebacks of the others, so the
    rows that were predicted as the default are searched apart too. The flagged rows are not: if
    their labels stop, precision may truly have collapsed.
    """
    entries, pane = feeds.parts[None], feeds.settings.extent.step
    if not len(entries):
        return
    instants, unflagged = entries.times() * pane, predicted_as_default(feeds, spec)
    for name in dict.fromkeys(names):
        rest = unflagged
        if whole := _silence(feeds, entries, name, _LONGER_THAN_USUAL):
            yield whole
            rest = rest & ((instants < whole.start) | (instants >= (whole.end or FOREVER)))
        part = _silence(feeds, entries.take(rest), name, _LONGER_IN_A_PART) if rest.any() else None
        # A better model leaves fewer misses to be labelled too, but seldom next to none.
        if part and part.share_during <= _MOST_OF_A_PART * part.share_before:
            yield part._replace(predicted=spec.default)


def predicted_as_default(feeds: State, spec: Spec) -> Flags:
    """Of each entry. Its prediction is still text, as the log spelt it or a threshold gave it."""
    predictions = unpair(feeds.parts[None].cell)[1]
    if spec.default is None or spec.multilabel:
        return np.zeros(len(predictions), bool)
    texts = {x for n in np.unique(predictions) if (x := feeds.labels[n]) is not None}
    is_scored = rest_of(spec.pos_label or "1") in texts
    types = LabelTypes(texts | {spec.default}, spec.pos_label, is_scored)
    is_default = [x in texts and types.of(str(x)) == types.of(spec.default) for x in feeds.labels]
    return np.isin(predictions, np.flatnonzero(is_default))


def _silence(feeds: State, entries: Entries, name: str, longer: int) -> Silence | None:
    """The clearest of one feed, among some of the entries."""
    pane = feeds.settings.extent.step
    panes, steps = np.unique(entries.times(), return_inverse=True)
    (sources, predictions), counts = unpair(entries.cell), entries.counts()
    source_names = np.array(feeds.labels, object)[sources]
    rows = np.bincount(steps, counts)

    def labels(chosen: Floats) -> Floats:
        return summed(steps, counts * chosen, len(panes))

    def expected(chosen: Floats, apart: slice) -> Floats:
        """At its rates outside some steps. A feed may label only one class of prediction."""
        usual = counts * ((steps < apart.start) | (steps >= apart.stop))
        given, seen = np.bincount(predictions, usual * chosen), np.bincount(predictions, usual)
        return labels((given / np.maximum(seen, 1))[predictions])

    has_label = (source_names != UNLABELLED).astype(float)
    own = has_label if name == OWN_TRUTHS else (source_names == name).astype(float)
    found, run = labels(own), slice(0, 0)
    if not found.any():
        return None if has_label.all() else Silence(name, int(panes[0]) * pane, None, math.nan, 0.0)
    for _ in range(2):  # The silence itself lowers the first estimate of the usual rate.
        run = _driest(found, expected(own, run))[0]
    usual = expected(own, run)
    # Files that follow one another in time hand over, and no label is lost.
    lost = (expected(has_label, run) - labels(has_label))[run].sum()
    if not (lost > usual[run].sum() / 2 and _is_beyond_its_pace(found, usual, run, longer)):
        return None
    return Silence(
        name,
        int(panes[run.start]) * pane,
        int(panes[run.stop]) * pane if run.stop < len(panes) else None,
        float(usual[run].sum() / rows[run].sum()),
        float(found[run].sum() / rows[run].sum()),
    )


def _driest(found: Floats, usual: Floats) -> tuple[slice, float]:
    """The steps that a trickle explains best, and the log of how much better than the usual."""
    evidence = np.append(0, ((1 - _TRICKLE) * usual + found * math.log(_TRICKLE)).cumsum())
    gains = evidence - np.minimum.accumulate(evidence)
    stop = len(gains) - 1 - int(gains[::-1].argmax())
    return slice(int(evidence[: stop + 1].argmin()), stop), float(gains[stop])


def _is_beyond_its_pace(found: Floats, usual: Floats, run: slice, longer: int) -> bool:
    """Labels that come in clumps, or pause each weekend, must be missed for longer."""
    evidence = _driest(found[run], usual[run])[1]
    found, usual = np.delete(found, run), np.delete(usual, run)
    if not usual.any():
        return False
    clump = max(float(((found - usual) ** 2).sum() / usual.sum()), 1)
    other_pauses = longer * _driest(found, usual)[1]
    return evidence > max(clump * (_EVIDENCE + math.log(len(found))), other_pauses)
