"""`Comparison`: two models on the same rows."""

import time
from collections.abc import Iterable
from typing import Literal

from streamprc._accumulators.accumulator import Accumulator
from streamprc._accumulators.confusion import Confusion
from streamprc._counts.codecs.triples import TripleCodec
from streamprc._counts.core import Core
from streamprc._counts.settings import Clock, Settings
from streamprc._counts.transforms import side
from streamprc._errors import WindowError
from streamprc._input.durations import Duration
from streamprc._kernel import kernel
from streamprc._names import public
from streamprc._scores.evaluations.triples import Difference, TripleEvaluation
from streamprc._windows.extent import Length


@public
class Comparison(Accumulator, kernel.Counter):
    """Counts a truth and two predictions, to tell if a challenger beats the champion.

    The prediction is a pair, and for `update_many` a pair of columns. Both models see the same
    rows, so this needs far fewer than two intervals would. The arguments are `Confusion`'s.

    >>> c = Comparison()
    >>> c.update(1, (0, 1))
    >>> c.update_many([1] * 99, ([1] * 80 + [0] * 19, [1] * 90 + [0] * 9))
    >>> c.champion.recall(), c.challenger.recall()
    (0.8, 0.91)
    >>> c.difference("recall").low > 0
    True
    """

    def __init__(
        self,
        window: Length | None = None,
        *,
        step: Length | None = None,
        pos_label: object = None,
        labels: Iterable[object] | None = None,
        ignore: object = None,
        clock: Clock = time.time,
        max_ahead: Duration | None = "5m",
    ) -> None:
        codec = TripleCodec.parse(pos_label, labels, ignore)
        self._bind(Core(Settings.parse(codec, window, step, clock, max_ahead)))

    @property
    def champion(self) -> Confusion:
        """A snapshot of the first model's rows."""
        return Confusion._holding(Core.of(side(self._core.snapshot(), 0)))

    @property
    def challenger(self) -> Confusion:
        """A snapshot of the second model's rows."""
        return Confusion._holding(Core.of(side(self._core.snapshot(), 1)))

    def difference(
        self,
        score: str = "f1",
        level: float = 0.95,
        *,
        sequential: bool = False,
        average: Literal["auto", "binary", "macro"] = "binary",
    ) -> Difference:
        """The challenger's precision, recall, F1 or accuracy, minus the champion's.

        The interval is for one look. A `sequential` one is wider, but may be read after every
        row and acted on at any time. Both allow for bursts, and are refused, as in
        `Confusion.interval`.
        """
        if sequential and self._core.subwindow().forgets:
            raise WindowError(
                "A sequential interval keeps its promise only over all the rows since the start, "
                "but this window forgets. Use a Comparison with no window, or a history."
            )
        evaluation: TripleEvaluation = self._core.evaluation()
        return evaluation.difference(score, level, sequential=sequential, average=average)
