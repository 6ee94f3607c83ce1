"""What the flags mean, and which of them go together."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from streamprc._cli.flags import OF_OUTPUT, Flags, Text, flag_of
from streamprc._errors import InputError, quote
from streamprc._input.calendar import calendar_unit, zone
from streamprc._input.durations import duration
from streamprc._kernel.entries import FOREVER, NEVER
from streamprc._logs.layout import UTF8, Layout
from streamprc._logs.limits import MAX_PATH_STEPS
from streamprc._logs.paths import cuts
from streamprc._windows.extent import row_count

_NEEDS = [
    ("score", "threshold"),
    ("threshold", "score"),
    *((name, "labels") for name in ("id", "label_id", "label_time", "in_order")),
    *((name, "time") for name in ("time_format", "since", "until", "label_time")),
]
_CLASHES = [
    ("score", "pred", "--score takes the place of --pred. Pass one of them."),
    ("in_order", "id", "--in-order takes the place of --id. Pass one of them."),
    ("in_order", "label_id", "--in-order takes the place of --label-id. Pass one of them."),
    ("sampled", "default", "With --sampled a row with no label is unknown. Leave out --default."),
]
_OF_ONE_LABEL = "score", "against", "pos_label", "reference", "sampled"
_MAY_BE_BLANK = "na", "label_separator", *OF_OUTPUT


@dataclass(frozen=True)
class Options(Flags):
    @property
    def length(self) -> int | str | None:
        """`--window`, as a number of rows or a duration."""
        return _length(self.window, "--window")

    @property
    def stride(self) -> int | str | None:
        """`--every`, likewise, or as a unit of the calendar."""
        return calendar_unit(self.every) or _length(self.every, "--every")

    @property
    def wait_micros(self) -> int:
        return duration(self.wait, "--wait") if self.wait else 0

    @property
    def has_sets(self) -> bool:
        return self.multilabel or self.label_separator is not None

    @property
    def estimates(self) -> bool:
        return bool(self.reference or self.sampled or (self.score and self.wait))

    @cached_property
    def period(self) -> tuple[int, int]:
        """`--since` and `--until`, which are spelt as a log's times are."""
        from streamprc._logs.values.times import one_time  # It imports Arrow; --help must not.

        since = one_time(self.since, "--since", self._reading) if self.since else NEVER
        until = one_time(self.until, "--until", self._reading) if self.until else FOREVER
        if since >= until:
            raise InputError(f"--since {self.since} is not before --until {self.until}.")
        return since, until

    @property
    def truth_column(self) -> str:
        return self.truth or ("1" if self.no_header else "y_true")

    def layout(self) -> Layout:
        """What to read from the log."""
        self._check()
        pred = ("1" if self.labels else "2") if self.no_header else "y_pred"
        may_lack_truth = self.reference and not (self.sampled or self.labels)
        return replace(
            self._reading,
            truth=None if self.labels else self.truth_column,
            pred=None if self.score else self.pred or pred,
            score=self.score,
            against=self.against,
            weight=self.weight,
            time=self.time,
            id=(self.id,) if self.id else (),
            by=tuple(self.by or ()),
            optional=frozenset([self.truth_column] if may_lack_truth else []),
        )

    def labels_layout(self) -> Layout:
        """What to read from the files of `--labels`."""
        self._check()
        id_, time = tuple(filter(None, [self.label_id or self.id])), self.label_time
        return replace(self._reading, truth=self.truth_column, id=id_, time=time, is_of_labels=True)

    @cached_property
    def _reading(self) -> Layout:
        from streamprc._logs.values.labels import label_text  # as above

        def labels(texts: Sequence[str]) -> tuple[str, ...]:
            return tuple(sorted(set(filter(None, map(label_text, texts)))))

        return Layout(
            threshold=self.threshold,
            pos_label=label_text(self.pos_label),
            tz=self.tz,
            time_format=self.time_format,
            encoding=self.encoding or UTF8,
            na=labels(self.na) if self.na else None,
            decimal=self.decimal,
            ignore=labels(self.ignore or ()),
            no_header=self.no_header,
            in_order=self.in_order,
            multilabel=self.has_sets,
            label_separator=self.label_separator,
        )

    def _has(self, name: str) -> bool:
        return getattr(self, name) is not None and getattr(self, name) is not False

    def _check(self) -> None:
        self._check_together()
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError(f"--threshold is {self.threshold}. Pass a finite number.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is {quote(self.decimal)}. Pass a comma or a point.")
        if self.label_separator == "":
            raise InputError("--label-separator is empty. Pass what joins labels, such as '|'.")
        for name in "pos_label", "default":
            if (label := getattr(self, name)) in (self.ignore or ()):
                raise InputError(f"{flag_of(name)} and --ignore are both {quote(label)}.")
        self.check_scoring(of_sets=self.has_sets)
        self._check_time()
        _check_encoding(self.encoding or UTF8)

    def _check_together(self) -> None:
        for name in Flags.__dataclass_fields__.keys() - _MAY_BE_BLANK:
            value = getattr(self, name)
            for text in value if isinstance(value, list | tuple) else [value]:
                if isinstance(text, str) and not text.strip():
                    raise InputError(f"{flag_of(name)} is empty. Give it a value, or leave it out.")
        for path in filter(
            None,
            [
                self.truth,
                self.pred,
                self.score,
                self.against,
                self.weight,
                self.time,
                self.id,
                self.label_id,
                self.label_time,
                *(self.by or ()),
            ],
        ):
            if len(cuts(path)) > MAX_PATH_STEPS:
                raise InputError(
                    f"{quote(path)} is past the limit of {MAX_PATH_STEPS} steps in a path."
                )
        for given, needed in _NEEDS:
            if self._has(given) and not self._has(needed):
                raise InputError(f"{flag_of(given)} needs {flag_of(needed)}.")
        if self.labels and not (self.id or self.in_order):
            raise InputError("--labels needs --id, or --in-order to match rows by position.")
        for one, other, refusal in _CLASHES:
            if self._has(one) and self._has(other):
                raise InputError(refusal)
        for name in filter(self._has, _OF_ONE_LABEL if self.has_sets else ()):
            raise InputError(f"{flag_of(name)} is for rows of one label, and not for --multilabel.")

    def _check_time(self) -> None:
        if self.tz and not (self.time or calendar_unit(self.every)):
            raise InputError("--tz needs --time.")
        if self.step and isinstance(self.length, int):
            raise InputError("--step is for a time window, but --window counts rows.")
        if isinstance(_length(self.step, "--step"), int):
            raise InputError(f"--step is {quote(self.step)}. Pass a duration, such as 1m.")
        for flag, length in ("--window", self.length), ("--every", self.stride):
            if self.wait_micros and isinstance(length, int):
                raise InputError(
                    f"{flag} {length} counts rows as their labels come, so it would count only the "
                    "quickest labels. With a wait, pass a duration, such as 7d."
                )
        self.period  # noqa: B018  It may be refused.

    def check_scoring(self, *, of_sets: bool | None) -> None:
        if {type(self.stride), type(self.length)} == {int, str}:
            raise InputError(
                "--every and --window must both be durations, or both numbers of rows."
            )
        known = ["binary"] * (not of_sets) + ["macro", "micro", "weighted"]
        known += ["samples"] * (of_sets is not False)
        if self.average not in (None, *known):
            raise InputError(
                f"--average is {quote(self.average)}. Pass one of: {', '.join(known)}."
            )
        zone(self.tz, "--tz")

    def described(self) -> list[tuple[str, str]]:
        """What was counted, for a reader who did not type the command."""
        layout = self.layout()
        named = {
            "truth": self.truth_column,
            "prediction": layout.pred,
            "score": self.score,
            "threshold": self.threshold,
            "challenger": self.against,
            "weight": self.weight,
            "time": self.time,
            "since": self.since,
            "until": self.until,
            "wait": self.wait,
            "default": self.default,
            "ignored": ", ".join(layout.ignore) or None,
        }
        return [(name, str(value)) for name, value in named.items() if value is not None]


def _length(text: Text, flag: str) -> int | str | None:
    if text is None:
        return None
    if text.isascii() and text.isdigit() and len(text) < 30:
        return row_count(int(text), flag)
    try:
        duration(text, flag)
    except ValueError:
        calendar = "; or day, week or month" * (flag == "--every")
        raise InputError(
            f"{flag} is {quote(text)}. Pass a number of rows, such as 1000, or a positive "
            f"duration, such as 30s, 5m, 1h or 7d{calendar}."
        ) from None
    return text


def _check_encoding(name: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding is {quote(name)}. Pass a text encoding, such as cp1252 or utf-16."
        ) from None
