"""The accumulator that holds a state, when nothing else says which class it is."""

from typing import Any

from streamprc._accumulators.comparison import Comparison
from streamprc._accumulators.confusion import Confusion
from streamprc._accumulators.probabilities import Probabilities
from streamprc._accumulators.score_curve import ScoreCurve
from streamprc._accumulators.segmented import Segmented
from streamprc._accumulators.set_confusion import SetConfusion
from streamprc._counts.core import Core
from streamprc._counts.state import State

_CLASSES = {
    cls.__name__: cls for cls in (Comparison, Confusion, Probabilities, ScoreCurve, SetConfusion)
}


def build(state: State) -> Any:
    kind: Any = _CLASSES[state.settings.codec.name]
    return Segmented._of(kind, state) if state.settings.segmented else kind._holding(Core.of(state))
