"""Notes on rows that were left out or are still unknown."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from streamprc._errors import quote
from streamprc._input.calendar import calendar_unit, zone
from streamprc._input.durations import duration
from streamprc._input.times import MICROS, to_datetime
from streamprc._kernel.entries import NEVER
from streamprc._logs.limits import AHEAD_SECONDS
from streamprc._spec import Spec
from streamprc._summary.estimates import Estimates
from streamprc._summary.feeds import Silence
from streamprc._summary.figures import ENOUGH_LABELS
from streamprc._summary.join_notes import join_notes
from streamprc._summary.scored import Scored
from streamprc._summary.snapshot import Snapshot, Totals
from streamprc._summary.wording import counted, instant_text, share_text

_DAY = 86_400 * MICROS
_REMEDY = (
    " If no label means one class, pass --default LABEL; if the labels are a random sample, "
    "pass --sampled."
)


def notes_on(
    snapshot: Snapshot,
    labelled: Scored,
    settled: Scored | None,
    estimates: Estimates | None,
    silences: Sequence[Silence],
) -> Iterator[str]:
    spec, totals = snapshot.spec, snapshot.totals
    yield from _of_labels(spec, totals, labelled, settled, silences)
    yield from (_of_silence(spec, x) for x in silences if x.feed in labelled.silent_feeds)
    if not silences and totals.defaulted and totals.defaulted == totals.labelled:
        yield (
            f"No prediction so far has a label, so each took the truth {quote(spec.default)}. "
            "If the labels have stopped coming, these scores are wrong."
        )
    yield from _of_times(spec, totals)
    if estimates and estimates.problem:
        yield f"There is no estimate. {estimates.problem}"
    if estimates and totals.unpredicted:
        yield f"Estimates leave out the rows that have no score: {totals.unpredicted:,} so far."
    if snapshot.join:
        yield from _of_join(snapshot)
    if objection := labelled.objection:
        yield f"These are macro averages. {objection}"


def _of_labels(
    spec: Spec,
    totals: Totals,
    labelled: Scored,
    settled: Scored | None,
    silences: Sequence[Silence],
) -> Iterator[str]:
    if totals.outside and not totals.rows:
        yield f"None of the {counted(totals.outside, 'row')} lies between --since and --until."
    # Where a feed of nearly every row's label has stopped, a default would only hide that.
    has_stopped = any(x.share_before >= ENOUGH_LABELS for x in silences)
    remedy = "" if spec.sampled or has_stopped else _REMEDY
    if settled and settled.coverage < ENOUGH_LABELS:
        yield (
            f"Only {share_text(settled.coverage)} of the settled rows got a label, and those may "
            f"not be typical, so there are no intervals.{remedy}"
        )
    if totals.unlabelled and not spec.wait and (totals.labelled or not spec.reference):
        note = (
            f"Left out: {counted(totals.unlabelled, 'row')} of {totals.rows:,} with no truth yet."
        )
        if totals.labelled and labelled.coverage < ENOUGH_LABELS:
            note += f" The rest may not be typical, so there are no intervals.{remedy}"
        yield note
    if totals.is_migrated and settled and not spec.window:
        yield "Settled scores are only of the rows that have settled since the upgrade."
    if totals.defaulted and not spec.wait:
        yield (
            f"{counted(totals.defaulted, 'row')} with no label took the truth "
            f"{quote(spec.default)}, the newest too. If labels are still to come, pass --wait."
        )


def _of_silence(spec: Spec, silence: Silence) -> str:
    few = "Hardly any" if silence.share_during else "No"
    period = "so far"
    if not math.isnan(silence.share_before) and spec.time:
        period = f"after {instant_text(silence.start, spec.tz)}"
        period += f" and before {instant_text(silence.end, spec.tz)}" if silence.end else ""
    elif not math.isnan(silence.share_before):
        period = "for some time"
    took = f", so they took the truth {quote(spec.default)}" if spec.default is not None else ""
    rows, cause = "prediction", "that feed has"
    if silence.predicted is not None:
        rows, cause = f"row predicted as {quote(silence.predicted)}", "the labels of such rows have"
    return (
        f"{few} {rows} {period} has a label from {silence.feed}{took}. If {cause} stopped, these "
        "scores are wrong."
    )


def _of_times(spec: Spec, totals: Totals) -> Iterator[str]:
    every, newest = spec.every, totals.last
    if newest == NEVER or not (spec.wait or isinstance(spec.window or every, str)):
        return
    if newest > (time.time() + AHEAD_SECONDS) * MICROS:
        yield (
            f"The newest time is {instant_text(newest, spec.tz)}, in the future. "
            "If the log has local times, pass --tz."
        )
    elif 0 <= newest < 365 * _DAY:
        yield (
            f"The newest time is {instant_text(newest, spec.tz)}: numbers are read as Unix time. "
            "For a spreadsheet's days, pass --time-format excel."
        )
    in_days = isinstance(every, str) and not calendar_unit(every) and not duration(every, "") % _DAY
    if in_days and spec.tz and to_datetime(newest).astimezone(zone(spec.tz)).utcoffset():
        yield (
            f"Steps of {every} start at midnight UTC. For the calendar of {spec.tz}, pass "
            "--every day, week or month."
        )


def _of_join(snapshot: Snapshot) -> Iterator[str]:
    spec, join = snapshot.spec, snapshot.join
    assert join is not None
    if spec.since or spec.until:  # The labels of the other rows find no prediction.
        join = replace(join, orphaned=join.late, unclaimed=0)
    yield from join_notes(join)
    if join.unclaimed:
        yield f"Left out: {counted(join.unclaimed, 'label')} with no prediction in the log."
    if join.refused:
        yield f"{counted(join.refused, 'pair')} could not be counted."
