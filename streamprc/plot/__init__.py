"""Matplotlib pictures of scores. Each function draws on `ax`, or on a new figure, and returns it.

>>> from matplotlib.figure import Figure
>>> from streamprc import Confusion, plot
>>> ax = plot.matrix(Confusion.from_counts(tp=8, fp=2, fn=4, tn=86), ax=Figure().subplots())
>>> ax.get_xlabel()
'predicted'
"""

from streamprc._extras import require_extra as _require_extra

_require_extra("matplotlib", "plot")

from streamprc.plot._calibration import calibration  # noqa: E402
from streamprc.plot._curve import curve  # noqa: E402
from streamprc.plot._matrix import matrix  # noqa: E402
from streamprc.plot._series import series  # noqa: E402

__all__ = ["calibration", "curve", "matrix", "series"]
