"""A plainly correct recount: keep every row, and work out a window from the list each time."""

import math
from collections import Counter, namedtuple
from dataclasses import dataclass, field
from fractions import Fraction
from typing import ClassVar

import pytest
from hypothesis import strategies as st

from streamprc import Comparison, Confusion, InputError, Probabilities, ScoreCurve, SetConfusion
from streamprc._accumulators.base import core_of

Row = namedtuple("Row", "y_true y_pred w t")


@dataclass(frozen=True)
class Shape:
    """A row of the table of windows. Times here are whole seconds."""

    name: str
    rows: int = 0
    seconds: int = 0
    step: int = 0
    timed: bool = True

    def arguments(self):
        window = self.rows or (f"{self.seconds}s" if self.seconds else None)
        return {"window": window, "step": f"{self.step}s" if self.step else None}

    def __repr__(self):
        return self.name


MERGING_SHAPES = [
    Shape("all time"),
    Shape("sliding", seconds=12, step=2),
    Shape("tumbling", seconds=5, step=5),
    Shape("history", step=3),
    Shape("rows by time", rows=6),
]
SHAPES = [*MERGING_SHAPES, Shape("rows by arrival", rows=5, timed=False)]


@dataclass
class Recount:
    shape: Shape
    seen: list = field(default_factory=list)
    now: int | None = None
    late: int = 0

    def advance(self, t):
        if self.shape.step:
            self.now = t if self.now is None else max(self.now, t)

    def add(self, row):
        if is_padding(row):
            return
        self.advance(row.t)
        self.seen.append(row)
        self.late += not any(held is row for held in self.held())

    def held(self):
        shape = self.shape
        if shape.rows:
            ordered = sorted(self.seen, key=lambda row: row.t) if shape.timed else self.seen
            return ordered[-shape.rows :]
        return self.last(shape.seconds) if shape.seconds else list(self.seen)

    def last(self, seconds, ago=0):
        end = (self.now or 0) // self.shape.step * self.shape.step + self.shape.step - ago
        return self.between(end - seconds, end)

    def between(self, start, end):
        return [row for row in self.seen if start <= row.t < end]


def is_padding(row):
    return row.y_true == "pad"


def exact(weight):
    return Fraction(round(Fraction(weight) * 2**64), 2**64)


def plain(total):
    return int(total) if total.denominator == 1 else float(total)


def recount(rows, is_true, is_claimed):
    """(tp, fp, fn, tn)."""
    sums = Counter()
    for row in rows:
        sums[is_true(row), is_claimed(row)] += exact(row.w)
    return tuple(plain(Fraction(sums[key])) for key in [(1, 1), (0, 1), (1, 0), (0, 0)])


def assert_as_general(m, name, *average):
    quick, general = getattr(m, name)(*average), core_of(m).evaluation().value(name, *average)
    assert quick == general or (quick != quick and general != general), name


class Kind:
    """An accumulator class, rows to feed it, and a check of its readers against those rows."""

    settings: ClassVar = {}

    def __repr__(self):
        return type(self).__name__

    def make(self, shape):
        return self.cls(**shape.arguments(), **self.settings)

    def rows(self, times, weights=None):
        weights = weights or st.sampled_from([1, 1, 1, 0, 2, 0.1, 0.7, 1e-9, 1e9])
        return st.builds(Row, self.truths, self.predictions, weights, times)

    def check(self, m, rows):
        assert m.n == len(rows)
        assert m.weight == plain(sum((exact(row.w) for row in rows), Fraction()))
        assert m.classes == sorted({item for row in rows for item in self.labels(row)})
        self.check_counts(m, rows)


class Pairs(Kind):
    cls = Confusion
    truths = st.sampled_from("abc")
    predictions = st.sampled_from(["a", "b", "c", "d", None])

    def labels(self, row):
        return {row.y_true, row.y_pred} - {None}

    def check_counts(self, m, rows):
        for item in "abcd":
            expected = recount(rows, lambda r: r.y_true == item, lambda r: r.y_pred == item)  # noqa: B023
            assert m.counts(item) == expected
        # The compiled readers must agree with the general path to the bit.
        for average in ("macro", "weighted") if rows else ():
            for name in "precision", "recall", "f1", "jaccard":
                assert_as_general(m, name, average)
        for name in "accuracy", "balanced_accuracy", "mcc", "kappa":
            assert_as_general(m, name)


class Scores(Kind):
    cls = ScoreCurve
    truths = st.sampled_from([0, 1])
    predictions = st.sampled_from([0.0, 0.1234, 0.25, 0.5, 0.9991, -3.0, float("inf")])

    def labels(self, row):
        return {row.y_true}

    def check_counts(self, m, rows):
        for edge in (-3, 0.123, 0.124, 0.5, 0.999, 7):
            expected = recount(rows, lambda r: r.y_true == 1, lambda r: r.y_pred >= edge)  # noqa: B023
            assert m.at(edge).counts() == expected
        assert_as_general(m, "roc_auc")
        assert_as_general(m, "average_precision")


class Unlabelled(Scores):
    settings: ClassVar = {"unlabelled": True}
    truths = st.sampled_from([0, 1, None])

    def labels(self, row):
        return {row.y_true} - {None}

    def check_counts(self, m, rows):
        labelled = [row for row in rows if row.y_true is not None]
        assert m.unlabelled == len(rows) - len(labelled)
        super().check_counts(m, labelled)


class Ignoring(Pairs):
    settings: ClassVar = {"ignore": "pad"}
    truths = st.sampled_from(["a", "b", "pad"])


class Triples(Kind):
    cls = Comparison
    truths = st.sampled_from("ab")
    predictions = st.tuples(*[st.sampled_from(["a", "b", "c", None])] * 2)

    def labels(self, row):
        return {row.y_true, *row.y_pred} - {None}

    def check_counts(self, m, rows):
        for side, model in enumerate([m.champion, m.challenger]):
            Pairs().check(model, [row._replace(y_pred=row.y_pred[side]) for row in rows])


class Sets(Kind):
    cls = SetConfusion
    truths = predictions = st.frozensets(st.sampled_from("abc"))

    def labels(self, row):
        return row.y_true | row.y_pred

    def check_counts(self, m, rows):
        for item in "abc":
            expected = recount(rows, lambda r: item in r.y_true, lambda r: item in r.y_pred)  # noqa: B023
            assert m.counts(item) == expected
        if weight := sum(exact(row.w) for row in rows):
            right = sum(exact(row.w) for row in rows if row.y_true == row.y_pred)
            assert abs(m.accuracy() - right / weight) < 1e-15
        for average in "micro", "macro", "samples":
            assert_as_general(m, "f1", average)


class Forecasts(Kind):
    cls = Probabilities
    settings: ClassVar = {"labels": ["b", "a", "c"], "ignore": "pad"}
    truths = st.sampled_from(["a", "b", "c", "a", "b", "pad"])
    predictions = st.sampled_from(
        [
            *([0.7, 0.2, 0.1], [0.4, 0.4, 0.2], [0.0, 1.0, 0.0], [1 / 7, 2 / 7, 4 / 7]) * 2,
            *({"a": 0.25, "c": 0.75}, {"b": 1.0}, {}, [2.5, -1.0, 0.2]),
        ]
    )

    def given(self, row):
        is_dict = isinstance(row.y_pred, dict)
        return row.y_pred if is_dict else dict(zip("bac", row.y_pred, strict=True))

    def labels(self, row):
        return {row.y_true, *(item for item, score in self.given(row).items() if score)}

    def check_counts(self, m, rows):
        rows = [row._replace(y_pred=self.given(row)) for row in rows]
        likeliest = [r._replace(y_pred=max(r.y_pred, key=r.y_pred.get, default=None)) for r in rows]
        confusion = m.confusion()
        for item in "abc":
            expected = recount(likeliest, lambda r: r.y_true == item, lambda r: r.y_pred == item)  # noqa: B023
            assert confusion.counts(item) == expected
        expected = recount(rows, lambda r: r.y_true == "a", lambda r: r.y_pred.get("a", 0) >= 0.25)
        assert m.curve("a").at(0.25).counts() == expected

        def mean(of):
            scores = [(r, [r.y_pred.get(x, 0) for x in "abc"], "abc".index(r.y_true)) for r in rows]
            total = sum(exact(row.w) for row in rows)
            sums = sum(exact(row.w) * Fraction(of(p, at)) for row, p, at in scores)
            return pytest.approx(float(sums / total) if total else math.nan, abs=1e-10, nan_ok=True)

        assert m.top_k(2) == mean(
            lambda p, at: min(max(2 - sum(x > p[at] for x in p), 0) / p.count(p[at]), 1)
        )
        if any(-1 in row.y_pred.values() for row in rows):
            with pytest.raises(InputError, match="softmax"):
                m.log_loss()
            return
        assert m.log_loss() == mean(lambda p, at: -math.log(max(p[at], 2**-52)))
        assert m.brier() == mean(lambda p, at: sum((x - (i == at)) ** 2 for i, x in enumerate(p)))
        assert_as_general(m, "log_loss")


KINDS = [Pairs(), Scores(), Sets(), Unlabelled(), Ignoring(), Triples(), Forecasts()]


def feed(m, rows, shape, *keys, batch=False):
    """`keys` is one column, for a `Segmented`."""
    if batch:
        y_true, y_pred, w, t = ([row[i] for row in rows] for i in range(4))
        if "Comparison" in repr(m):
            y_pred = [pair[0] for pair in y_pred], [pair[1] for pair in y_pred]
        w = None if set(w) == {1} else w
        m.update_many(*keys, y_true, y_pred, w, t=t if shape.timed else None)
    else:
        for row, *key in zip(rows, *keys, strict=True):
            m.update(*key, row.y_true, row.y_pred, row.w, t=row.t if shape.timed else None)
    return m
