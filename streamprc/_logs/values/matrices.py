"""Probabilities in each of their forms, as a matrix. A row that has none is all NaN."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamprc._errors import InputError, quote
from streamprc._logs.limits import MAX_CLASSES
from streamprc._logs.rows import Floats, Mask, Refusal, as_mask, refuse
from streamprc._logs.values.classes import Classes, Form, require_room
from streamprc._logs.values.distinct import Distinct
from streamprc._logs.values.numbers import numbers_and_texts
from streamprc._logs.values.vectors import LISTS, OBJECTS, read_vector


def empty_rows(probs: Floats) -> Mask:
    return np.asarray(np.isnan(probs).all(axis=1))


class MatrixReader:
    """Reads one block, and adds to `refusals`. The log's first row settles the form."""

    def __init__(self, name: str, classes: Classes, refusals: list[Refusal]) -> None:
        self._name, self._classes, self._refusals = name, classes, refusals

    def missing(self, rows: int) -> Floats:
        return np.full((rows, len(self._classes.names)), np.nan)

    def of_positive(self, numbers: Floats) -> Floats:
        if not self._accepts("a number", ~np.isnan(numbers)):
            return self.missing(len(numbers))
        self._classes.add_positive()

        def reason(row: int) -> str:
            return (
                f"{self._name} is {quote(numbers[row])}, but a probability is from 0 to 1. For a "
                "logit or another score, pass --score and its --threshold in place of --probs."
            )

        self._refusals.append(Refusal((numbers < 0) | (numbers > 1), reason))
        return np.column_stack([1 - numbers, numbers])

    def of_columns(self, probs: Floats, names: Sequence[str]) -> Floats:
        """Another file may have them in another order."""
        given = ~empty_rows(probs)
        if not self._accepts("columns", given):
            return self.missing(len(probs))
        positions = {self._classes.of_column(name): n for n, name in enumerate(names)}
        known = self._classes.names or list(positions)
        if not 2 <= len(positions) == len(names) <= MAX_CLASSES:
            problem = f"it needs one for each class, and from 2 to {MAX_CLASSES:,} classes"
        elif not positions.keys() >= set(known):
            problem = f"the classes of the first row were {quote(known)}"
        else:
            self._classes.add(known, "columns")
            return self._ordered(probs, names, [positions[name] for name in known])
        self._refuse(given, f"--probs names the columns {quote(list(names))}, but {problem}.")
        return self.missing(len(probs))

    def _ordered(self, probs: Floats, names: Sequence[str], order: list[int]) -> Floats:
        gaps = np.isnan(probs)
        for extra in sorted(set(range(len(names))) - set(order)):
            self._refuse(~gaps[:, extra], f"{names[extra]} is a class that the first row lacked.")
        probs, gaps = probs[:, order], gaps[:, order]

        def reason(row: int) -> str:
            name = names[order[gaps[row].argmax()]]
            return f"{name} is empty, but other classes have a probability."

        self._refusals.append(Refusal(gaps.any(axis=1) & ~empty_rows(probs), reason))
        return probs

    def of_vectors(self, column: pa.Array, gaps: Collection[str]) -> Floats:
        """Lists or objects, which may be written as text."""
        if pa.types.is_map(column.type):
            return self._of_objects(column)
        if pa.types.is_nested(column.type) and not pa.types.is_struct(column.type):
            return self._of_lists(column)
        numbers, texts = numbers_and_texts(column)
        vectors = Distinct.of(texts, self._name)
        vectors.replace(lambda text: not text.strip() or text.strip() in gaps, None)
        vectors.convert(read_vector)
        self._refusals += vectors.refusals()
        if numbers is not None:
            reason = f"{self._name} is a number, but other rows have a list or an object."
            self._refuse(as_mask(numbers.is_valid()), reason)
        lists = pa.array([x if isinstance(x, list) else None for x in vectors.values], LISTS)
        objects = pa.array([x if isinstance(x, dict) else None for x in vectors.values], OBJECTS)
        of_lists = self._of_lists(lists.take(vectors.codes))
        of_objects = self._of_objects(objects.take(vectors.codes))
        return of_lists if self._classes.form == "a list" else of_objects

    def _of_lists(self, column: pa.Array) -> Floats:
        name, lengths = self._name, pc.list_value_length(column).fill_null(0).to_numpy()
        if not self._accepts("a list", lengths > 0):
            return self.missing(len(column))
        if not self._classes.names:
            usable = lengths[(lengths > 1) & (lengths <= MAX_CLASSES)]
            if not len(usable):
                reason = f"{name} must list from 2 to {MAX_CLASSES:,} classes."
                self._refuse(lengths > 0, f"{reason} For the positive one alone, name {name}[0].")
                return self.missing(len(column))
            self._classes.add(map(str, range(usable[0])), "a list")
        probs, width = self.missing(len(column)), len(self._classes.names)
        fits = lengths == width
        probs[fits] = column.filter(fits).flatten().to_numpy(False).reshape(-1, width)

        def misfit(row: int) -> str:
            return f"{name} has a length of {lengths[row]:,}, but in the first row of {width:,}."

        self._refusals.append(Refusal((lengths > 0) & ~fits, misfit))
        self._refuse(fits & np.isnan(probs).any(axis=1), f"{name} holds a NaN or a null.")
        return probs

    def _of_objects(self, column: pa.Array) -> Floats:
        """A class that an object leaves out gets 0."""
        count = len(column)
        owners = np.arange(count).repeat(np.diff(column.offsets.to_numpy()))
        if not self._accepts("an object", given := _among(owners, count)):
            return self.missing(count)
        known = {text: position for position, text in enumerate(self._classes.names)}

        def position(key: str) -> int:
            if not (text := self._classes.of_key(key)):
                raise InputError("which names no class.")
            if text not in known:
                require_room(len(known))
            return known.setdefault(text, len(known))

        keys = Distinct.of(column.keys, f"a key of {self._name}")
        keys.convert(position)
        self._classes.add(known, "an object")
        positions, numbers = keys.numbers(np.intp, -1), column.items.to_numpy(False)

        def bad_key(row: int) -> str:
            codes = keys.codes[slice(*owners.searchsorted([row, row + 1]))]
            return next(keys.reasons[code] for code in codes if code in keys.reasons)

        self._refusals.append(Refusal(_among(owners[positions < 0], count), bad_key))
        has_gap = _among(owners[np.isnan(numbers)], count)
        self._refuse(has_gap, f"{self._name} holds a NaN or a null.")
        probs, is_known = np.zeros((count, len(self._classes.names))), positions >= 0
        probs[owners[is_known], positions[is_known]] = numbers[is_known]
        probs[~given] = np.nan
        return probs

    def _accepts(self, form: Form, rows: Mask) -> bool:
        """Whether there are such rows, and they are of the form that the first row had."""
        if (first := self._classes.form) in (None, form):
            return bool(rows.any())
        self._refuse(rows, f"{self._name} is {form}, but the first row had {first}.")
        return False

    def _refuse(self, rows: Mask, reason: str) -> None:
        self._refusals.append(refuse(rows, reason))


def _among(rows: NDArray[np.intp], count: int) -> Mask:
    return np.bincount(rows, minlength=count) > 0
