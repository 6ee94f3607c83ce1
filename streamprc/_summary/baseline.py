"""`--baseline`: how the rows of one snapshot differ from those of another."""

from dataclasses import replace

from streamprc._counts.explaining import explain_states
from streamprc._counts.state import State
from streamprc._counts.transforms import champion, pooled
from streamprc._errors import InputError, quote
from streamprc._logs.values.label_types import spelled_alike
from streamprc._scores.findings import Explanation
from streamprc._summary.figures import FEWEST_LABELS
from streamprc._summary.scored import Scored, spelt_as_in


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
        if score != "accuracy" and not self._has_recall:
            raise InputError(
                f"A change in {score} is explained for one class. Pass --pos-label, or ask for "
                "accuracy."
            )
        why = explain_states(self._after, self._before, score, self._positive)
        return replace(why, label=None)

    def explanation(self) -> Explanation:
        """Of the score that fell furthest, among those asked for or else the main ones."""
        usual = ["recall", "precision"] if self._has_recall else ["accuracy"]
        found = list(map(self.explain, self._rows.spec.fail_if_worse or usual))
        fallen = [why for why in found if why.worse] or [why for why in found if why.slices]
        return max(fallen, key=lambda why: why.before - why.after, default=found[0])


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
