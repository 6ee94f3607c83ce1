"""Every incident of a snapshot, with one for each cause."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from streamprc._counts.codecs.pairs import unpair
from streamprc._counts.explaining import explain_states
from streamprc._counts.outcomes import Outcome
from streamprc._counts.state import State
from streamprc._counts.transforms import champion
from streamprc._input.calendar import zone
from streamprc._input.labels import Label
from streamprc._input.times import MICROS
from streamprc._kernel.entries import NEVER, concatenate
from streamprc._scores.deviance import Flags
from streamprc._scores.findings import Incident, quiet_text, sign_text
from streamprc._scores.incidents.forecasts import MEMORY
from streamprc._scores.incidents.quiet import sign_of_a_fall, smallest_fall
from streamprc._scores.incidents.watched import Watched
from streamprc._scores.mistakes import score_of
from streamprc._scores.phrases import subject_text, where_text
from streamprc._summary.estimates import Estimates
from streamprc._summary.feeds import Silence
from streamprc._summary.incidents import watching
from streamprc._summary.incidents.dry_spells import DrySpells
from streamprc._summary.incidents.during import During
from streamprc._summary.incidents.floors import under_floor
from streamprc._summary.incidents.grid import StepGrid
from streamprc._summary.incidents.incident import KINDS, STEPS_SHOWN, Course, Reported, order_of
from streamprc._summary.incidents.watching import Family, Teller
from streamprc._summary.ladder import in_panes_of
from streamprc._summary.scored import Scored, spelt_as_in
from streamprc._summary.snapshot import Snapshot

# The shares of the false alarms.
_BUDGET = {"score": 0.6, "flag_rate": 0.2, "estimate": 0.2}
_MOST_ESTIMATED_STEPS = 200  # Each takes a millisecond or two.
_ENOUGH_OF_USUAL = 0.75  # A step with a smaller share of its usual labels is not judged.
_ENOUGH_STEPS = 12  # If these show no fall, it is not for want of history.
_MOST_OF_A_CHANGE = 0.5
_STEPS_MISDATED = 24  # The flag rate moves less than a score, so its start is less sure.


def _may_overlap(one: Mapping[str, object], other: Mapping[str, object]) -> bool:
    return not (one and other) or bool(one.items() & other.items())


def _had_come_with(known: Reported, new: Reported) -> bool:
    """Whether another score had made most of its change earlier in an incident that goes on."""
    during, facts = new.during, new.facts
    if known.kind != "score" or known.facts.score == facts.score or during is None:
        return False
    if not known.holds(facts.start) or (new.is_open and not known.is_open):
        return False
    since = np.flatnonzero([known.holds(x) for x in during.grid.starts[: during.steps[0]]])
    already, _ = replace(during, earlier_steps=since).change_in(facts.where)
    change = facts.during - facts.before
    is_most = (already - facts.before) * change >= _MOST_OF_A_CHANGE * change**2
    if (known.facts.score, facts.score) == ("recall", "precision") and known.facts.gradual:
        is_most |= not during.has_more_false_alarms(facts.where)  # Fewer hits lower it too.
    return is_most and _may_overlap(known.where, new.where)


def _with_depths(incidents: Sequence[Reported]) -> list[Reported]:
    """A further fall within an incident has a subject of its own, so that it too is told."""
    earlier: defaultdict[str, list[Reported]] = defaultdict(list)
    found = []
    for each in incidents:
        alike = earlier[each.subject]
        found.append(replace(each, depth=sum(x.holds(each.facts.start) for x in alike)))
        alike.append(each)
    return found


def _located_by(known: Reported, new: Reported) -> Reported:
    """An estimate is watched only in the total, but the flag rate can say where it moved."""
    if known.kind != "estimate" or not new.where:
        return known
    return replace(known, text=f"{known.text} {new.title} at that time.")


class Incidents:
    """`final` are the rows whose scores will not change."""

    def __init__(
        self,
        snapshot: Snapshot,
        final: Scored,
        estimates: Estimates | None,
        silences: Sequence[Silence],
    ) -> None:
        self._snapshot, self._spec, self._final = snapshot, snapshot.spec, final
        self._estimates, self._silences = estimates, silences
        self._zone = zone(self._spec.tz)
        self._is_binary = final.average == "binary"
        states = snapshot.states
        self._history, self._traffic = (x and champion(x) for x in (states.history, states.traffic))
        self._names = states.labelled.counts.settings.names
        self._grid = self._choose_grid()

    def _positive_in(self, history: State) -> Label | None:
        """A history may hold a word that has left the window, and then its integers are text."""
        positive = self._final.positive if self._is_binary else None
        return spelt_as_in(history, positive)

    def _choose_grid(self) -> StepGrid | None:
        if (history := self._history) is None:
            return None
        rows = self._traffic or history
        # Steps must be whole panes of both.
        pane = max(x.settings.extent.step for x in (history, rows))
        return StepGrid.of(self._spec, in_panes_of(rows, pane), self._counted(history) or math.inf)

    def _counted(self, history: State) -> float:
        """The rows that the first score counts."""
        entries = concatenate(list(history.parts.values())).heads()
        if (positive := self._positive_in(history)) is None:
            return float(entries.counts().sum())
        is_positive = np.array([label == positive for label in history.labels])
        return float(entries.counts()[is_positive[unpair(entries.cell)[0]]].sum())

    @cached_property
    def all(self) -> list[Reported]:
        """Oldest first."""
        found: list[Reported] = []
        rows, dry = self._traffic or self._history, []
        if self._grid and rows:
            spells = DrySpells(self._snapshot, self._grid, self._settled_grid)
            dry = [*spells.of_rows(rows), *map(spells.of_labels, self._silences)]
        for new in *self._of_scores(), *dry, *self._before_labels():
            same = next(
                (n for n, known in enumerate(found) if self._has_one_cause(known, new)), None
            )
            if same is not None:
                found[same] = _located_by(found[same], new)
            elif not any(_had_come_with(known, new) for known in found):
                found.append(new)
        found += self._of_floors()
        found.sort(key=lambda x: (order_of(x.facts.start), KINDS.index(x.kind)))
        return _with_depths(found)

    def _has_one_cause(self, known: Reported, new: Reported) -> bool:
        """A change in what is predicted is not told apart from the fall that it goes with."""
        if new.kind == known.kind or new.kind not in ("estimate", "flag_rate"):
            return False
        if known.kind == "labels" or (new.is_open and not known.is_open):
            return False
        if self._follows_from(known, new):
            return True
        assert self._grid is not None
        first, second = self._grid.starts[0], self._grid.starts[min(1, len(self._grid) - 1)]
        overlaps = known.holds(new.facts.start) or new.holds(known.facts.start)
        steps = _STEPS_MISDATED if overlaps and new.kind == "flag_rate" else watching.STEPS_APART
        reach = steps * (order_of(second) - order_of(first))
        is_together = abs(order_of(known.facts.start) - order_of(new.facts.start)) <= reach
        return is_together and _may_overlap(known.facts.where, new.facts.where)

    def _follows_from(self, known: Reported, flagging: Reported) -> bool:
        """While recall slides, fewer rows are flagged. That is news only before their labels."""
        facts, cutoff = flagging.facts, self._snapshot.totals.cutoff
        if known.kind != "score" or flagging.kind != "flag_rate" or not known.holds(facts.start):
            return False
        is_labelled = not self._spec.wait or order_of(facts.start) * MICROS <= cutoff
        cause = "recall" if facts.during < facts.before else "precision"
        return is_labelled and known.facts.score == cause and _may_overlap(known.where, facts.where)

    # Scores

    @cached_property
    def _settled_grid(self) -> StepGrid | None:
        cutoff = self._snapshot.totals.cutoff
        has_wait = self._spec.wait and cutoff != NEVER
        return self._grid.until(cutoff) if self._grid and has_wait else self._grid

    @cached_property
    def _families(self) -> list[Family]:
        if not (self._history and (grid := self._settled_grid)):
            return []
        history = watching.by_segment(self._history, self._names or ())
        if self._is_binary or self._final.pairs is None:
            scores, positive = ("recall", "precision"), self._positive_in(history)
            families = [watching.of_segments(history, grid, x, positive) for x in scores]
        else:
            families = [watching.of_classes(history, grid)]
            if history.settings.segmented:
                families.append(watching.of_segments(history, grid, "accuracy", None))
        lacking = self._lacks_labels(grid)
        if not lacking.any():
            return families
        return [x._replace(watched=x.watched.only(~lacking)) for x in families]

    def _lacks_labels(self, grid: StepGrid) -> Flags:
        """The labels that such steps do have may not be typical."""
        lacking = np.zeros(len(grid), bool)
        for silence in self._silences:
            end = len(grid) if silence.end is None else grid.step_at(silence.end - 1) + 1
            # Labels lag, so a feed that stops also leaves some earlier rows to the default.
            lag = 0 if self._spec.default is None else self._spec.wait_micros
            lacking[grid.step_at(silence.start - lag) : end] = True
        if self._history and self._traffic and not self._spec.wait:
            labelled, rows = map(grid.rows_by_step, (self._history, self._traffic))
            usual = rows * labelled.sum() / max(rows[labelled > 0].sum(), 1)
            lacking |= labelled < np.minimum(_ENOUGH_OF_USUAL * usual, usual - 3 * np.sqrt(usual))
        return lacking

    def _of_scores(self) -> Iterator[Reported]:
        if self._families and self._history and self._settled_grid:
            positive = self._positive_in(self._history)
            teller = Teller(self._spec, self._settled_grid, self._names, self._history, positive)
            found = teller.incidents("score", self._families, _BUDGET["score"])
            yield from (self._with_average(self._with_lost_labels(x)) for x in found)

    def _with_lost_labels(self, incident: Reported) -> Reported:
        """With --default, precision collapses wherever the labels have stopped coming."""
        facts, during = incident.facts, incident.during
        if self._spec.default is None or facts.score != "precision" or during is None:
            return incident
        slices = facts.explanation.slices if facts.explanation else []
        where = incident.where or (slices[0].where if slices else {})
        if not during.has_lost_its_positives(where):
            return incident
        rows = f"row in {where_text(where)}" if where else "row"
        doubt = f" Hardly any {rows} was labelled positive then, so labels may be missing."
        return replace(incident, text=incident.text + doubt)

    def _with_average(self, incident: Reported) -> Reported:
        return replace(
            incident, text=incident.text + self._final.micro_remark(incident.facts.score)
        )

    def _of_floors(self) -> Iterator[Reported]:
        dates = self._final.dates
        start = dates[0].astimezone(self._zone) if dates else 0
        for floor in self._spec.floors:
            for found in under_floor(self._final, floor, start):
                yield self._with_average(replace(found, course=self._course_of_floor(found.facts)))

    def _course_of_floor(self, facts: Incident) -> Course | None:
        """An average over classes has none."""
        history, grid, score = self._history, self._settled_grid, facts.score
        is_countable = score == "accuracy" or self._is_binary or self._final.pairs is None
        if not (history and grid and is_countable):
            return None
        steps, none = range(len(grid))[-STEPS_SHOWN:], np.zeros(0, np.int64)
        outcome = Outcome.of(history, score, self._positive_in(history))
        values = During(history, grid, outcome, none, none, None).values_in(facts.where, steps)
        starts = grid.starts[steps.start :]
        return Course(subject_text(score, None), starts, values, floor=facts.before)

    def quiet_text(self) -> str | None:
        """How small a fall could have been seen. None if the order of the rows is not known."""
        if self._history is None:
            return None
        score = "recall" if self._is_binary or self._final.pairs is None else "accuracy"
        grid, seen = self._settled_grid, None
        if grid and self._families:
            for family in self._families:
                if sign := sign_of_a_fall(family.watched):
                    before, now = (score_of(family.score, x) for x in sign[:2])
                    span = grid.length_text(sign.steps)
                    return sign_text(family.score, before, now, span, is_sudden=sign.is_sudden)
            watched = [family.watched for family in self._families]
            seen = smallest_fall(watched, grid.clock, budget=_BUDGET["score"])
        if grid is None or seen is None:
            steps = sum(np.count_nonzero(x.watched.rows[0]) for x in self._families[:1])
            if steps < _ENOUGH_STEPS:
                may_be_finer = self._spec.time and self._spec.every and steps
                remedy = " A shorter --every, or none, would give more steps." * bool(may_be_finer)
                return quiet_text(score, None) + remedy
            return (
                f"{subject_text(score, None)} shows no clear fall, but it rests on so few rows, or "
                "varies so much, that even a large one could have gone unseen."
            )
        usual, least = (score_of(score, rate) for rate in seen[:2])
        return quiet_text(score, (usual, least, grid.length_text(seen[2])))

    # Before labels

    def _before_labels(self) -> Iterator[Reported]:
        yield from self._of_estimates()
        if self._traffic and self._grid and self._is_binary:
            traffic = watching.by_segment(self._traffic, self._names or ())
            positive = self._positive_in(traffic)
            family = watching.of_segments(traffic, self._grid, "flag_rate", positive)
            family = family._replace(watched=family.watched._replace(weights=None))
            teller = Teller(self._spec, self._grid, self._names, self._traffic, positive)
            found = teller.incidents("flag_rate", [family], _BUDGET["flag_rate"])
            yield from (incident for incident in found if not self._is_an_improvement(incident))

    def _is_an_improvement(self, flagging: Reported) -> bool:
        """Whether the labels show that a model flags more, or fewer, because it got better."""
        history, grid, facts = self._history, self._settled_grid, flagging.facts
        if not (history and grid):
            return False
        inside = np.flatnonzero([flagging.holds(start) for start in grid.starts])
        if not len(inside):
            return False
        earlier = np.arange(inside[0])[-MEMORY:]
        before, during = (grid.cut(history, steps) for steps in (earlier, inside))
        if not (before.parts and during.parts):
            return False
        score = "recall" if facts.during > facts.before else "precision"
        backwards = explain_states(before, during, score, self._positive_in(history))
        return backwards.worse or bool(backwards.slices)

    def _of_estimates(self) -> Iterator[Reported]:
        series, estimates = self._snapshot.states.scores_series, self._estimates
        if not (series and estimates and estimates.total):
            return
        flagged = estimates.total.flag_rate * sum(x.totals()[0] for x in series.parts.values())
        grid = StepGrid.of(self._spec, series, flagged, _MOST_ESTIMATED_STEPS)
        if grid is None:
            return
        entries = series.parts[None]
        entries = entries.take(entries.times().argsort())
        ends = entries.times().searchsorted(grid.panes(series))
        steps = (entries.take(slice(*step)) for step in pairwise(ends))
        counts = [estimates.expected_counts(step, series.labels) for step in steps]
        hits, false_alarms, misses = np.array(counts).T[:, None]
        scores = ("recall", misses), ("precision", false_alarms)
        families = [Family(score, Watched(wrong, hits + wrong)) for score, wrong in scores]
        cutoff = self._snapshot.totals.cutoff if self._spec.wait else NEVER
        teller = Teller(self._spec, grid)
        for incident in teller.incidents("estimate", families, _BUDGET["estimate"]):
            end = incident.facts.end
            if end is None or order_of(end) * MICROS > cutoff:  # Otherwise the labels know better.
                yield replace(incident, text=f"{incident.text} It holds if {estimates.assumption}.")
