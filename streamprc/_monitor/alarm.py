"""`Alarm`: telling a fall from noise, however often one looks."""

import sys
import threading
from collections.abc import Iterable
from numbers import Real
from typing import Any, Literal

import numpy as np

from streamprc._errors import InputError, StateError, quote, warn
from streamprc._input.coded import Coded, encode
from streamprc._input.columns import require_length
from streamprc._input.labels import Label, label, optional_label, require_same_kind
from streamprc._input.rules import LabelRules
from streamprc._monitor.burstiness import ROWS_IN_A_BLOCK, Burstiness
from streamprc._names import public

_SCORES = ("recall", "precision", "accuracy")
# The falls looked for, as multiples of the odds of an error at the floor: slight, clear, steep.
_ODDS = (1.5, 2.5, 6.0)
_NO_EVIDENCE = (0.0, 0.0, 0.0)
# Enough labels to spare most rows their checks. Any more are checked each time.
_REMEMBERED = 1000
_PLAIN = frozenset({bool, int, str})
_VERSION = 2


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, np.timedelta64)


@public
class Alarm:
    """Fires once `score` has fallen under `floor`, and stays fired until `reset`.

    While the true score is at the floor or above, a false alarm takes `run_length` rows or more
    on average. Only the rows that the score counts are meant: for recall those that are truly
    positive, for precision those predicted so. If mistakes come in bursts, it sees that and
    waits for more evidence.

    >>> alarm = Alarm("recall", floor=0.8)
    >>> alarm.update_many([1] * 1000, [1, 1, 1, 1, 0] * 200)
    False
    >>> alarm.update_many([1] * 100, [1, 0] * 50)
    True
    """

    def __init__(
        self,
        score: Literal["recall", "precision", "accuracy"],
        floor: float,
        run_length: float = 1_000_000,
        pos_label: object = None,
    ) -> None:
        if not isinstance(score, str) or score not in _SCORES:
            raise InputError(f"score is {quote(score)}. Pass 'recall', 'precision' or 'accuracy'.")
        if not _is_number(floor) or not 0 < floor < 1:
            raise InputError(
                f"floor is {quote(floor)}. Pass a number between 0 and 1, such as 0.8."
            )
        if not _is_number(run_length) or not 1 < run_length <= sys.maxsize:
            raise InputError(
                f"run_length is {quote(run_length)}. Pass the number of rows that a false alarm "
                "should take on average: over 1 and under 2**63, such as 1_000_000."
            )
        self._score, self._floor, self._run_length = score, float(floor), float(run_length)
        self._pos_label = None if pos_label is None else label(pos_label, "pos_label")
        self._rules = LabelRules(pos_label=self._pos_label)
        self._positive = self._rules.positive(())
        # The likelihood ratios of a row, if it is right and if it is wrong.
        right = tuple(1 / (self._floor + k * (1 - self._floor)) for k in _ODDS)
        self._ratios = right, tuple(k * ratio for k, ratio in zip(_ODDS, right, strict=True))
        self._limit = len(_ODDS) * self._run_length
        self._lock = threading.RLock()
        self._seen: frozenset[Label] = frozenset()
        self._start()

    def _start(self) -> None:
        self._evidence, self._bursts = _NO_EVIDENCE, Burstiness()
        self._block_rows = self._block_mistakes = 0
        self._fired = False

    @property
    def fired(self) -> bool:
        """Whether the alarm has fired since it was made or reset."""
        return self._fired

    def reset(self) -> None:
        """Forget the rows so far, and watch again."""
        with self._lock:
            self._seen = frozenset()
            self._start()

    def update(self, y_true: object, y_pred: object) -> bool:
        """Weigh one row. Returns `fired`."""
        with self._lock:
            truth, predicted, seen = y_true, y_pred, self._seen
            is_plain = type(truth) in _PLAIN and type(predicted) in _PLAIN
            if not (is_plain and truth in seen and predicted in seen):
                truth, predicted = label(y_true, "y_true"), optional_label(y_pred, "y_pred")
            if truth not in seen or predicted not in seen:
                self._admit([("y_true", truth), ("y_pred", predicted)])
            decider = truth if self._score == "recall" else predicted
            if self._score == "accuracy" or decider == self._positive:
                self._weigh([truth != predicted])
            return self._fired

    def update_many(self, y_true: object, y_pred: object) -> bool:
        """Weigh columns of rows, as `update` would in turn. Returns `fired`."""
        columns = encode(y_true, "y_true"), encode(y_pred, "y_pred")
        require_length(len(columns[0].codes), len(columns[1].codes), "y_pred")
        named: list[tuple[str, Label | None]] = []
        numbers: dict[Label | None, int] = {self._positive: 0}

        def numbered(column: Coded, read: Any) -> Any:
            table = np.zeros(len(column.values), np.int64)
            for code, row in column.first_rows().items():
                name = f"{column.name}[{row}]"
                named.append((name, item := read(column.values[code], name)))
                table[code] = numbers.setdefault(item, len(numbers))
            return table[column.codes]

        truth, predicted = numbered(columns[0], label), numbered(columns[1], optional_label)
        errors = truth != predicted
        if self._score != "accuracy":
            errors = errors[(truth if self._score == "recall" else predicted) == 0]
        with self._lock:
            self._admit(named)
            self._weigh(errors.tolist())
            return self.fired

    def _weigh(self, errors: Iterable[bool]) -> None:
        """A mixture of Shiryaev-Roberts statistics.

        At the floor each grows by 1 a row on average, so their mean cannot be expected to reach
        `run_length` in fewer rows than that. They stop there, which keeps the alarm fired.
        Under bursts a row counts as that part of an independent one which it is worth.
        """
        slight, clear, steep = self._evidence
        limit, ratios, bursts = self._limit, self._ratios, self._bursts
        rows, mistakes, part = self._block_rows, self._block_mistakes, 1 / bursts.factor
        for error in errors:
            if slight + clear + steep >= limit:
                break
            a, b, c = ratios[error]
            slight = (part + slight) * a**part
            clear = (part + clear) * b**part
            steep = (part + steep) * c**part
            rows, mistakes = rows + 1, mistakes + error
            if rows == ROWS_IN_A_BLOCK:
                bursts.add_block(mistakes)
                rows, mistakes, part = 0, 0, 1 / bursts.factor
        self._evidence, self._fired = (slight, clear, steep), slight + clear + steep >= limit
        self._block_rows, self._block_mistakes = rows, mistakes

    def _admit(self, named: Iterable[tuple[str, Label | None]]) -> None:
        """Refuse labels with which the alarm would silently never fire, or always."""
        seen = self._seen
        binary = self._score != "accuracy"
        for name, item in named:
            if item is None or item in seen:
                continue
            self._rules.check(item, name)
            require_same_kind(item, next(iter(seen), None), name)
            if binary and self._rules.positive({*seen, item}) is None:
                raise InputError(
                    f"{name} is {quote(item)}, so it is not clear which label is the positive "
                    "one. Pass pos_label= to Alarm."
                )
            if len(seen) < _REMEMBERED or item == self._positive:
                seen |= {item}
        if binary and self._positive not in seen and len(self._seen) < 2 <= len(seen):
            warn(
                f"pos_label is {quote(self._positive)}, but the labels so far are "
                f"{quote(sorted(seen))}. If it is mistyped, the alarm will never fire."
            )
        self._seen = seen

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {
                "version": _VERSION,
                "arguments": [self._score, self._floor, self._run_length, self._pos_label],
                "labels": sorted(self._seen),
                "evidence": list(self._evidence),
                "block": [self._block_rows, self._block_mistakes],
                "bursts": self._bursts.stored(),
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] not in (1, _VERSION):
            raise StateError(
                f"This Alarm was stored in version {quote(state['version'])} of its format, but "
                f"this release reads up to {_VERSION}. Upgrade streamprc."
            )
        Alarm.__init__(self, *state["arguments"])
        self._seen, self._evidence = frozenset(state["labels"]), tuple(state["evidence"])
        slight, clear, steep = self._evidence
        self._fired = slight + clear + steep >= self._limit
        if state["version"] == 1:  # It measured no bursts, but any would have set it off.
            self._bursts = Burstiness.after_calm()
        else:
            self._block_rows, self._block_mistakes = state["block"]
            self._bursts = Burstiness(*state["bursts"])

    def __repr__(self) -> str:
        positive = "" if self._pos_label is None else f", pos_label={quote(self._pos_label)}"
        return (
            f"<Alarm({self._score!r}, floor={self._floor}, run_length={self._run_length:_.0f}"
            f"{positive}), {'fired' if self.fired else 'not fired'}>"
        )
