"""Exact, mergeable, rolling precision, recall and F1.

>>> from streamprc import Confusion
>>> m = Confusion(window=1000)
>>> m.update(1, 1)
>>> m.update(1, 0)
>>> m.precision(), m.recall()
(1.0, 0.5)
"""

from streamprc._accumulators.confusion import Confusion
from streamprc._accumulators.mergeable import merge
from streamprc._accumulators.rolling import Rolling, rolling
from streamprc._accumulators.score_curve import ScoreCurve
from streamprc._accumulators.segmented import Segmented
from streamprc._accumulators.series import Series
from streamprc._accumulators.set_confusion import SetConfusion
from streamprc._errors import Error, InputError, MergeError, StateError, WindowError
from streamprc._kernel import BACKEND
from streamprc._scores.counts import Counts
from streamprc._scores.curves import Curve, Point
from streamprc._scores.report import Report

__version__ = "0.1.0"

__all__ = [
    "BACKEND",
    "Confusion",
    "Counts",
    "Curve",
    "Error",
    "InputError",
    "MergeError",
    "Point",
    "Report",
    "Rolling",
    "ScoreCurve",
    "Segmented",
    "Series",
    "SetConfusion",
    "StateError",
    "WindowError",
    "merge",
    "rolling",
]
