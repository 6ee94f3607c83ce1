"""The Python twin of the native kernel: its documentation, and the fallback without a compiler.

Nothing here checks its input or takes a lock unless it says so: the layers above do both.
"""

import threading

from streamprc._kernel.pure.batch import (
    PaneGroups,
    bin_levels,
    count_overtaken,
    count_pairs,
    count_timed_pairs,
    grid_positions,
    slide,
    totals,
)
from streamprc._kernel.pure.blocks import (
    block_numbers,
    class_outcomes,
    pane_outcomes,
    ring_outcomes,
    spread,
    spread_of_hits,
)
from streamprc._kernel.pure.coders import (
    Coder,
    LabelIndex,
    PairCoder,
    ScoreCoder,
    SetCoder,
    TripleCoder,
)
from streamprc._kernel.pure.counter import Counter, Directory, Fading, PairCounter, Part, Router
from streamprc._kernel.pure.open_bins import BinFinder, open_bins
from streamprc._kernel.pure.panes import Panes
from streamprc._kernel.pure.probabilities import (
    ProbabilityCoder,
    ProbabilityCounter,
    ProbabilityScorer,
    probability_cells,
)
from streamprc._kernel.pure.readers import CurveScorer, Formula, PairScorer, Scorer, SetScorer
from streamprc._kernel.pure.ring import Ring
from streamprc._kernel.pure.tally import Store, Tally
from streamprc._kernel.pure.timeline import Timeline
from streamprc._kernel.signals import run_whole

# Whoever holds an accumulator's lock sees one moment of it. Use it only in a `with`.
Lock = threading.RLock

__all__ = [
    "BinFinder",
    "Coder",
    "Counter",
    "CurveScorer",
    "Directory",
    "Fading",
    "Formula",
    "LabelIndex",
    "Lock",
    "PairCoder",
    "PairCounter",
    "PairScorer",
    "PaneGroups",
    "Panes",
    "Part",
    "ProbabilityCoder",
    "ProbabilityCounter",
    "ProbabilityScorer",
    "Ring",
    "Router",
    "ScoreCoder",
    "Scorer",
    "SetCoder",
    "SetScorer",
    "Store",
    "Tally",
    "Timeline",
    "TripleCoder",
    "bin_levels",
    "block_numbers",
    "class_outcomes",
    "count_overtaken",
    "count_pairs",
    "count_timed_pairs",
    "grid_positions",
    "open_bins",
    "pane_outcomes",
    "probability_cells",
    "ring_outcomes",
    "run_whole",
    "slide",
    "spread",
    "spread_of_hits",
    "totals",
]
