"""What a command found, ready for a terminal, JSON or a page."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from streamprc import Confusion, ScoreCurve, Segmented, SetConfusion
from streamprc._cli.doubts import doubts
from streamprc._cli.options import Options
from streamprc._errors import InputError, quote
from streamprc._input.labels import Label, is_binary
from streamprc._logs.label_types import LabelTypes
from streamprc._scores.report import SCORES

Scored = Confusion | SetConfusion
Steps = Iterable[tuple[Any, Any]]  # (start, snapshot); it can be gone through more than once


class Line(NamedTuple):
    """The scores of a step, named by its start, or of a segment, by its key."""

    name: Any
    n: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Result:
    """`counts` is what `--save` writes. Its labels are typed, as all here are."""

    counts: Any
    total: Scored
    title: str
    asked_average: str | None = None
    segments: Segmented[Any] | None = None
    key_names: Sequence[str] = ()
    series: Steps | None = None
    curve: ScoreCurve | None = None
    notes: Sequence[str] = ()
    # Classes outside the window too decide whether the data is binary.
    classes: Sequence[Label] = ()

    @classmethod
    def of(
        cls,
        counts: Any,
        options: Options,
        *,
        title: str,
        curve: ScoreCurve | None = None,
        notes: Sequence[str] = (),
        types: LabelTypes | None = None,
    ) -> "Result":
        """From accumulators of text labels. By default, the classes that they hold are typed."""
        counts = counts.copy()
        if types is None:
            texts = counts.classes + ([] if curve is None else curve.classes)
            types = LabelTypes(texts, options.pos_label, options.score is not None)
        counts = types.apply(counts)
        segments = counts if isinstance(counts, Segmented) else None
        total = counts if segments is None else segments.total()
        curve = None if curve is None else types.apply(curve)
        return cls(
            counts,
            total,
            title,
            options.average,
            segments,
            options.by or (),
            curve=curve,
            notes=[*notes, *doubts(total, types.classes, segments or (), curve)],
            classes=types.classes,
        )

    @cached_property
    def positive(self) -> Label | None:
        codec = self.total._settings.codec
        if codec.pos_label is not None or not isinstance(self.total, Confusion):
            return codec.pos_label
        return 1 if is_binary([*self.classes, *(codec.labels or self.total.classes)]) else None

    @cached_property
    def average(self) -> str:
        if isinstance(self.total, SetConfusion):
            return self.asked_average or "micro"
        if self.asked_average == "binary" and self.positive is None:
            raise InputError(
                f"The labels are {quote(self.classes or self.total.classes)}, so it is not clear "
                "which is the positive one. Pass --pos-label, or another --average."
            )
        return self.asked_average or ("macro" if self.positive is None else "binary")

    def _line(self, name: Any, m: Scored) -> Line:
        return Line(name, m.n, *(getattr(m, score)(self.average) for score in SCORES))

    @cached_property
    def step_lines(self) -> list[Line]:
        return [self._line(*step) for step in self.series or ()]

    @cached_property
    def segment_lines(self) -> list[Line]:
        """The lowest F1 first and undefined ones last; of equals, the larger first."""
        snapshots = () if self.segments is None else self.segments._snapshots()
        lines = [self._line(*segment) for segment in snapshots]
        return sorted(lines, key=lambda x: (math.inf if math.isnan(x.f1) else x.f1, -x.n))

    def to_json(self) -> str:
        document = self.total.report().to_dict() | {
            "series": [_entry("start", line) for line in self.step_lines],
            "segments": [_entry("key", line) for line in self.segment_lines],
        }
        return json.dumps(document, allow_nan=False, default=_plain)

    def page(self, refresh: float | None = None) -> str:
        from streamprc.plot._page import render_page  # Matplotlib is slow to import.

        return render_page(
            self.total,
            title=self.title,
            average=self.average,
            series=self.series if self.step_lines else None,
            segments=self.segments,
            key_names=self.key_names,
            curve=self.curve,
            notes=self.notes,
            refresh=refresh,
        )


def _entry(name: str, line: Line) -> dict[str, Any]:
    scores = {s: None if math.isnan(x := getattr(line, s)) else x for s in SCORES}
    return {name: line.name, "n": line.n, **scores}


def _plain(value: Any) -> Any:
    """A step's start, or the overflow's key as stored state has it."""
    return value.isoformat() if isinstance(value, datetime) else {"overflow": True}
