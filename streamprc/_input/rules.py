"""Which labels are allowed, and which one is the positive class. That is decided only here."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from streamprc._errors import InputError, quote, warn
from streamprc._input.labels import (
    Label,
    is_binary,
    label,
    label_list,
    optional_label,
    require_same_kind,
)


@dataclass(frozen=True)
class LabelRules:
    pos_label: Label | None = field(default=None, kw_only=True)
    labels: tuple[Label, ...] | None = field(default=None, kw_only=True)  # declared, sorted
    ignore: tuple[Label, ...] = field(default=(), kw_only=True)  # sorted

    def ignores(self, value: object) -> bool:
        """Whether a value, which need not be a label at all, is one to ignore."""
        with suppress(InputError):
            return bool(self.ignore) and optional_label(value, "") in self.ignore
        return False

    @cached_property
    def _declared(self) -> frozenset[Label]:
        return frozenset(self.labels or ())

    def check(self, item: Label, name: str) -> None:
        """Refuse a label that the settings rule out."""
        if self.labels and item not in self._declared:
            raise InputError(
                f"{name} is {quote(item)}, which is not in labels={quote(list(self.labels))}. "
                "Add it there, or leave labels out to allow any."
            )
        if self.pos_label is not None and isinstance(item, str) != isinstance(self.pos_label, str):
            raise InputError(
                f"{name} is {quote(item)}, but pos_label is {quote(self.pos_label)}, and strings "
                "cannot be mixed with numbers. Convert them to one type."
            )

    def positive(self, present: Collection[Label]) -> Label | None:
        """`pos_label`, else 1 if the labels leave no doubt, else None."""
        if self.pos_label is not None:
            return self.pos_label
        return 1 if is_binary(self.labels or present) else None

    def require_positive(self, present: Collection[Label], given: object, remedy: str) -> Label:
        """`given`, else `positive`. It warns of one that may be mistyped."""
        found = self.positive(present) if given is None else self.known(present, given, "pos_label")
        if found is None:
            raise InputError(
                f"The labels are {quote(sorted(self.labels or present))}, so it is not clear which "
                f"is the positive one. {remedy}"
            )
        if not self.labels and found not in present and len(present) > 1:
            warn(
                f"pos_label is {quote(found)}, but the labels present are "
                f"{quote(sorted(present))}. If it is not mistyped, declare it in labels= to "
                "silence this."
            )
        return found

    def known(self, present: Collection[Label], value: object, name: str) -> Label:
        """A label that a reader was asked about. It may be absent, but must be possible."""
        item = label(value, name)
        self.check(item, name)
        require_same_kind(item, next(iter(present), None), name)
        return item

    def chosen(self, present: Collection[Label], values: object) -> list[Label] | None:
        """A reader's `labels` argument."""
        if values is None:
            return None
        items = label_list(values, "labels")
        return [self.known(present, item, f"labels[{i}]") for i, item in enumerate(items)]


def switch(value: object, name: str) -> bool:
    if value not in (True, False):
        raise InputError(f"{name} is {quote(value)}. Pass True or False.")
    return bool(value)


def label_settings(pos_label: object, labels: object, ignore: object) -> dict[str, Any]:
    """These arguments, checked, as the fields of `LabelRules`."""
    declared = None if labels is None else tuple(sorted(label_list(labels, "labels")))
    positive = None if pos_label is None else label(pos_label, "pos_label")
    if positive is not None and declared:
        require_same_kind(positive, declared[0], "pos_label")
        LabelRules(labels=declared).check(positive, "pos_label")
    several = isinstance(ignore, Iterable) and not isinstance(ignore, str | bytes)
    given = [] if ignore is None else list(ignore) if several else [ignore]  # type: ignore[call-overload]
    ignored = sorted(
        {label(item, "ignore") for item in given}, key=lambda x: (isinstance(x, str), x)
    )
    for item in set(ignored) & {positive, *(declared or ())}:
        raise InputError(
            f"ignore holds {quote(item)}, but so does pos_label or labels. Choose one."
        )
    return {"pos_label": positive, "labels": declared, "ignore": tuple(ignored)}
