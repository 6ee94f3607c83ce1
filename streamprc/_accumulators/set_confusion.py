"""`SetConfusion`: scores where a row has several labels."""

import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple, overload

from streamprc._accumulators.accumulator import Accumulator
from streamprc._accumulators.codecs.codec import label_settings
from streamprc._accumulators.codecs.sets import SetCodec, undetail, unhead
from streamprc._accumulators.positive import known_label, known_labels
from streamprc._accumulators.readers import Labels, SetAverage, set_reader
from streamprc._accumulators.settings import Clock, Settings
from streamprc._errors import InputError, quote
from streamprc._input.durations import Duration
from streamprc._input.labels import Label
from streamprc._scores import averages
from streamprc._scores.counts import Counts, Sheet, Sums, pool
from streamprc._scores.formulas import FORMULAS, Formula, f_beta, ratio
from streamprc._scores.report import SCORES, Report, build_report
from streamprc._windows.extent import Length

AVERAGES = ("micro", "macro", "weighted", "samples", None)


class _Sizes(NamedTuple):
    """The sizes that rows have had, as sums with no true negatives, and the weight of each."""

    sums: list[Sums]
    weights: list[int]

    def score(self, formula: Formula, average: str, zero_division: float | None) -> float:
        if average == "samples":
            return averages.mean([formula(c) for c in self.sums], self.weights, zero_division)
        weighed = (Sums(*(w * size for size in c)) for c, w in zip(*self, strict=True))
        return averages.defined(formula(pool(weighed)), zero_division)

    def accuracy(self) -> float:
        exact = sum(w for c, w in zip(*self, strict=True) if not c.fp + c.fn)
        return ratio(exact, sum(self.weights))


class SetConfusion(Accumulator):
    """Counts pairs of a true and a predicted set: multilabel output, retrieval, extracted spans.

    A row is a set, a list, or a dict of booleans. With `per_label=False` its items may be
    anything hashable and are not remembered, and only the micro and samples averages exist.
    The other arguments are `Confusion`'s.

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
        step: Duration | None = None,
        per_label: bool = True,
        labels: Iterable[Any] | None = None,
        clock: Clock = time.time,
        max_ahead: Duration | None = "5m",
    ) -> None:
        if per_label not in (True, False):
            raise InputError(f"per_label is {quote(per_label)}. Pass True or False.")
        if labels is not None and not per_label:
            raise InputError("per_label=False keeps no labels, so it cannot check labels=.")
        codec = SetCodec(bool(per_label), **label_settings(None, labels))
        self._set_up(Settings.parse(type(self), codec, window, step, clock, max_ahead))

    def _read(self) -> tuple[Sheet, _Sizes]:
        outcomes: defaultdict[Label, list[int]] = defaultdict(lambda: [0, 0, 0])
        sizes, n = _Sizes([], []), 0
        with self._guard:
            for cell, rows, weight in self._cells():
                if cell & 1:
                    id_, outcome = undetail(cell)
                    outcomes[self._labels.name(id_)][outcome] = weight
                else:
                    sizes.sums.append(Sums(*unhead(cell), 0))
                    sizes.weights.append(weight)
                    n += rows
        total = sum(sizes.weights)
        classes = {
            item: Sums(tp, fp, fn, total - tp - fp - fn)
            for item, (tp, fp, fn) in sorted(outcomes.items())
        }
        return Sheet(n, total, classes), sizes

    def _require_per_label(self, wanted: str) -> None:
        if not self._settings.codec.arguments()["per_label"]:
            raise InputError(
                f"{wanted} needs the counts of each label, which per_label=False does not keep. "
                "Use the 'micro' or 'samples' average, or per_label=True."
            )

    def _score(self, name: str, average: Any, labels: Any, zero_division: Any) -> Any:
        return self._evaluate(FORMULAS[name], average, labels, zero_division)

    def _evaluate(self, formula: Formula, average: Any, labels: Any, zero_division: Any) -> Any:
        averages.require_average(average, AVERAGES)
        zero_division = averages.checked_zero_division(zero_division)
        sheet, sizes = self._read()
        if labels is None and average in ("micro", "samples"):
            return sizes.score(formula, average, zero_division)
        self._require_per_label(f"average={average!r}" if labels is None else "labels=")
        if average == "samples":
            raise InputError(
                "The samples average cannot take labels=, since only each row's sizes are kept. "
                "Filter the sets before update."
            )
        chosen = known_labels(self._settings.codec, sheet.classes, labels)
        return averages.over_classes(sheet, formula, average, chosen, zero_division)

    precision = set_reader("precision", "The share of predicted items that were right.")
    recall = set_reader("recall", "The share of true items that were found.")
    f1 = set_reader("f1", "The harmonic mean of precision and recall.")
    jaccard = set_reader("jaccard", "The intersection of truth and prediction over their union.")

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
        return self._evaluate(f_beta(beta), average, labels, zero_division)

    def accuracy(self) -> float:
        """The share of rows whose predicted set is exactly the true one."""
        return self._read()[1].accuracy()

    def counts(self, label: Any) -> Counts:
        """One label's counts; `tn` is the rows that have it in neither set."""
        self._require_per_label("counts")
        sheet, _ = self._read()
        return sheet.of(known_label(self._settings.codec, sheet.classes, label, "label")).counts()

    def report(self) -> Report:
        """Each label's counts and scores, and their averages, "samples" included."""
        sheet, sizes = self._read()
        more = {
            average: [sizes.score(FORMULAS[name], average, None) for name in SCORES]
            for average in ("micro", "samples")
        }
        return build_report(sheet, sizes.accuracy(), more)

    def _summary(self, average: str | None) -> dict[str, float]:
        return {"n": self.n, **{s: getattr(self, s)(average or "micro") for s in SCORES}}
