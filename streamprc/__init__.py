"""Exact, mergeable, rolling precision, recall and F1.

>>> from streamprc import Confusion
>>> m = Confusion(window=1000)
>>> m.update(1, 1)
>>> m.update(1, 0)
>>> m.precision(), m.recall()
(1.0, 0.5)
"""

import typing as _typing
from importlib import import_module as _import_module

from streamprc._errors import Error, InputError, MergeError, StateError, WindowError
from streamprc._names.old_pickles import keep_old_names as _keep_old_names

if _typing.TYPE_CHECKING:
    from streamprc import plot as plot
    from streamprc._accumulators.base import merge
    from streamprc._accumulators.comparison import Comparison
    from streamprc._accumulators.confusion import Confusion
    from streamprc._accumulators.probabilities import Probabilities
    from streamprc._accumulators.rolling import Rolling, rolling
    from streamprc._accumulators.score_curve import ScoreCurve
    from streamprc._accumulators.segmented import Segmented
    from streamprc._accumulators.series import Series
    from streamprc._accumulators.set_confusion import SetConfusion
    from streamprc._kernel import BACKEND
    from streamprc._monitor.alarm import Alarm
    from streamprc._monitor.join.label_join import LabelJoin
    from streamprc._monitor.join.stats import JoinStats
    from streamprc._scores.counts import Counts
    from streamprc._scores.curves import Curve, Point, RocCurve
    from streamprc._scores.estimates import Estimate
    from streamprc._scores.evaluations.triples import Difference
    from streamprc._scores.findings import Explanation, Incident, Slice
    from streamprc._scores.reliability import Calibration
    from streamprc._scores.report import Report
    from streamprc._storage.blobs import dumps, loads
    from streamprc._storage.files import load, save
    from streamprc._storage.fleet.gathering import gather
    from streamprc._storage.fleet.publisher import Publisher
else:
    # Each name loads on first use, so that a program, or `--help`, pays only for what it needs.
    _HOMES = {
        "._accumulators.base": ["merge"],
        "._accumulators.comparison": ["Comparison"],
        "._accumulators.confusion": ["Confusion"],
        "._accumulators.probabilities": ["Probabilities"],
        "._accumulators.rolling": ["Rolling", "rolling"],
        "._accumulators.score_curve": ["ScoreCurve"],
        "._accumulators.segmented": ["Segmented"],
        "._accumulators.series": ["Series"],
        "._accumulators.set_confusion": ["SetConfusion"],
        "._kernel": ["BACKEND"],
        "._monitor.alarm": ["Alarm"],
        "._monitor.join.label_join": ["LabelJoin"],
        "._monitor.join.stats": ["JoinStats"],
        "._scores.counts": ["Counts"],
        "._scores.curves": ["Curve", "Point", "RocCurve"],
        "._scores.estimates": ["Estimate"],
        "._scores.evaluations.triples": ["Difference"],
        "._scores.findings": ["Explanation", "Incident", "Slice"],
        "._scores.reliability": ["Calibration"],
        "._scores.report": ["Report"],
        "._storage.blobs": ["dumps", "loads"],
        "._storage.files": ["load", "save"],
        "._storage.fleet.gathering": ["gather"],
        "._storage.fleet.publisher": ["Publisher"],
    }

    def __getattr__(name):
        if name == "plot":
            return _import_module(".plot", __name__)
        for home, names in _HOMES.items():
            if name in names:
                return globals().setdefault(name, getattr(_import_module(home, __name__), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})


_keep_old_names()

__version__ = "0.1.0"

__all__ = [
    "BACKEND",
    "Alarm",
    "Calibration",
    "Comparison",
    "Confusion",
    "Counts",
    "Curve",
    "Difference",
    "Error",
    "Estimate",
    "Explanation",
    "Incident",
    "InputError",
    "JoinStats",
    "LabelJoin",
    "MergeError",
    "Point",
    "Probabilities",
    "Publisher",
    "Report",
    "RocCurve",
    "Rolling",
    "ScoreCurve",
    "Segmented",
    "Series",
    "SetConfusion",
    "Slice",
    "StateError",
    "WindowError",
    "dumps",
    "gather",
    "load",
    "loads",
    "merge",
    "rolling",
    "save",
]
