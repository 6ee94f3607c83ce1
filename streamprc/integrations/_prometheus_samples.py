"""What is exported: the metrics, and their values at one moment of a source."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple, cast

from streamprc._accumulators.accumulator import Accumulator
from streamprc._accumulators.codecs.codec import Codec
from streamprc._accumulators.confusion import Confusion
from streamprc._accumulators.keys import Key
from streamprc._accumulators.score_curve import ScoreCurve
from streamprc._accumulators.segmented import Segmented
from streamprc._accumulators.set_confusion import SetConfusion
from streamprc._input.labels import Label, is_binary
from streamprc._input.times import MICROS
from streamprc._kernel.entries import NEVER
from streamprc._monitor.stats import JoinStats
from streamprc._scores.averages import over_classes
from streamprc._scores.counts import Sheet
from streamprc._scores.formulas import FORMULAS
from streamprc._scores.report import SCORES
from streamprc._windows.extent import Length
from streamprc._windows.stretch import Stretch, View
from streamprc.integrations._prometheus_labels import key_labels

# Each name follows the prefix. Those that end in "_total" are counters, and the rest gauges.
METRICS = {
    "precision": "The share of positive predictions that were right.",
    "recall": "The share of positive rows that were found.",
    "f1": "The harmonic mean of precision and recall.",
    "true_positives": "Weight of the rows of the class that were predicted as it.",
    "false_positives": "Weight of the rows of other classes that were predicted as the class.",
    "false_negatives": "Weight of the rows of the class that were not predicted as it.",
    "true_negatives": "Weight of the rows that were neither of the class nor predicted as it.",
    "average_precision": "The area under the precision-recall curve of the binned scores.",
    "roc_auc": "The area under the ROC curve of the binned scores.",
    "rows": "Rows in the window.",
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
    "join_coverage_ratio": "The share of all predictions that have a label.",
    "source_up": "1 if the source could be read for this scrape, else 0.",
}
_COUNTS = ("true_positives", "false_positives", "false_negatives", "true_negatives")

Window = tuple[Length, Length | None]  # the arguments of `last`
Source = Accumulator | Segmented[Any]


class Sample(NamedTuple):
    metric: str
    labels: dict[str, str]
    value: float


def join_samples(stats: JoinStats) -> Iterator[Sample]:
    for name, value in asdict(stats).items():
        yield Sample(f"join_{name}" + ("" if f"join_{name}" in METRICS else "_total"), {}, value)
    yield Sample("join_coverage_ratio", {}, stats.coverage)


def stretches(source: Source, key: Key, windows: Sequence[Window]) -> list[Stretch]:
    """The whole window, then each distinct part of it that was asked for."""
    whole = source._stretch(key) if isinstance(source, Segmented) else source._stretch
    parts = [whole, *(whole.last(*window) for window in windows)]
    return list({(part.length, part.ago): part for part in parts}.values())


class Reading:
    """One moment of a source. Only cells are copied under its guard, so updates hardly wait."""

    def __init__(self, source: Source, windows: Sequence[Window]) -> None:
        self._settings = source._settings
        self._segmented = isinstance(source, Segmented)
        self._windows = list(map(_window_labels, stretches(source, None, windows)))
        with source._guard:
            keys = list(source) if isinstance(source, Segmented) else [None]
            source._refresh()
            self._names, self._moment = source._labels.names.copy(), source._time.moment()
            self._cells = {
                key: [View(part).tally().export() for part in stretches(source, key, windows)]
                for key in keys
            }
            self._positive = _positive(source._settings.codec, source)
        self._clock = source._time.read_clock()

    def samples(self, key_names: Sequence[str]) -> Iterator[Sample]:
        yield Sample("late_rows_total", {}, self._moment.late)
        if self._moment.latest != NEVER:
            yield Sample("data_age_seconds", {}, max(self._clock - self._moment.latest, 0) / MICROS)
        segments = key_labels(self._cells, key_names or ["segment"])
        for key, parts in self._cells.items():
            for window, cells in zip(self._windows, parts, strict=True):
                labels = segments[key] | window if self._segmented else window
                snapshot = self._settings.kind._snapshot_of(self._settings, self._names, cells)
                yield Sample("rows", labels, snapshot.n)
                yield from self._scores(snapshot, labels)

    def _scores(
        self, snapshot: Confusion | SetConfusion | ScoreCurve, labels: dict[str, str]
    ) -> Iterator[Sample]:
        if isinstance(snapshot, ScoreCurve):
            areas = snapshot._summary(None)
            yield from (Sample(name, labels, areas[name]) for name in areas if name != "n")
        elif isinstance(snapshot, SetConfusion):
            per_label = self._settings.codec.arguments()["per_label"]
            if per_label:
                yield from self._classes(snapshot._read()[0], labels)
            for average in ("micro", "samples", *(("macro", "weighted") if per_label else ())):
                for name in SCORES:
                    value = getattr(snapshot, name)(average)
                    yield Sample(name, labels | {"average": average}, value)
        else:
            sheet = snapshot._sheet()
            yield from self._classes(sheet, labels)
            for average in ("micro", "macro", "weighted") if self._positive is None else ():
                for name in SCORES:
                    value = cast("float", over_classes(sheet, FORMULAS[name], average))
                    yield Sample(name, labels | {"average": average}, value)

    def _classes(self, sheet: Sheet, labels: dict[str, str]) -> Iterator[Sample]:
        classes = sheet.classes if self._positive is None else [self._positive]
        for item, own in zip(classes, key_labels(classes, ["class"]).values(), strict=True):
            sums, named = sheet.of(item), labels | own
            for name in SCORES:
                yield Sample(name, named, FORMULAS[name](sums))
            for name, count in zip(_COUNTS, sums.counts(), strict=True):
                yield Sample(name, named, count)


def _positive(codec: Codec, source: Source) -> Label | None:
    """The class that the source's own `recall()` would score, if there is one."""
    if codec.pos_label is not None or not issubclass(source._settings.kind, Confusion):
        return codec.pos_label
    # The table may list labels that have left the window, but it is far quicker to ask.
    known = codec.labels or source._labels.index.ids
    return 1 if is_binary(known) or is_binary(codec.labels or source.classes) else None


def _window_labels(stretch: Stretch) -> dict[str, str]:
    text = stretch.time.extent.text
    window = {"window": str(text(stretch.length)) if stretch.length else "all"}
    return window | {"ago": str(text(stretch.ago))} if stretch.ago else window
