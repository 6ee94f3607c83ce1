"""Everything that the terminal, the JSON, the page and the metrics say."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from streamprc._counts.core import Core
from streamprc._counts.keys import Key
from streamprc._counts.state import Provenance, State
from streamprc._counts.transforms import champion
from streamprc._errors import quote
from streamprc._input.times import MICROS, instant
from streamprc._kernel.entries import NEVER
from streamprc._logs.values.label_types import evident_positive
from streamprc._scores.findings import Explanation
from streamprc._summary import verdict
from streamprc._summary.baseline import Baseline
from streamprc._summary.doubts import doubts
from streamprc._summary.estimates import Estimated, Estimates
from streamprc._summary.feeds import Silence, silences
from streamprc._summary.figures import ENOUGH_LABELS, Figure
from streamprc._summary.incidents.finding import Incidents
from streamprc._summary.incidents.floors import subjects_under_floor
from streamprc._summary.incidents.incident import Reported
from streamprc._summary.incidents.watching import by_segment
from streamprc._summary.notes import notes_on
from streamprc._summary.predictions import Predictions
from streamprc._summary.scored import Kind, Scored
from streamprc._summary.snapshot import Accumulators, LabelledCounts, Snapshot
from streamprc._summary.steps import Start
from streamprc._summary.unlabelled import blending_text, notes_on_unlabelled, unlabelled_segments
from streamprc._summary.wording import amount_text, counted, length_text, local_text, share_text

_SHOWN_SETTINGS = {
    "truth": "truth",
    "pred": "prediction",
    "score": "score",
    "threshold": "threshold",
    "against": "challenger",
    "weight": "weight",
    "time": "time",
    "since": "since",
    "until": "until",
    "wait": "wait",
    "default": "default",
}
_QUICK_LABELS = "Quick labels are rarely typical, so these scores may mislead."


class Headline(NamedTuple):
    """One answer to "is it good?", with the rows that it is of and how far to trust it."""

    kind: str
    scope: str
    meaning: str
    figures: Sequence[Figure]  # none if there are no such rows


class Summary:
    """Each part is worked out when it is first asked for."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._states, self._totals = snapshot, snapshot.states, snapshot.totals
        self.spec, self.title, self.join = snapshot.spec, snapshot.title, snapshot.join
        self.key_names = self._states.labelled.counts.settings.names or snapshot.spec.by

    @cached_property
    def labelled(self) -> Scored:
        """Every row that has a truth so far."""
        if self._snapshot.has_only_settled and self.settled:
            return self.settled
        coverage = self._coverage()
        is_complete = coverage >= (1 if self.spec.wait else ENOUGH_LABELS)
        scored = self._scored(self._states.labelled, "final", coverage, self._last_labelled)
        is_final = is_complete and not scored.silent_feeds and not self._was_saved_waiting
        return scored if is_final else replace(scored, kind="provisional")

    @property
    def _was_saved_waiting(self) -> bool:
        """Whether it is the target of a library's join, stored while rows awaited their labels."""
        return not self.spec.wait and bool(self._states.labelled.counts.provenance.provisional)

    @cached_property
    def settled(self) -> Scored | None:
        """The rows whose wait is over."""
        if (states := self._states.settled) is None:
            return None
        last = min(self._last_labelled, self._totals.cutoff)
        return self._scored(states, "settled", self._totals.settled_coverage, last)

    @property
    def final(self) -> Scored:
        """The rows that gates and floors judge."""
        return self.settled or self.labelled

    @property
    def lead(self) -> Scored:
        """The rows that are shown in detail."""
        return self.settled if self.settled and self.settled.n else self.labelled

    def _coverage(self) -> float:
        """The share of the rows that have a label. Under a wait, it is of those in the window."""
        counts, totals = self._states.labelled.counts, self._totals
        if self.spec.wait and self._states.predicted and counts.settings.extent.length:
            labelled, rows = Core.of(counts).totals()[0], self.all_predictions.n
            if rows >= labelled and rows:
                return labelled / rows
        return totals.labelled / totals.rows if totals.rows else 1.0

    @property
    def _last_labelled(self) -> int:
        """The time of the newest row that has a truth, its own or the default."""
        totals = self._totals
        if not totals.defaulted:
            return totals.last_labelled
        defaulted = min(totals.last, totals.cutoff) if self.spec.wait else totals.last
        return max(totals.last_labelled, defaulted)

    def _scored(
        self, states: LabelledCounts[State], kind: Kind, coverage: float, last: int
    ) -> Scored:
        spec, totals = self.spec, self._totals
        with_positive = evident_positive(self._states.labelled.counts, spec.average)
        states = self._in_order(Accumulators(states).map(with_positive).labelled)
        has_dates = spec.time and not (isinstance(spec.window, int) or totals.is_migrated)
        first = totals.first if spec.default else totals.first_labelled
        times = (first, last) if has_dates else None
        scored = Scored(states, spec, self._snapshot.classes, kind, coverage, times)
        if totals.is_migrated and states.curve:  # The curve may have begun after the counts.
            is_whole = Core.of(states.curve).totals()[0] >= scored.n - scored.abstentions
            scored = scored if is_whole else replace(scored, states=replace(states, curve=None))
        # Without a wait or a default, a row that lacks a label is only left out.
        if (spec.wait or spec.default is not None) and self.silences:
            span = scored.total.span() if spec.window else None
            within = (
                x for x in self.silences if not (span and x.end and x.end <= instant(span[0]))
            )
            scored = replace(scored, silent_feeds=list(dict.fromkeys(x.feed for x in within)))
        return scored

    def _in_order(self, states: LabelledCounts[State]) -> LabelledCounts[State]:
        """With the order from which bursts are measured, where the counts lack one of their own."""
        history, counts = self._states.history, states.counts
        if self.spec.truth is None or counts.settings.extent.step:
            return states
        if not self.spec.time:  # A file without times may be sorted by anything.
            order = counts.emptied()._replace(parts={})
        elif history and not counts.settings.extent.rows:
            order = by_segment(history, counts.settings.names or ())
        else:
            return states

        def ordered(state: State) -> State:
            return state._replace(provenance=Provenance(order))

        total, by_factor = (x and ordered(x) for x in (states.total, states.by_factor))
        return replace(states, counts=ordered(counts), total=total, by_factor=by_factor)

    @cached_property
    def silences(self) -> list[Silence]:
        feeds = self._states.feeds
        found = [] if feeds is None else silences(feeds, self._snapshot.feeds, self.spec)
        if self._snapshot.join or self.spec.default is not None:
            return list(found)
        return [x for x in found if not math.isnan(x.share_before)]  # A log may have no truths.

    @cached_property
    def _incidents(self) -> Incidents:
        return Incidents(self._snapshot, self.final, self.estimates, self.silences)

    @property
    def incidents(self) -> list[Reported]:
        """Oldest first."""
        return self._incidents.all

    def subjects_under_floors(self) -> set[str]:
        """An incident is told as closed only once it has left these, so that it cannot flap."""
        return {x for floor in self.spec.floors for x in subjects_under_floor(self.final, floor)}

    @property
    def final_until(self) -> float | None:
        """The Unix time of the newest row whose truth is final, if rows have times."""
        newest = self._totals.cutoff if self.spec.wait else self._totals.last
        return None if newest == NEVER else newest / MICROS

    @cached_property
    def baseline(self) -> Baseline | None:
        other = self._snapshot.baseline
        return None if other is None else Baseline(self.final, Summary(other).final)

    @cached_property
    def explanation(self) -> Explanation | None:
        """Of the rows against the baseline."""
        if self.baseline is None or self.baseline.objection("the model"):
            return None
        return self.baseline.explanation()

    @property
    def fallen_classes(self) -> list[Explanation]:
        """Of each class whose recall is clearly under the baseline's."""
        return self.baseline.fallen_classes if self.baseline and self.explanation else []

    @cached_property
    def verdict(self) -> str:
        said = []
        if self.explanation and self.baseline and self._snapshot.baseline:
            lead, rest = self.baseline.sentences(self.explanation)
            said.append(verdict.of_baseline(lead, self._snapshot.baseline.title) + rest)
        elif self.baseline and (objection := self.baseline.objection("the model")):
            said.append(objection)
        if self.incidents and (not said or any(x.is_open for x in self.incidents)):
            said.append(verdict.of_incidents(self.incidents))
        if not said and (quiet := self._incidents.quiet_text()):
            said.append(quiet)
        if self.final.n and (challenge := self.final.challenge):
            said.append(challenge.verdict)
        if said:
            return " ".join(said)
        shown = (
            self.final.headline[:2] if self.final.average == "binary" else self.final.headline[2:]
        )
        fair = shown if self.final.is_fair else []
        return verdict.of_scores_alone(fair, has_times=bool(self.spec.time))

    @property
    def is_worse(self) -> bool:
        """Whether the verdict calls for attention now."""
        is_worse = self.explanation is not None and self.explanation.worse
        return is_worse or bool(self.fallen_classes) or any(x.is_open for x in self.incidents)

    @property
    def standing(self) -> str:
        """In a few words, why it `is_worse`."""
        still_open = sum(incident.is_open for incident in self.incidents)
        return counted(still_open, "open incident") if still_open else "Worse than the baseline"

    @cached_property
    def all_predictions(self) -> Predictions:
        return Predictions(
            Core.of(self._states.predicted or champion(self._states.labelled.counts))
        )

    @property
    def predictions(self) -> Predictions | None:
        """They are shown only if the labelled rows do not show them."""
        is_wanted = self._totals.unlabelled or self.spec.wait
        return self.all_predictions if is_wanted and self._states.predicted else None

    @cached_property
    def estimates(self) -> Estimates | None:
        if not (self.spec.estimates or self._states.scores):
            return None
        is_asked_for = self.spec.reference or self.spec.sampled
        if self.spec.probs and not is_asked_for and self.all_predictions.positive is None:
            return None
        return Estimates(self._snapshot, self.all_predictions, self.silences)

    @property
    def estimate(self) -> Estimated | None:
        return self.estimates.total if self.estimates else None

    @cached_property
    def notes(self) -> list[str]:
        snapshot, scored = self._snapshot, self.labelled if self.labelled.n else self.lead
        found = notes_on(snapshot, self.labelled, self.settled, self.estimates, self.silences)
        new = notes_on_unlabelled(
            self._unlabelled, self.key_names, self.final, self.all_predictions, self.estimates
        )
        return [*snapshot.notes, *new, *found, *doubts(snapshot, scored)]

    @cached_property
    def _unlabelled(self) -> list[Key]:
        if not (self.key_names and self._states.predicted):
            return []
        return unlabelled_segments(self.final, self.all_predictions, self.estimates)

    @property
    def settings(self) -> list[tuple[str, str]]:
        """What was counted, for a reader who did not type the command."""
        named = {shown: getattr(self.spec, name) for name, shown in _SHOWN_SETTINGS.items()}
        named["probabilities"] = ", ".join(self.spec.probs) or None
        named["ignored"] = ", ".join(self.spec.ignore) or None
        return [(name, str(value)) for name, value in named.items() if value is not None]

    @property
    def headlines(self) -> list[Headline]:
        """A sample's own scores mislead, so there the estimate leads."""
        first = "estimated" if self.estimates and self.estimates.sampled else ""
        return sorted(self._headlines(), key=lambda x: x.kind != first or not x.figures)

    def _headlines(self) -> Iterator[Headline]:
        labelled, settled = self.labelled, self.settled
        if settled:
            yield self._headline("settled", settled, self._of_settled(settled))
        if self.estimates and (estimate := self.estimate) and estimate.line.n:
            found = _of_estimate(self.estimates, estimate)
            more = blending_text(self._unlabelled, self.key_names, self.estimates)
            if self.lead.n and self.lead.average != "binary":
                more += " It is for the positive class, and is no average."
            yield found._replace(meaning=found.meaning + more)
        if labelled.kind == "provisional":
            if labelled.n or not self.estimate:
                yield self._headline("provisional", labelled, self._of_provisional(labelled))
        elif not settled:
            yield self._headline("", labelled, "")
        elif labelled.report != settled.report:
            yield self._headline("labelled", labelled, "Every row so far, as none lacks a truth.")

    @property
    def _has_only_defaults(self) -> bool:
        return 0 < self._totals.labelled == self._totals.defaulted

    def _of_settled(self, settled: Scored) -> str:
        wait = f"wait of {self.spec.wait} for a label"
        if not settled.n and self._totals.settled:
            return f"No row here got a label within its wait of {self.spec.wait}."
        if not settled.n:
            return f"No row's {wait} is over yet, so no score is final."
        doubt = _of_silence(settled)
        if self._has_only_defaults:
            doubt = f"No label has come, and each row took the truth {quote(self.spec.default)}"
        elif not (doubt or settled.is_fair):
            doubt = f"Only {share_text(settled.coverage)} got one"
        trust = f"{doubt}, so these scores may mislead." if doubt else "These scores are final."
        return f"Rows whose {wait} is over. {trust}"

    def _of_provisional(self, labelled: Scored) -> str:
        share, default = share_text(labelled.coverage), quote(self.spec.default)
        if not labelled.n:
            return "No row here has a label yet."
        if self._was_saved_waiting:
            return f"These were saved while other rows waited for a label. {_QUICK_LABELS}"
        if self._has_only_defaults:
            return (
                f"No row has a label yet. These are the {share} of rows that took the truth "
                f"{default} for want of one, so these scores may mislead."
            )
        if labelled.coverage >= ENOUGH_LABELS and (doubt := _of_silence(labelled)):
            return f"{doubt}, so these scores may mislead."
        which = "have a label so far"
        if self._totals.defaulted:
            which += f", or took the truth {default} when their wait was over"
        return f"Only the {share} of rows that {which}. {_QUICK_LABELS}"

    def _headline(self, kind: str, scored: Scored, meaning: str) -> Headline:
        scope = counted(scored.n, "row") if scored.n or not kind else "no rows yet"
        if scored.weight != scored.n:
            scope += f" of total weight {amount_text(scored.weight)}"
        if scored.dates:
            first, last = map(self.time_text, scored.dates)
            scope += f", from {first} to {last} {self.zone_name}"
        return Headline(kind, scope, meaning, scored.headline if scored.n else [])

    def time_text(self, moment: datetime) -> str:
        return self.step_name(moment.replace(microsecond=0))

    def step_name(self, start: Start) -> str:
        return local_text(start, self.spec.tz)

    @property
    def zone_name(self) -> str:
        return self.spec.tz or "UTC"

    def period_text(self, incident: Reported) -> str:
        start, end = incident.facts.start, incident.facts.end
        if incident.kind == "floor":  # It is judged on all the rows that are scored.
            return ""
        tz = f" {self.zone_name}" * isinstance(start, datetime)
        if end is None:
            return f"since {self.step_name(start)}{tz}"
        return f"from {self.step_name(start)} until {self.step_name(end)}{tz}"

    @property
    def interval_text(self) -> str:
        """What the intervals of the scores allow for."""
        extent = self._states.labelled.counts.settings.extent
        if self.spec.time or extent.step or (extent.rows and self.spec.truth is None):
            return "They allow for mistakes that come in bursts."
        remedy = " To allow for bursts, pass --time." * (self.spec.truth is not None)
        return f"They assume independent rows.{remedy}"

    @property
    def window_text(self) -> str | None:
        if self.spec.window is None:
            return None
        each = isinstance(self.spec.window, int) and self.labelled.segmented is not None
        own = ", and each segment's are for its own" * each
        own += ", and settled ones for as long before the wait" * bool(self.settled)
        return f"Scores are for the newest {length_text(self.spec.window)}{own}."

    @property
    def join_text(self) -> str | None:
        if not (join := self.join):
            return None
        parts = {
            "labelled": join.matched,
            "waiting for a label": join.pending,
            "never labelled" if self.spec.default is None else "with the default": join.expired
            - join.too_old,
            "too old to count": join.too_old,
        }
        told = ", ".join(f"{n:,} {name}" for name, n in parts.items() if n or name == "labelled")
        early = f" Labels waiting for a prediction: {join.unclaimed:,}."
        return f"Predictions: {told}." + early * bool(join.unclaimed and self.spec.wait)


def _of_silence(scored: Scored) -> str:
    feeds = " and ".join(scored.silent_feeds)
    return feeds and f"Labels from {feeds} are missing"


def _of_estimate(estimates: Estimates, estimate: Estimated) -> Headline:
    rows = counted(estimate.line.n, "row") + f" of the newest {estimates.span}" * bool(
        estimates.span
    )
    scope = f"{rows}, of which {share_text(estimate.flag_rate)} were flagged"
    meaning = f"An estimate, not a count: it holds only if {estimates.assumption}."
    if estimate.shift > 0:
        meaning += f" The scores have shifted by {estimate.shift:.2f}, on a scale of 0 to 1."
    return Headline("estimated", scope, meaning, list(estimate.line.figures.values()))
