"""What has become of a join's predictions and labels."""

import math
import operator
from dataclasses import asdict, astuple, dataclass

from streamprc._names import old_pickles, public


@public
@dataclass(slots=True)
class JoinStats:
    """A copy, taken at one moment. `pending`, `unclaimed` and `ahead` may fall; the rest only rise.

    The stats of several joins can be added with `+`.
    """

    matched: int = 0  # predictions counted with their label
    pending: int = 0  # predictions that wait for a label
    expired: int = 0  # predictions that got none within `wait`, or arrived already that old
    unclaimed: int = 0  # labels that wait for a prediction
    orphaned: int = 0  # labels that got none within `wait`
    duplicates: int = 0  # repeats, and labels older than the one that stands
    corrected: int = 0  # labels that replaced a different one
    refused: int = 0  # pairs that the target could not count
    repeated: int = 0  # of `duplicates`, the predictions
    too_old: int = 0  # of `expired`, those that arrived too old to be told from a repeat
    late: int = 0  # of `orphaned`, the labels that came after their prediction's wait
    ahead: int = 0  # predictions whose time is too far ahead of the others to move *now*
    longest_delay: float = 0.0  # seconds from a prediction to its label, among the `late`

    def __setstate__(self, stored: object) -> None:
        for name, value in old_pickles.with_defaults(stored, asdict(JoinStats())).items():
            setattr(self, name, value)

    def __add__(self, other: "JoinStats") -> "JoinStats":
        if not isinstance(other, JoinStats):
            return NotImplemented
        total = JoinStats(*map(operator.add, astuple(self), astuple(other)))
        total.longest_delay = max(self.longest_delay, other.longest_delay)
        return total

    @property
    def coverage(self) -> float:
        """The share of predictions that have a label; NaN before the first prediction."""
        predictions = self.matched + self.pending + self.expired
        return self.matched / predictions if predictions else math.nan


def change_between(before: JoinStats, after: JoinStats) -> JoinStats:
    """What must be added to the one to give the other."""
    change = JoinStats(*map(operator.sub, astuple(after), astuple(before)))
    change.longest_delay = after.longest_delay
    return change
