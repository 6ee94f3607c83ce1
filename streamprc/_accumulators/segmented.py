"""`Segmented`: an accumulator for each key, on one *now*."""

from collections.abc import ItemsView, Iterator, Mapping, Sequence, ValuesView
from datetime import tzinfo
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, Any, Final, Self, TypeVar, cast

from streamprc._accumulators import notebook
from streamprc._accumulators.accumulator import Accumulator
from streamprc._accumulators.base import Mergeable
from streamprc._counts.core import Core
from streamprc._counts.keys import OVERFLOW, Key, key_order, key_parts, named_key, plain_names
from streamprc._counts.state import State
from streamprc._counts.transforms import pooled
from streamprc._counts.views import CoreView
from streamprc._errors import InputError, quote
from streamprc._extras import require_extra
from streamprc._kernel import kernel
from streamprc._names import public
from streamprc._scores import ranking
from streamprc._scores.averages import single_average
from streamprc._windows.extent import Length

if TYPE_CHECKING:
    import pandas as pd

    from streamprc._scores.findings import Explanation, Incident

A = TypeVar("A", bound=Accumulator)


@public
class Segmented(Mergeable, kernel.Router, Mapping[Any, A]):
    """Scores by country, model version or any other key: a mapping from key to a live view.

    `template` is an empty accumulator whose class and settings every segment takes. A key is a
    label, None, or a tuple of those. `names` names its parts: then each key must have that many,
    and segments with other names do not merge. With one name, a key is that part, not a tuple.
    Past `max_segments`, new keys pool under `OVERFLOW`. A key that is shown has all its rows.

    >>> from streamprc import Confusion
    >>> by = Segmented(Confusion(), names=("country", "model"))
    >>> by.update(("DE", "v2"), 1, 1)
    >>> by.update(("FR", "v2"), 1, 0)
    >>> by["DE", "v2"].recall(), by.total().recall()
    (1.0, 0.5)
    >>> by.worst("recall", 1)
    [(('FR', 'v2'), 0.0)]
    """

    OVERFLOW: Final = OVERFLOW

    if TYPE_CHECKING:  # It is inherited from the kernel.

        def _surely_shows(self, key: object) -> bool: ...

    def __init__(
        self, template: A, max_segments: int = 10_000, *, names: Sequence[str] | None = None
    ) -> None:
        if not isinstance(template, Accumulator) or isinstance(template._core, CoreView):
            raise InputError(
                f"template is {quote(template)}. Pass an accumulator, such as Confusion('1h')."
            )
        if template.n:
            raise InputError(
                f"template holds {template.n:,} rows, which belong to no segment. "
                "Pass an empty accumulator."
            )
        self._kind = type(template)
        self._bind(Core(template._core.settings.with_segments(max_segments, names)))

    @property
    def names(self) -> tuple[str, ...] | None:
        """The names of a key's parts, or None if they were never given."""
        return self._core.settings.names

    @classmethod
    def _of(cls, kind: type[A], state: State) -> Self:
        new = cls._holding(Core.of(state))
        new._kind = kind
        return new

    def _like(self, state: State) -> Self:
        return self._of(self._kind, state)

    def __getstate__(self) -> Any:
        return super().__getstate__(), self._kind

    def __setstate__(self, stored: Any) -> None:
        text, self._kind = stored
        super().__setstate__(text)

    def revert(
        self, key: object, y_true: object, y_pred: object, w: object = 1, *, t: object = None
    ) -> None:
        """Take back a row, given as it was to `update`. One that has expired changes nothing."""
        self._core.remove_row(key, y_true, y_pred, w, t)

    def update_many(
        self,
        keys: object,
        y_true: object,
        y_pred: object,
        w: object = None,
        *,
        t: object = None,
        count: object = None,
    ) -> None:
        """Count columns of rows. `keys` is a column, or a data frame whose rows are the keys."""
        if count is not None or not self._add_short(keys, y_true, y_pred, w, t):
            self._core.add_columns(keys, y_true, y_pred, w, t, count)

    @cached_property
    def _views(self) -> dict[Key, A]:
        return {}

    def _view(self, key: Key) -> A:
        return self._kind._holding(CoreView.of_segment(self._core, key))

    def __getitem__(self, key: Any) -> A:
        if self._surely_shows(key) and (view := self._views.get(key)) is not None:
            return view
        try:
            plain = key if key is OVERFLOW else named_key(key, self.names)
        except InputError:
            raise KeyError(key) from None
        if not self._core.has(plain):
            raise KeyError(key)
        if len(self._views) > (self._core.settings.max_segments or 0):
            self._views.clear()
        return self._views.setdefault(plain, self._view(plain))

    def __iter__(self) -> Iterator[Any]:
        return iter(sorted(self._core.keys(), key=key_order))

    def __len__(self) -> int:
        return len(self._core.keys())

    def items(self) -> ItemsView[Any, A]:
        """The segments present at this moment, by key, each as a live view."""
        return {key: self._view(key) for key in self}.items()

    def values(self) -> ValuesView[A]:
        """The segments present at this moment, each as a live view."""
        return dict(self.items()).values()

    def last(self, length: Length, *, ago: Length | None = None) -> Self:
        """A live, read-only view of each segment's newest rows or time."""
        view = self._holding(CoreView.of_segments(self._core, length, ago))
        view._kind = self._kind
        return view

    def between(self, start: object, end: object) -> Self:
        """A snapshot of each segment's rows with `start <= t < end`."""
        return self._like(self._core.snapshot((start, end)))

    def total(self) -> A:
        """A new accumulator with the rows of every segment, as if there were no segments.

        Row windows without `t` have no common order, so their total is a snapshot of them all.
        """
        return self._kind._holding(Core.of(pooled(self._core.state())))

    def worst(
        self, score: str = "f1", k: int = 5, *, min_support: float = 0, average: str = "auto"
    ) -> list[tuple[Any, float]]:
        """The `k` segments that are most surely bad by the method `score`, as (key, value).

        They are ranked by the better end of their intervals, so a few unlucky rows do not lead.

        It leaves out undefined scores, and those computed from fewer rows than `min_support`:
        for recall the true positives and misses, for precision the positive predictions.
        """
        blank, reading = self._core.blank_evaluation(), self._core.reading()
        return ranking.worst(
            blank,
            reading.tallies,
            reading.evaluation,
            score,
            k,
            min_support,
            single_average(average),
        )

    def below(
        self, score: str, floor: float, level: float = 0.95, *, average: str = "auto"
    ) -> list[Any]:
        """The keys whose whole confidence interval for `score` lies under `floor`, worst first.

        `level` is for the whole list: the chance that it has no segment at the floor or above.
        """
        blank, reading = self._core.blank_evaluation(), self._core.reading()
        return ranking.below(
            blank, reading.tallies, reading.evaluation, score, floor, level, single_average(average)
        )

    def incidents(
        self,
        score: str,
        *,
        every: Length | None = None,
        pos_label: object = None,
        tz: str | tzinfo | None = None,
    ) -> "list[Incident]":
        """Those of the total, whose key is None, and of each segment, as `Confusion.incidents`.

        Falls that begin together, in the total and its segments, are one incident.
        """
        from streamprc._counts.incidents import incidents  # It would slow every import.

        return incidents(self._core, score, every, pos_label, tz)

    def explain(
        self, score: str, *, against: "Segmented[Any]", pos_label: object = None
    ) -> "Explanation":
        """Why `score` differs from that of the earlier rows in `against`: traffic, or the model?

        >>> from streamprc import Confusion
        >>> old, new = (Segmented(Confusion(), names=["os"]) for _ in range(2))
        >>> rows = ["ios", "ios", "web", "web"], [1, 1, 1, 1], [1, 0, 1, 0]
        >>> old.update_many(*rows, count=[900, 100, 900, 100])
        >>> new.update_many(*rows, count=[900, 100, 500, 500])
        >>> print(new.explain("recall", against=old))
        Recall fell from 0.90 to 0.70. The model got worse in os=web, from 0.90 to 0.50.
        """
        from streamprc._counts.explaining import explain_cores  # It would slow every import.

        if not isinstance(against, Segmented):
            raise InputError(
                f"against is {quote(against)}. Pass a Segmented, such as by.last('7d', ago='1d')."
            )
        return explain_cores(self._core, against._core, score, pos_label)

    def to_pandas(
        self,
        average: str = "auto",
        *,
        names: Sequence[str] | None = None,
        scores: Sequence[str] | None = None,
    ) -> "pd.DataFrame":
        """A row for each segment, indexed by key, with the columns of `Series.to_pandas`.

        `names` gives each part of the keys a level of the index. By default they are its own.
        """
        pandas = require_extra("pandas", "pandas")
        chosen = single_average(average)
        rows = {
            key: evaluation.columns(chosen, scores)
            for key, evaluation in self._core.reading().evaluations()
        }
        columns = list(self._core.blank_evaluation().columns(chosen, scores))
        index = pandas.Index(list(rows), dtype=object, name="key", tupleize_cols=False)
        if names := self.names if names is None else plain_names(names):
            parts = list(map(partial(key_parts, names), rows))
            index = pandas.MultiIndex.from_tuples(parts, names=names)
            index = index.get_level_values(0) if len(names) == 1 else index
        return cast("pd.DataFrame", pandas.DataFrame(list(rows.values()), index, columns))

    def _repr_html_(self) -> str:
        reading = self._core.reading()
        lines = (
            (key, evaluation.glance())
            for key, evaluation in islice(reading.evaluations(), notebook.MOST_LINES)
        )
        return notebook.table(self, "key", lines, len(reading.tallies))

    def __repr__(self) -> str:
        template = f"{self._kind.__name__}({self._core.settings.describe()})"
        template += f", names={quote(self.names)}" if self.names else ""
        overflow = ", one of them the overflow" if OVERFLOW in self else ""
        return f"<Segmented({template}), n={self.n:,} in {len(self):,} segments{overflow}>"
