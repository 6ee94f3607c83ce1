"""All that is kept so that the pickles of releases 6a318fe and 9b31c8b open.

Today's pickles name only public classes. Those of earlier releases name private ones too, so after
a rename, edit the right-hand side of `_HOMES`. A `Series` also named `Accumulator._snapshot_of`.
"""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

# For each module that a pickle names, its names and where each is now, as "module:name".
# A name that leaves a module which stays is found only if `import streamprc` loads that module.
_HOMES = {
    # Both releases
    "_kernel.entries": {"Entries": "_kernel.entries:Entries"},
    "_windows.extent": {"Extent": "_windows.extent:Extent"},
    "_windows.steps": {"Steps": "_windows.steps:Steps"},
    # Release 9b31c8b
    "_counts.codecs.pairs": {"PairCodec": "_counts.codecs.pairs:PairCodec"},
    "_counts.codecs.scores": {"ScoreCodec": "_counts.codecs.scores:ScoreCodec"},
    "_counts.codecs.sets": {"SetCodec": "_counts.codecs.sets:SetCodec"},
    "_counts.codecs.triples": {"TripleCodec": "_counts.codecs.triples:TripleCodec"},
    "_counts.settings": {"Settings": "_counts.settings:Settings"},
    "_scores.calibration": {"Unknown": "_scores.calibration:Unknown"},
    "_scores.estimates": {"Side": "_scores.estimates:Side"},
    "integrations._river_names": {"blank": "_names.old_pickles:blank_metric"},
    # Release 6a318fe
    "_accumulators.codecs": {},
    "_accumulators.codecs.pairs": {"PairCodec": "_counts.codecs.pairs:PairCodec"},
    "_accumulators.codecs.scores": {"ScoreCodec": "_counts.codecs.scores:ScoreCodec"},
    "_accumulators.codecs.sets": {"SetCodec": "_counts.codecs.sets:SetCodec"},
    "_accumulators.confusion": {"Confusion": "_accumulators.confusion:Confusion"},
    "_accumulators.keys": {"Overflow": "_counts.keys:Overflow"},
    "_accumulators.mergeable": {"merge": "_accumulators.base:merge"},
    "_accumulators.record": {"restore": "_names.old_pickles:restore"},
    "_accumulators.rolling": {
        "Rolling": "_accumulators.rolling:Rolling",
        "rolling": "_accumulators.rolling:rolling",
    },
    "_accumulators.score_curve": {"ScoreCurve": "_accumulators.score_curve:ScoreCurve"},
    "_accumulators.segmented": {"Segmented": "_accumulators.segmented:Segmented"},
    "_accumulators.series": {"Series": "_accumulators.series:Series"},
    "_accumulators.set_confusion": {"SetConfusion": "_accumulators.set_confusion:SetConfusion"},
    "_accumulators.settings": {"Settings": "_counts.settings:Settings"},
    "_monitor.alarm": {"Alarm": "_monitor.alarm:Alarm"},
    "_monitor.stats": {"JoinStats": "_monitor.join.stats:JoinStats"},
    "_scores.counts": {"Counts": "_scores.counts:Counts"},
    "_scores.curves": {"Curve": "_scores.curves:Curve", "Point": "_scores.curves:Point"},
    "_scores.report": {"Report": "_scores.report:Report"},
    "_storage.gathering": {"gather": "_storage.fleet.gathering:gather"},
}


def keep_old_names() -> None:
    """A name's present home is imported only when a pickle asks for it."""
    for old, homes in _HOMES.items():
        if homes and all(home == f"{old}:{name}" for name, home in homes.items()):
            continue
        module = sys.modules.get(f"streamprc.{old}")
        if module is None and not any(home.startswith(f"{old}:") for home in homes.values()):
            module = sys.modules[f"streamprc.{old}"] = ModuleType(f"streamprc.{old}")
        if module is not None:
            vars(module)["__getattr__"] = partial(_find, homes)


def _find(homes: dict[str, str], name: str) -> Any:
    if name not in homes:
        raise AttributeError(name)
    module, _, present = homes[name].partition(":")
    return getattr(import_module(f"streamprc.{module}"), present)


def restore(text: bytes, outer: Any = None, inner: Any = None) -> Any:
    """An accumulator of release 6a318fe. `inner` is its class, or that of its segments."""
    import json  # It is slow to import.

    library, settings = import_module("streamprc"), json.loads(text)["settings"]
    inner = inner or getattr(library, settings["class"])
    is_segmented = settings["max_segments"] is not None
    cls = (outer or library.Segmented) if is_segmented else inner
    new = cls.__new__(cls)
    new.__setstate__((text, inner) if is_segmented else text)
    return new


def blank_metric(cls: Any, name: str) -> Any:
    """A river metric of release 9b31c8b, which the pickle goes on to fill."""
    metric = object.__new__(cls)
    metric.__setstate__({"class name": name})
    return metric


def series_parts(stored: dict[str, Any]) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
    """The class, settings, labels, entries and layout of a `Series` of either release."""
    steps, snapshot = vars(stored["_steps"]), stored["_snapshot"]
    layout = {
        "pane": steps["_pane"],
        "by_row": steps.get("_by_row", False),
        "zone": steps.get("_zone"),
        "every": steps.get("_every", 0),
        "window": steps["_window"],
        "limit": steps.get("_limit", 0),
        "edges": steps.get("_edges"),
        "numbers": steps["_numbers"],
    }
    settings, labels = snapshot.args
    return snapshot.func.__self__, settings, labels, steps["_entries"], layout


def with_defaults(stored: Any, defaults: dict[str, Any]) -> dict[str, Any]:
    """The fields of a class with slots, of which an earlier release may have had fewer."""
    fields: dict[str, Any] = stored[1]  # The first is for a `__dict__`.
    return defaults | fields
