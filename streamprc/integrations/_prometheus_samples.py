"""What is exported: the metrics, and their values at one moment of a source."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cache
from itertools import repeat
from typing import Any, NamedTuple

from streamprc._counts.contents import Tail
from streamprc._counts.core import Core
from streamprc._counts.keys import Key, key_order
from streamprc._extras import require_extra
from streamprc._input.labels import Label
from streamprc._input.times import MICROS
from streamprc._kernel.entries import NEVER
from streamprc._monitor.join.stats import JoinStats
from streamprc._scores.catalog import AREAS, CATALOG, LOSSES, MAIN
from streamprc._scores.evaluations.triples import COMPARED
from streamprc.integrations._prometheus_labels import key_labels

SETTLED = "settled_"
_MANY_SAMPLES = 2000


def with_bounds(helps: dict[str, str]) -> dict[str, str]:
    ends = {f"{x}_{end}": f"The {end} end of its 95% interval." for x in helps for end in _ENDS}
    return helps | ends


_ENDS = "lower", "upper"
_OF_ROWS = {
    **with_bounds({name: CATALOG[name].help for name in MAIN}),
    "true_positives": "Weight of the rows of the class that were predicted as it.",
    "false_positives": "Weight of the rows of other classes that were predicted as the class.",
    "false_negatives": "Weight of the rows of the class that were not predicted as it.",
    "true_negatives": "Weight of the rows that were neither of the class nor predicted as it.",
    **{name: CATALOG[name].help for name in (*AREAS, *LOSSES)},
    **with_bounds(
        {f"{x}_difference": f"The challenger's {x} minus the champion's." for x in COMPARED}
    ),
    "positive_rows": "Rows of the class, if they have weights and so no interval.",
    "flagged_rows": "Rows predicted as the class, likewise.",
    "rows": "Rows in the window.",
}
# Each name follows the prefix. Those that end in "_total" are counters, and the rest gauges.
METRICS = {
    **_OF_ROWS,
    **{SETTLED + name: f"Of rows whose wait is over. {text}" for name, text in _OF_ROWS.items()},
    "predictions": "Rows predicted as the class, with a label or without.",
    "late_rows_total": "Rows that arrived too old for the window.",
    "data_age_seconds": "Time since the t of the newest row counted.",
    "join_matched_total": "Predictions counted with their label.",
    "join_pending": "Predictions that wait for a label.",
    "join_expired_total": "Predictions that got no label in time.",
    "join_unclaimed": "Labels that wait for a prediction.",
    "join_orphaned_total": "Labels that got no prediction in time.",
    "join_duplicates_total": "Repeated predictions and labels.",
    "join_corrected_total": "Labels that replaced a different one.",
    "join_refused_total": "Pairs that the target could not count.",
    "join_repeated_total": "Of the duplicates, the predictions.",
    "join_too_old_total": "Of the expired predictions, those that came too old to be counted.",
    "join_late_total": "Of the orphaned labels, those that came after their prediction's wait.",
    "join_ahead": "Predictions whose time is too far ahead of the others to end any wait.",
    "join_longest_delay_seconds": "The longest time from a prediction to a late label.",
    "join_coverage_ratio": "The share of all predictions that have a label.",
    "source_up": "1 if the source could be read for this scrape, else 0.",
}


class Samples(NamedTuple):
    """Values that have the same labels, by the names of their metrics, which follow `start`."""

    values: Mapping[str, float]
    labels: dict[str, str] = {}  # noqa: RUF012  Nothing changes it.
    start: str = ""


def families(kind: Any, prefix: str, metrics: Mapping[str, str]) -> dict[str, Any]:
    """Empty ones, of Prometheus's class `kind`."""
    return {
        name: kind(
            f"{prefix}_{name.removesuffix('_total')}",
            text,
            "counter" if name.endswith("_total") else "gauge",
        )
        for name, text in metrics.items()
    }


class _Family(Sequence[Any]):
    """A family's samples, made as they are read.

    Held all at once, those of 10,000 segments have the garbage collector stop every thread for
    a third of a second.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self.labels: list[dict[str, str]] = []
        self.values: list[float] = []

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Any]:
        return self._made(self.labels, self.values)

    def __getitem__(self, at: int | slice) -> Any:
        if isinstance(at, slice):
            return list(self._made(self.labels[at], self.values[at]))
        return next(self._made([self.labels[at]], [self.values[at]]))

    def _made(self, labels: list[dict[str, str]], values: list[float]) -> Iterator[Any]:
        """As tuples, which takes half the time of calling their class."""
        kind = require_extra("prometheus_client.samples", "prometheus").Sample
        others = map(repeat, kind("", {}, 0)[3:])
        fields = zip(repeat(self._name), labels, values, *others, strict=False)
        return map(tuple.__new__, repeat(kind), fields)


def filled(empty: dict[str, Any], prefix: str, samples: Iterable[Samples]) -> list[Any]:
    held = {name: _Family(f"{prefix}_{name}") for name in empty}
    for values, labels, start in samples:
        for name, value in values.items():
            own = held[start + name]
            own.labels.append(labels)
            own.values.append(value)
    for name, own in held.items():
        empty[name].samples = own if len(own) > _MANY_SAMPLES else list(own) if own else []
    return [family for family in empty.values() if family.samples]


def join_samples(stats: JoinStats) -> Samples:
    values = asdict(stats) | {"coverage_ratio": stats.coverage}
    values["longest_delay_seconds"] = values.pop("longest_delay")
    named = {x if f"join_{x}" in METRICS else f"{x}_total": value for x, value in values.items()}
    return Samples(named, start="join_")


def named_parts(core: Core, parts: Sequence[Tail]) -> list[tuple[dict[str, str], Tail | None]]:
    """The labels of the whole window, then of each distinct part of it that was asked for."""
    whole, text = core.subwindow(), core.time.extent.text
    found: dict[tuple[int, int], tuple[dict[str, str], Tail | None]] = {}
    for part in [None, *parts]:
        _, _, length, ago, *_ = whole if part is None else whole.last(*part)
        labels = {"window": str(text(length)) if length else "all"}
        found.setdefault((length, ago), (labels | {"ago": str(text(ago))} if ago else labels, part))
    return list(found.values())


def prediction_samples(
    counts: Mapping[Key, Mapping[Label, int]], names: Sequence[str] | None, window: str
) -> Iterator[Samples]:
    """`names` is None if there are no segments."""
    for key, segment in key_labels(counts, names or ["segment"]).items():
        labels = ({} if names is None else segment) | {"window": window}
        for label, own in key_labels(counts[key], ["class"]).items():
            yield Samples({"predictions": counts[key][label]}, labels | own)  # type: ignore[index]


def held_predictions(held: Mapping[tuple[Any, Any], int], core: Core) -> dict[Key, Counter[Label]]:
    """Each segment has the positive class, so that a model that flags nothing shows."""
    codec = core.settings.codec
    counts: dict[Key, Counter[Label]] = defaultdict(Counter)
    for (key, predicted), n in held.items():
        labels = codec.labels_predicted(predicted)
        counts[key if core.settings.segmented else None].update(dict.fromkeys(labels, n))
    if (positive := codec.positive({x for one in counts.values() for x in one})) is not None:
        for one in counts.values():
            one[positive] += 0
    return {key: counts[key] for key in sorted(counts, key=key_order)[: core.settings.max_segments]}


class Scrape:
    """One moment of a source. Call `samples` once: the counts are copied only then.

    Only the parts that ended `wait` ago or more have all their labels, and so an interval.
    """

    def __init__(self, core: Core, parts: Sequence[Tail] = (), wait: int = 0) -> None:
        self._parts = named_parts(core, parts)
        self._clock = core.time.read_clock()
        self._reading = core.later_reading([part for _, part in self._parts if part])
        agos = (core.subwindow().last(*part).ago if part else 0 for _, part in self._parts)
        self._are_fair = [ago * core.time.extent.step >= wait for ago in agos]

    def samples(self, key_names: Sequence[str], start: str = "") -> Iterator[Samples]:
        """With a `start` for their names, only those of the rows."""
        moment = (reading := self._reading()).moment
        if not start:
            yield Samples({"late_rows_total": moment.late})
        if not start and moment.latest != NEVER and not reading.settings.extent.by_row:
            yield Samples({"data_age_seconds": max(self._clock - moment.latest, 0) / MICROS})
        positive, is_segmented = reading.positive(), reading.settings.segmented
        class_labels = cache(lambda *classes: key_labels(classes, ["class"]))
        parts = list(enumerate(zip(self._parts, self._are_fair, strict=True)))
        for key, segment in key_labels(reading.tallies, key_names or ["segment"]).items():
            for index, ((window, _), is_fair) in parts:
                labels = segment | window if is_segmented else window
                evaluation = reading.evaluation(key, index)
                yield Samples({"rows": evaluation.n}, labels, start)
                classes = class_labels(*evaluation.classes if positive is None else [positive])
                for values, label, average in evaluation.metrics(positive, is_fair=is_fair):
                    own = {"average": average} if average else classes.get(label)
                    yield Samples(values, labels | own if own else labels, start)
