"""`report`: the runner on sources that end. It stops at a bad line."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from typing import NamedTuple

from streamprc._counts.keys import OVERFLOW
from streamprc._counts.labels import MAX_CLASSES
from streamprc._counts.probabilities.codec import ProbabilityCodec
from streamprc._counts.probabilities.transforms import likeliest
from streamprc._counts.state import State
from streamprc._counts.transforms import thresholded
from streamprc._errors import InputError
from streamprc._input.times import to_datetime
from streamprc._logs.rows import BadLine, Origin
from streamprc._logs.values.columns import Values
from streamprc._logs.values.memory import Memory
from streamprc._monitor.join.stats import JoinStats
from streamprc._pipeline import planning
from streamprc._pipeline.joins.join import Event, Predicted
from streamprc._pipeline.joins.opening import open_join
from streamprc._pipeline.mistakes import Mistakes
from streamprc._pipeline.overlaps import Overlaps
from streamprc._pipeline.reference import read_reference
from streamprc._pipeline.runner import Runner, join_rules, notes_on_reading
from streamprc._pipeline.saved import is_state, read_snapshot
from streamprc._pipeline.scoreboard import Scoreboard
from streamprc._pipeline.spared import spared_by
from streamprc._sources.opening import open_source, survey, title
from streamprc._sources.source import Batch
from streamprc._spec import Spec
from streamprc._summary.health import Progress
from streamprc._summary.join_notes import join_notes
from streamprc._summary.snapshot import ReferenceRows, Snapshot
from streamprc._summary.steps import StepSize, require_steps
from streamprc._summary.wording import start_text

# Is told the rows so far, how much has been read, and how much there is if that is known.
ShowProgress = Callable[[int, int, int | None], None]


class Comparisons(NamedTuple):
    reference: ReferenceRows | None
    baseline: Snapshot | None


def read_comparisons(spec: Spec) -> Comparisons:
    return Comparisons(read_reference(spec), read_baseline(spec))


def read_baseline(spec: Spec) -> Snapshot | None:
    """All of a log that has the same columns, or a saved state."""
    if spec.baseline is None:
        return None
    if is_state(spec.baseline):
        saved = read_snapshot(spec.baseline)
        if saved.spec.truth is None:
            states = saved.states.map(lambda state: as_predictions(state, spec))
            saved = replace(saved, states=states, classes=sorted(states.labelled.counts.classes()))
        elif spec.truth and saved.spec.threshold != spec.threshold:
            raise InputError(f"{spec.baseline} was saved with another --threshold. Pass its log.")
        elif spec.truth and bool(saved.spec.weight) != bool(spec.weight):
            how = "with" if saved.spec.weight else "without"
            raise InputError(f"{spec.baseline} was saved {how} --weight. Pass its log.")
        return replace(saved, title=title([spec.baseline]))
    if spec.truth is None:
        raise InputError("These states know no columns, so --baseline must be a saved state too.")
    whole = replace(spec, logs=(spec.baseline,), baseline=None, reference=None, sampled=False)
    whole = replace(whole, since=None, until=None, window=None, step=None, every=None, floors=())
    if spec.labels:  # It may well have its own truths, as a test set does.
        with suppress(InputError):
            own = replace(whole, labels=(), id=(), label_id=(), label_time=None, in_order=False)
            return count_logs(replace(own, wait=None))
    return count_logs(whole)


def as_predictions(state: State, spec: Spec) -> State:
    """The library's scores or probabilities as the labels that they predict."""
    if state.settings.codec.holds_scores:
        return thresholded(state, spec.threshold_in_use, "Pass --pos-label.")
    return likeliest(state) if isinstance(state.settings.codec, ProbabilityCodec) else state


def report(spec: Spec, show: ShowProgress, mistakes: Mistakes | None = None) -> Snapshot:
    reference, baseline = read_comparisons(spec)
    return replace(count_logs(spec, show, mistakes), reference=reference, baseline=baseline)


def count_logs(
    spec: Spec, show: ShowProgress = lambda *_: None, mistakes: Mistakes | None = None
) -> Snapshot:
    """When a row shows that those before it were misread, the logs are read again."""
    memory = Memory()
    while True:
        with ExitStack() as opened:
            reading = _Reading(spec, memory, opened, mistakes)
            try:
                reading.count(show)
            except InputError:
                if not reading.can_reread or not (memory.revised or reading.survey()):
                    raise
            if not memory.revised:
                return reading.snapshot()
        if not reading.can_reread:
            raise InputError(f"{memory.miscounts[0]} A pipe cannot be read again to mend that.")
        memory.start_over()


class _Reading:
    """One pass over the logs. What it opens is closed with `opened`."""

    def __init__(
        self, spec: Spec, memory: Memory, opened: ExitStack, mistakes: Mistakes | None
    ) -> None:
        self._spec, self._memory = spec, memory
        self._inputs = {"log": (spec.logs, Values(spec.layout, memory))}
        if spec.labels:
            self._inputs["labels"] = spec.labels, Values(spec.labels_layout, memory)
        self._sources = {
            name: opened.enter_context(
                closing(open_source(*given, follow=False, spared=spared_by(spec, name)))
            )
            for name, given in self._inputs.items()
        }
        self._progress = {name: Progress() for name in self._inputs}
        self._scoreboard = Scoreboard(spec, memory, _stop, endless=False)
        if mistakes:
            mistakes.start_over()
            self._scoreboard.on_final = mistakes.add
        join = opened.enter_context(closing(open_join(join_rules(spec))))
        self._runner = Runner(spec, self._sources, join, self._scoreboard, self._take, self._see)
        self.can_reread = all(source.can_reread for source in self._sources.values())
        self._origin, self._rows, self._overlaps = Origin(), 0, Overlaps()

    def count(self, show: ShowProgress) -> None:
        """It stops early if the memory is revised."""
        while self._runner.step(0):
            if self._memory.revised:
                return
            done, totals = zip(*(x.progress() for x in self._sources.values()), strict=True)
            show(self._rows, sum(done), None if None in totals else sum(totals))
        self._runner.finish(0)
        self._require_room()

    def _take(self, name: str, batch: Batch) -> None:
        rows, progress = batch.rows, self._progress[name]
        if batch.bad:
            _stop(rows.origin, batch.bad[0])
        self._rows += len(rows)
        if self._spec.time and not (self._spec.id or self._spec.labels):
            self._overlaps.see(rows)
        progress.other_lines += batch.other_lines
        progress.unlabelled_rows += 0 if rows.truth is None else rows.truth.null_count

    def _see(self, event: Event) -> None:
        self._require_room()
        if isinstance(event, Predicted):
            self._origin = event.rows.origin

    def survey(self) -> bool:
        """Whether a later row explains one that was refused."""
        return self._memory.undecided and any(
            survey(*given, spared=spared_by(self._spec, name))
            for name, given in reversed(self._inputs.items())
        )

    def _require_room(self) -> None:
        try:
            _require_few_steps(self._spec, self._scoreboard)
            for excess in _excesses(self._scoreboard):
                raise InputError(excess)
        except InputError as error:
            raise InputError(f"{self._origin.name}: {error}") from None

    def snapshot(self) -> Snapshot:
        notes = [note for source in self._sources.values() for note in source.status().notes]
        notes += [*notes_on_reading(self._memory, self._progress), *self._runner.strays.notes]
        notes += self._overlaps.notes
        snapshot = self._runner.snapshot()
        if snapshot.join and not self._spec.labels:  # It only left out the repeats.
            notes += join_notes(JoinStats(repeated=snapshot.join.repeated))
            snapshot = replace(snapshot, join=None)
        return replace(snapshot, notes=notes)


def _stop(origin: Origin, bad: BadLine) -> None:
    raise InputError(f"{origin.at(bad.line)}: {bad.reason}")


def _require_few_steps(spec: Spec, scoreboard: Scoreboard) -> None:
    steps, totals = StepSize.of(spec), scoreboard.totals
    times = totals.first_labelled, totals.last_labelled
    if steps and steps.by_row:
        rows = totals.labelled - totals.ignored
        require_steps(-(-rows // steps.every), f"over the first {rows:,} rows")
    elif steps and times[0] <= times[1]:
        first, last = (end // steps.every for end in times)
        span = "from {} to {}".format(*(start_text(to_datetime(end)) for end in times))
        require_steps(last - first + 1, span)


def _excesses(scoreboard: Scoreboard) -> Iterator[str]:
    if len(scoreboard.labels_seen) > MAX_CLASSES:
        yield (
            f"there are more classes than the limit of {MAX_CLASSES:,}. "
            "Check that --truth and --pred name labels, not ids."
        )
    labelled = scoreboard.counters.labelled
    for flag, counter, limit in (
        ("--by", labelled.counts, planning.MAX_SEGMENTS),
        ("--explain", labelled.by_factor, planning.MAX_FACTOR_KEYS),
    ):
        if counter and counter.core.has(OVERFLOW):
            yield (
                f"{flag} gives more segments than the limit of {limit:,}. "
                "Choose columns with fewer distinct values."
            )
