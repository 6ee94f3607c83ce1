"""The sums of every segment at one moment."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from streamprc._counts.keys import Key
from streamprc._counts.settings import Settings
from streamprc._counts.state import State
from streamprc._input.labels import Label
from streamprc._kernel import kernel
from streamprc._scores.evaluations.evaluation import Evaluation
from streamprc._windows.timekeeper import Moment

# It tells the evaluation of a segment what its intervals must allow for.
Informer = Callable[[Evaluation, Key], None]


class Reading(NamedTuple):
    """One moment of a core: for each key in order, a copy of the tally of each part asked for."""

    settings: Settings
    labels: Sequence[Label | None]
    moment: Moment
    tallies: dict[Key, tuple[kernel.Tally, ...]]
    informers: Sequence[Informer]  # by part

    def evaluation(self, key: Key, part: int = 0) -> Evaluation:
        evaluation = self.settings.codec.evaluation(self.tallies[key][part], self.labels)
        self.informers[part](evaluation, key)
        return evaluation

    def positive(self) -> Label | None:
        """The class that a binary score of all the rows would be about, if there is one."""
        codec = self.settings.codec
        # These may list labels that have left the window, but they are far quicker to ask.
        found = codec.positive([label for label in self.labels if label is not None])
        if found is None:
            sums = {key: tallies[0].export() for key, tallies in self.tallies.items()}
            return codec.positive(State(self.settings, self.labels, self.moment, sums).classes())
        return found

    def evaluations(self) -> Iterator[tuple[Key, Evaluation]]:
        return ((key, self.evaluation(key)) for key in self.tallies)
