"""`--baseline`: how the rows of one snapshot differ from those of another."""

import math
from dataclasses import replace
from functools import cached_property

from streamprc._counts.explaining import explain_states
from streamprc._counts.state import State
from streamprc._counts.transforms import champion, pooled
from streamprc._errors import InputError, quote
from streamprc._logs.values.label_types import spelled_alike
from streamprc._scores.findings import Explanation
from streamprc._scores.phrases import change_text, subject_text
from streamprc._summary.by_class import CLASS, MIX_MOVED, explain_by_class, is_of_the_mix
from streamprc._summary.figures import FEWEST_LABELS
from streamprc._summary.scored import Scored, spelt_as_in

_MOST_NAMED = 3


class Baseline:
    def __init__(self, rows: Scored, baseline: Scored) -> None:
        self._of_sets = rows.pairs is None
        if self._of_sets != (baseline.pairs is None):
            how = "without" if self._of_sets else "with"
            raise InputError(f"The baseline was saved {how} --multilabel. Pass its log.")
        self._rows, self._baseline = rows, baseline
        after, before = _with_the_same_keys(rows, baseline)
        self._after, self._before = spelled_alike(after, before) or (after, before)
        _require_shared_classes(self._after, self._before)
        positive = rows.positive if rows.average == "binary" else None
        self._positive = spelt_as_in(self._after, positive)
        self._has_recall = self._of_sets or positive is not None

    def objection(self, subject: str) -> str | None:
        """Why the two cannot be compared, if they cannot."""
        for name, scored in ("the log", self._rows), ("the baseline", self._baseline):
            if scored.silent_feeds or scored.coverage < FEWEST_LABELS:
                return f"Too many rows of {name} lack a label to tell whether {subject} is worse."
        return None

    def explain(self, score: str) -> Explanation:
        """With no positive class, recall is of all classes together, which is accuracy."""
        if self._has_recall:
            why = explain_states(self._after, self._before, score, self._positive)
            return replace(why, label=None)
        if score not in ("accuracy", "recall"):
            raise InputError(
                f"A change in {score} is explained for one class. Pass --pos-label, or ask for "
                "recall or accuracy."
            )
        return self._accuracy

    def explanation(self) -> Explanation:
        """Of the score that fell furthest, among those asked for or else the main ones."""
        usual = ["recall", "precision"] if self._has_recall else ["accuracy"]
        found = list(map(self.explain, self._rows.spec.fail_if_worse or usual))
        fallen = [why for why in found if why.worse] or [why for why in found if why.slices]
        return max(fallen, key=lambda why: why.before - why.after, default=found[0])

    def is_worse(self, score: str) -> bool:
        """With no positive class, recall is worse if any class's is, whatever their mix did."""
        if score == "recall" and not self._has_recall:
            return bool(self.fallen_classes) or self._all_classes_fell
        return self.explain(score).worse

    @cached_property
    def fallen_classes(self) -> list[Explanation]:
        """Of each recall that clearly fell, the clearest first, if no class is the positive one."""
        if self._has_recall:
            return []
        slices = (x for x in self._by_class.slices if x.where and not math.isnan(x.before))
        # A class's own steps may show bursts that are lost in the total's.
        own = (explain_states(self._after, self._before, "recall", x.where[CLASS]) for x in slices)
        # "Everywhere" would read as if it were said of all classes.
        return [replace(x, slices=[s for s in x.slices if s.where]) for x in own if x.worse]

    def sentences(self, why: Explanation) -> tuple[Explanation, str]:
        """What to lead with, and what to say after it. A class that fell goes before accuracy."""
        if self._has_recall:
            return why, self._rows.micro_remark(why.score)
        new = [x for x in self._by_class.slices if x.where and math.isnan(x.before)]
        if (self.fallen_classes or new) and not self._all_classes_fell:
            why = replace(why, slices=[x for x in why.slices if x.where])
        arrivals = [
            f"{subject_text('recall', x.where[CLASS])}, which is new, is {x.after:.2f}."
            for x in new[:_MOST_NAMED]
        ]
        if self.fallen_classes:
            lead, *others = self.fallen_classes
            told = [
                f"{subject_text(x.score, x.label)} {change_text(x.before, x.after)}."
                for x in others[: _MOST_NAMED - 1]
            ]
            told += ["It fell in further classes too."] * (len(others) >= _MOST_NAMED)
            return lead, " ".join(["", *told, *arrivals, str(why)])
        if self._all_classes_fell:
            return why, " Recall fell across the classes, and not in one alone."
        if arrivals:
            return why, " ".join(["", *arrivals])
        is_mix = why.worse and is_of_the_mix(self._by_class) and not why.slices
        return why, MIX_MOVED * is_mix

    @cached_property
    def _by_class(self) -> Explanation:
        return explain_by_class(self._after, self._before, with_segments=False)

    @property
    def _all_classes_fell(self) -> bool:
        return any(not x.where for x in self._by_class.slices)

    @cached_property
    def _accuracy(self) -> Explanation:
        """Segments alone would blame the model for a new mix of classes."""
        why = explain_states(self._after, self._before, "accuracy")
        is_explained = why.shifts and not why.slices
        if is_explained or not (self._by_class.shifts or is_of_the_mix(self._by_class)):
            return why
        finer = explain_by_class(self._after, self._before, with_segments=True)
        return replace(finer, worse=why.worse, better=why.better)


def _require_shared_classes(after: State, before: State) -> None:
    mine, theirs = after.classes(), before.classes()
    if len(mine) > 1 and len(theirs) > 1 and set(mine).isdisjoint(theirs):
        raise InputError(
            f"The baseline has the classes {quote(sorted(theirs))}, and these rows have "
            f"{quote(sorted(mine))}. With none in common, they cannot be compared."
        )


def _with_the_same_keys(rows: Scored, baseline: Scored) -> tuple[State, State]:
    """The finest that both have."""
    mine, theirs = (
        [champion(x) for x in (scored.states.by_factor, scored.states.counts) if x]
        for scored in (rows, baseline)
    )
    for after in mine:
        for before in theirs:
            is_segmented = after.settings.segmented and before.settings.segmented
            if is_segmented and before.settings.names in (None, after.settings.names):
                return after, before
    if rows.spec.factors:
        raise InputError(
            f"The baseline was not counted by {' and '.join(rows.spec.factors)}. Save it with the "
            "same --by and --explain, or pass its log."
        )
    return pooled(mine[-1]), pooled(theirs[-1])
