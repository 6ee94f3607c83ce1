"""A user's program, which must pass `mypy --strict` against the installed package, and run."""

from datetime import datetime, timedelta
from typing import assert_type

import numpy as np
from numpy.typing import NDArray

import streamprc
from streamprc import (
    Alarm,
    Confusion,
    Counts,
    JoinStats,
    LabelJoin,
    Point,
    Report,
    ScoreCurve,
    Segmented,
    SetConfusion,
)

ByLabel = dict[int | str, float]

m = Confusion(window=timedelta(hours=1), pos_label="fraud")
m.update("fraud", "ok", w=1)
m.update_many(["ok"], np.array(["ok"]))
assert_type(m.f1(), float)
assert_type(m.f1("macro", zero_division=0), float)
assert_type(m.f1(None), ByLabel)
assert_type(m.f1(average=None), ByLabel)
assert_type(m.jaccard(), float)
assert_type(m.fbeta(2, None), ByLabel)
assert_type(m.counts(), Counts)
assert_type(m.interval("recall"), tuple[float, float])
assert_type(m.report(), Report)
assert_type(m.span, tuple[datetime, datetime] | None)
assert_type(m.last("5m").snapshot(), Confusion)
assert_type(m + m, Confusion)
assert_type(streamprc.merge([m, m]), Confusion)
for _, step in m.series("1m"):
    assert_type(step.recall(), float)
assert streamprc.loads(streamprc.dumps(m)).f1() == 0

sets = SetConfusion(1000)
sets.update({"a"}, ["a", "b"])
assert_type(sets.f1("samples"), float)
assert_type(sets.recall(None), ByLabel)

curve = ScoreCurve()
curve.update(True, 0.9)
assert_type(curve.best_f1(), Point)
assert_type(curve.at(0.5), Confusion)

by = Segmented(Confusion("1h"))
by.update(("DE", "v2"), 1, 1)
assert_type(by["DE", "v2"], Confusion)
assert_type(by.total().f1(), float)

assert_type(streamprc.rolling([1], [1], 10).f1, NDArray[np.float64])

with LabelJoin(Confusion(), wait="7d") as join:
    join.predict("a", 1)
    join.label("a", 1)
    assert_type(join.target, Confusion)
    assert_type(join.stats, JoinStats)

assert_type(Alarm("recall", floor=0.8).update(1, 1), bool)
