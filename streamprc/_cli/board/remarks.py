"""Notes on rows that were left out or are still unknown, alike in every command."""

import time
from collections.abc import Iterator

from streamprc._cli.board.totals import Totals
from streamprc._cli.options import Options
from streamprc._errors import quote
from streamprc._input.calendar import calendar_unit, zone
from streamprc._input.durations import duration
from streamprc._input.times import MICROS, to_datetime
from streamprc._kernel.entries import NEVER
from streamprc._logs.limits import AHEAD_SECONDS
from streamprc._logs.values.notes import reading_notes
from streamprc._summary.summary import Summary
from streamprc._summary.wording import counted, share_text, start_text

_DAY = 86_400 * MICROS
_MISSED_LABELS = 7  # Fewer may well be chance.


def _when(micros: int) -> str:
    return f"{start_text(to_datetime(micros))} UTC"


def of_labels(summary: Summary, options: Options, totals: Totals) -> Iterator[str]:
    if totals.outside and not totals.rows:
        yield f"None of the {counted(totals.outside, 'row')} lies between --since and --until."
    remedy = (
        "If no label means one class, pass --default LABEL; if the labels are a random sample, "
        "pass --sampled."
    ) * (not options.sampled)
    if summary.settled and not summary.settled.is_fair:
        yield (
            f"Only {share_text(summary.settled.coverage)} of the settled rows got a label, and "
            f"those may not be typical, so there are no intervals. {remedy}"
        ).strip()
    if totals.unlabelled and not options.wait and (totals.labelled or not options.reference):
        left = (
            f"Left out: {counted(totals.unlabelled, 'row')} of {totals.rows:,} with no truth yet."
        )
        biased = f" The rest may not be typical, so there are no intervals. {remedy}".rstrip()
        yield left + biased * (totals.labelled > 0 and not summary.labelled.is_fair)
    if totals.unpredicted and summary.outlook:
        yield f"Estimates leave out the rows that have no score: {totals.unpredicted:,} so far."
    if totals.is_migrated and summary.settled and not options.window:
        yield "Settled scores are only of the rows that have settled since the upgrade."
    if totals.defaulted and not options.wait:
        yield (
            f"{counted(totals.defaulted, 'row')} with no label took the truth "
            f"{quote(options.default)}, the newest too. If labels are still to come, pass --wait."
        )
    if since := labels_ended(options, totals):
        yield (
            f"No prediction {since} has a label, so each took the truth {quote(options.default)}. "
            "If the labels have stopped coming, these scores are wrong."
        )


def labels_ended(options: Options, totals: Totals) -> str | None:
    """Only if, at the rate at which they used to come, several are missing."""
    own = totals.labelled - totals.defaulted
    if not totals.defaulted:
        return None
    if not own:
        return "so far"
    if totals.last_labelled == NEVER or not options.time:
        return None
    silence = (
        min(totals.cutoff, totals.last) if options.wait else totals.last
    ) - totals.last_labelled
    is_long = silence * own > _MISSED_LABELS * (totals.last_labelled - totals.first)
    return f"after {_when(totals.last_labelled)}" if silence > 0 and is_long and own > 1 else None


def of_times(options: Options, totals: Totals) -> Iterator[str]:
    stride, newest = options.stride, totals.last
    if newest == NEVER or not (options.wait or str in (type(options.length), type(stride))):
        return
    if newest > (time.time() + AHEAD_SECONDS) * MICROS:
        yield (
            f"The newest time is {_when(newest)}, in the future. "
            "If the log has local times, pass --tz."
        )
    elif 0 <= newest < 365 * _DAY:
        yield (
            f"The newest time is {_when(newest)}: numbers are read as Unix time. For a "
            "spreadsheet's days, pass --time-format excel."
        )
    in_days = (
        isinstance(stride, str) and not calendar_unit(stride) and not duration(stride, "") % _DAY
    )
    if in_days and options.tz and to_datetime(newest).astimezone(zone(options.tz)).utcoffset():
        yield (
            f"Steps of {stride} start at midnight UTC. For the calendar of {options.tz}, pass "
            "--every day, week or month."
        )


of_reading = reading_notes


def of_summary(summary: Summary, options: Options) -> Iterator[str]:
    if summary.outlook and summary.outlook.problem:
        yield f"There is no estimate. {summary.outlook.problem}"
    if join := summary.join:
        lost = join.orphaned + (0 if summary.wait else join.unclaimed)
        if lost and not (options.since or options.until):
            late = ", or came after its wait" * bool(summary.wait)
            yield f"Left out: {counted(lost, 'label')} that had no prediction{late}."
        if join.duplicates:
            yield f"Left out as repeats of an id: {counted(join.duplicates, 'row')}."
        if join.refused:
            yield f"{counted(join.refused, 'pair')} could not be counted."
