"""Which columns of a log are wanted, and how to read their values."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from streamprc._errors import InputError, quote
from streamprc._logs.paths import first_step, fold, likeness

UTF8 = "utf-8"
_MOST_LISTED = 40


def _pattern(name: str) -> re.Pattern[str]:
    """What `p_*` matches among folded names."""
    return re.compile(".*".join(map(re.escape, fold(name).split("*"))))


class Location(NamedTuple):
    """Which of a file's columns holds a wanted one, and the path on into it."""

    column: int
    rest: str


@dataclass(frozen=True)
class Layout:
    """Columns are named as the user typed them; one that is None is not read."""

    truth: str | None = None
    pred: str | None = None
    score: str | None = None
    probs: tuple[str, ...] = ()  # one column, a column for each class, or patterns of those
    against: str | None = None
    weight: str | None = None
    time: str | None = None
    id: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    factors: tuple[str, ...] = ()  # the columns of --explain
    # The edges at which to cut a column of `by` or `factors`.
    bins: Mapping[str, tuple[float, ...]] = field(default_factory=dict, hash=False)
    optional: frozenset[str] = frozenset()  # columns that a file may lack
    is_of_labels: bool = False
    threshold: float | None = None
    pos_label: str | None = None
    tz: str | None = None
    time_format: str | None = None
    encoding: str = UTF8
    na: tuple[str, ...] | None = None  # None leaves it to be guessed, as for `decimal`
    decimal: str | None = None
    ignore: tuple[str, ...] = ()
    no_header: bool = False
    in_order: bool = False
    multilabel: bool = False
    label_separator: str | None = None

    def flags(self) -> dict[str, str]:
        """Each wanted column, and the flag that names it."""
        prefix = "--label-" if self.is_of_labels else "--"
        roles = {role: f"--{role}" for role in ("truth", "pred", "score", "against", "weight")}
        named = {getattr(self, role): flag for role, flag in roles.items()}
        named |= {self.time: f"{prefix}time"} | dict.fromkeys(self.id, f"{prefix}id")
        probs = () if self.is_of_labels and self.truth else self.probs
        for names, flag in (probs, "--probs"), (self.by, "--by"), (self.factors, "--explain"):
            named |= {name: flag for name in names if name not in named}
        return {name: flag for name, flag in named.items() if name is not None}

    @cached_property
    def categories(self) -> set[str | None]:
        """The columns that are read as labels or keys."""
        return {self.truth, self.pred} | ({*self.by, *self.factors} - self.bins.keys())

    @property
    def required(self) -> set[str]:
        return self.flags().keys() - self.optional

    @cached_property
    def numeric(self) -> set[str | None]:
        """The columns that are read only as numbers."""
        rival = {self.against} if self.score else set()
        numbers = {self.score, self.weight, *rival, *self.probs, *self.bins}
        return numbers - {*self.categories, self.time, *self.id}

    @cached_property
    def coded(self) -> set[str | None]:
        """The columns that are read only as labels or keys."""
        return self.categories - {
            self.score,
            self.weight,
            self.time,
            *self.id,
            *self.probs,
            *self.bins,
        }

    @property
    def has_pattern(self) -> bool:
        return any("*" in name for name in self.probs)

    @property
    def nested_probs(self) -> str | None:
        """The column that may hold a list or an object of probabilities."""
        is_alone = len(self.probs) == 1 and self.probs[0] in self.numeric
        return self.probs[0] if is_alone and not self.is_of_labels else None

    def resolved(self, present: Sequence[str]) -> "Layout":
        """With the columns that a pattern matches. Labels that lack the truth may be one-hot."""
        if not self.probs:
            return self
        taken = {fold(name) for name in replace(self, probs=()).flags()}
        free = [name.strip() for name in present if fold(name) not in taken]
        probs: list[str] = []
        for name in self.probs:
            pattern = _pattern(name) if "*" in name else None
            matches = [x for x in free if pattern.fullmatch(fold(x))] if pattern else []
            probs += matches or [name]
        is_one_hot = (
            self.is_of_labels
            and not first_step(self.truth or "", present)
            and all(first_step(name, present) for name in probs)
        )
        truth = None if is_one_hot else self.truth
        return replace(self, truth=truth, probs=tuple(dict.fromkeys(probs)))

    def given(self, names: Collection[str]) -> "Layout":
        """For a file whose folders stand in for the columns of these names."""
        folded = set(map(fold, names))
        return replace(
            self, optional=self.optional | {x for x in self.flags() if fold(x) in folded}
        )

    def locate(self, present: Sequence[str]) -> dict[str, Location]:
        """The location of each wanted column that is present, in any case or spacing."""
        locations = {}
        for name in self.flags():
            if step := first_step(name, present):
                key, rest = step
                head = name.removesuffix(rest)
                rank = fold(key), likeness(key, head)
                if (count := sum((fold(x), likeness(x, head)) == rank for x in present)) > 1:
                    raise InputError(f"{count} columns are named {quote(head)}. Rename one.")
                locations[name] = Location(present.index(key), rest)
        return locations

    def lacking(self, present: Sequence[str], absent: Collection[str]) -> str:
        """What to say when some wanted columns are not among those present."""
        missing = {name: flag for name, flag in self.flags().items() if name in absent}
        listed = ", ".join(quote(name.strip()) for name in present[:_MOST_LISTED]) or "none"
        if len(present) > _MOST_LISTED:
            listed += f" and {len(present) - _MOST_LISTED:,} more"
        remedy = f"Choose with {' and '.join(dict.fromkeys(missing.values()))}."
        if any(fold(path).endswith(f"[0].{fold(name)}") for path in present for name in missing):
            remedy += " If the rows are the items of that list, save it as a JSON array."
        elif any("*" in name and "." in name for name in missing):
            remedy += " A pattern matches only whole columns, so name the object, or each path."
        elif missing.keys() & self.id and (self.is_of_labels or not self.truth):
            remedy += (
                " If both files list the same rows in one order, pass --in-order in place of --id."
            )
        elif list(missing) == [self.truth] and self.is_of_labels and len(present) > 2:
            remedy += " If these are one-hot, with a column for each class, name each with --probs."
        elif list(missing) == [self.truth] and not self.is_of_labels:
            remedy += (
                " If the truth is in another file, pass --labels FILE, with --id or --in-order."
            )
        return (
            f"there is no column {' or '.join(map(quote, missing))}. Those present are {listed}. "
            + remedy
        )
