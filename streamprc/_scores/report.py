"""Every class's scores and their averages, as one frozen value."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from streamprc._extras import require_extra
from streamprc._input.weights import readable
from streamprc._names import public
from streamprc._scores import tables
from streamprc._scores.averages import over_classes
from streamprc._scores.catalog import CATALOG, MAIN
from streamprc._scores.counts import Margins

if TYPE_CHECKING:
    import pandas as pd

_CLASS_KEYS = ("label", "tp", "fp", "fn", "tn", *MAIN, "support")
_Scores = tuple[float | None, ...]


@public
@dataclass(frozen=True, repr=False)
class Report:
    """The scores at one moment. Print it, or take `to_dict()` or `to_pandas()`.

    >>> from streamprc import Confusion
    >>> print(Confusion.from_counts(tp=8, fp=2, fn=4, tn=86).report())
    class     precision  recall      f1  support
    0            0.9556  0.9773  0.9663       88
    1            0.8000  0.6667  0.7273       12
    --------------------------------------------
    micro        0.9400  0.9400  0.9400
    macro        0.8778  0.8220  0.8468
    weighted     0.9369  0.9400  0.9376
    accuracy 0.9400 on 100 rows
    """

    _n: int
    _accuracy: float | None
    _classes: tuple[tuple[Any, ...], ...]
    _averages: tuple[tuple[str, _Scores], ...]

    def to_dict(self) -> dict[str, Any]:
        """Plain values that JSON can hold. The keys never vary; an undefined score is None."""
        return {
            "n": self._n,
            "accuracy": self._accuracy,
            "classes": [dict(zip(_CLASS_KEYS, row, strict=True)) for row in self._classes],
            **{name: dict(zip(MAIN, row, strict=True)) for name, row in self._averages},
        }

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each class, indexed by label. The averages are in `to_dict()`."""
        pandas = require_extra("pandas", "pandas")
        frame = pandas.DataFrame(list(self._classes), columns=_CLASS_KEYS).set_index("label")
        return cast("pd.DataFrame", frame.astype(dict.fromkeys(MAIN, float)))

    def _table(self) -> tables.TextTable:
        return tables.TextTable(
            head=["class", *MAIN, "support"],
            body=[
                [tables.label_text(row[0]), *map(_decimals, row[5:8]), _amount(row[8])]
                for row in self._classes
            ],
            foot=[[name, *map(_decimals, row), ""] for name, row in self._averages],
            caption=f"accuracy {_decimals(self._accuracy)} on {self._n:,} "
            + ("row" if self._n == 1 else "rows"),
        )

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()


def build_report(
    margins: Margins, accuracy: float, more: Mapping[str, list[float]] | None = None
) -> Report:
    """`more` adds averages that the margins cannot give, or replaces ones that it does."""
    formulas = [CATALOG[name].formula for name in MAIN]
    averages = {
        average: [cast("float", over_classes(margins, formula, average)) for formula in formulas]
        for average in ("micro", "macro", "weighted")
    } | dict(more or {})
    classes = tuple(
        (label, *c.counts(), *(_or_none(f(c)) for f in formulas), readable(c.support))
        for label, c in margins.classes.items()
    )
    summary = tuple((name, tuple(map(_or_none, row))) for name, row in averages.items())
    return Report(margins.n, _or_none(accuracy), classes, summary)


def _or_none(score: float) -> float | None:
    return None if math.isnan(score) else score


def _decimals(score: float | None) -> str:
    return "-" if score is None else f"{score:.4f}"


def _amount(weight: float) -> str:
    return f"{weight:,}" if isinstance(weight, int) else f"{weight:,.6g}"
