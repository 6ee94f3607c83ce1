"""`SetConfusion`: scores where a row has several labels."""

import time
from collections.abc import Iterable
from typing import Any, overload

from streamprc._accumulators import notebook
from streamprc._accumulators.accumulator import Accumulator
from streamprc._accumulators.readers import Labels, SetAverage, set_reader
from streamprc._counts.codecs.sets import SetCodec
from streamprc._counts.core import Core
from streamprc._counts.settings import Clock, Settings
from streamprc._input.durations import Duration
from streamprc._input.labels import Label
from streamprc._input.weights import CEILING
from streamprc._kernel import kernel
from streamprc._names import public
from streamprc._scores.catalog import CATALOG, SUMS, f_beta
from streamprc._scores.counts import Counts, Sums
from streamprc._scores.evaluations.sets import SetEvaluation
from streamprc._scores.report import Report
from streamprc._windows.extent import Length


@public
class SetConfusion(Accumulator, kernel.Counter):
    """Counts pairs of a true and a predicted set: multilabel output, retrieval, extracted spans.

    A row is a set, a list, or a dict of booleans. With `per_label=False` its items may be
    anything hashable and are not remembered, and only the micro and samples averages exist.
    Labels in `ignore` are left out of both sets. The other arguments are `Confusion`'s.

    >>> s = SetConfusion(window=1000)
    >>> s.update({"a", "b"}, {"b", "c"})
    >>> s.update(["a"], {"a": True, "b": False})
    >>> s.f1(), s.f1("samples"), s.recall(None)
    (0.6666666666666666, 0.75, {'a': 0.5, 'b': 1.0, 'c': nan})
    """

    def __init__(
        self,
        window: Length | None = None,
        *,
        step: Length | None = None,
        per_label: bool = True,
        labels: Iterable[object] | None = None,
        ignore: object = None,
        clock: Clock = time.time,
        max_ahead: Duration | None = "5m",
    ) -> None:
        codec = SetCodec.parse(None, labels, ignore, per_label)
        self._bind(Core(Settings.parse(codec, window, step, clock, max_ahead)))

    def _evaluation(self) -> SetEvaluation:
        evaluation: SetEvaluation = self._core.evaluation()
        return evaluation

    precision = set_reader("precision")
    recall = set_reader("recall")
    f1 = set_reader("f1")
    jaccard = set_reader("jaccard")

    @overload
    def fbeta(
        self,
        beta: float,
        average: SetAverage = "micro",
        *,
        labels: Labels = None,
        zero_division: float | None = None,
    ) -> float: ...
    @overload
    def fbeta(
        self,
        beta: float,
        average: None,
        *,
        labels: Labels = None,
        zero_division: float | None = None,
    ) -> dict[Label, float]: ...
    def fbeta(
        self,
        beta: float,
        average: SetAverage | None = "micro",
        *,
        labels: Labels = None,
        zero_division: float | None = None,
    ) -> Any:
        """The harmonic mean that counts recall `beta` times as much as precision."""
        return self._score(f_beta(beta).compiled, average, None, labels, zero_division)

    def accuracy(self) -> float:
        """The share of rows whose predicted set is exactly the true one."""
        return self._score(CATALOG["accuracy"].compiled, "micro", None, None, None)  # type: ignore[no-any-return]

    def counts(self, label: object) -> Counts:
        """One label's counts; `tn` is the rows that have it in neither set."""
        # Faded weights are rounded, and the kernel's true negatives may then wrap round.
        if (sums := self._sums(SUMS, label)) and 0 <= sums[3] < CEILING:
            return Sums(*sums).counts()
        evaluation = self._evaluation()
        evaluation.require_per_label("counts")
        return evaluation.margins.of(
            evaluation.rules.known(evaluation.classes, label, "label")
        ).counts()

    def _repr_html_(self) -> str:
        return notebook.titled(self, self.report()._repr_html_())

    def report(self) -> Report:
        """Each label's counts and scores, and their averages, "samples" included."""
        return self._evaluation().report()
