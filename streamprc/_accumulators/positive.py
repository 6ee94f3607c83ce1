"""Which class a binary score is about."""

import sys
import warnings
from collections.abc import Collection

from streamprc._accumulators.codecs.codec import Codec
from streamprc._errors import InputError, quote
from streamprc._input.labels import Label, is_binary, label, label_list, require_same_kind


def positive_label(
    codec: Codec, present: Collection[Label], given: object = None, *, remedy: str
) -> Label:
    """`given`, else the accumulator's `pos_label`, else 1 if the labels leave no doubt."""
    positive = codec.pos_label if given is None else known_label(codec, present, given, "pos_label")
    if positive is None:
        labels = codec.labels or present
        if not is_binary(labels):
            raise InputError(
                f"The labels are {quote(sorted(labels))}, so it is not clear which is the "
                f"positive one. {remedy}"
            )
        return 1
    if not codec.labels and positive not in present and len(present) > 1:
        warnings.warn(
            f"pos_label is {quote(positive)}, but the labels present are {quote(sorted(present))}. "
            "If it is not mistyped, declare it in labels= to silence this.",
            stacklevel=_depth_of_caller(),
        )
    return positive


def known_label(codec: Codec, present: Collection[Label], value: object, name: str) -> Label:
    """A label that a reader was asked about. It may be absent, but must be possible."""
    item = label(value, name)
    codec.check(item, name)
    require_same_kind(item, next(iter(present), None), name)
    return item


def known_labels(codec: Codec, present: Collection[Label], values: object) -> list[Label] | None:
    if values is None:
        return None
    items = label_list(values, "labels")
    return [known_label(codec, present, item, f"labels[{i}]") for i, item in enumerate(items)]


def _depth_of_caller() -> int:
    """The stack level of the first frame outside the package; the two kernels differ in it."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("streamprc."):
        frame, depth = frame.f_back, depth + 1
    return depth
