"""Taking values from a record that may hold anything. Each refusal gives its cause."""

from array import array
from collections.abc import Collection
from typing import Any

import numpy as np

from streamprc._errors import StateError, quote
from streamprc._input.weights import CEILING, Limbs
from streamprc._kernel.entries import Ints


def fields(value: object, name: str, names: Collection[str]) -> dict[str, Any]:
    """An object with just these fields: one that was overlooked might change the counts."""
    if type(value) is not dict:
        raise StateError(f"{name} is {quote(value)}, not an object.")
    if value.keys() != set(names):
        odd = min(value.keys() ^ set(names))
        fault = "has the unknown" if odd in value else "lacks the"
        raise StateError(f"{name} {fault} field {quote(odd)}.")
    return value


def listed(value: object, name: str) -> list[Any]:
    if type(value) is not list:
        raise StateError(f"{name} is {quote(value)}, not a list.")
    return value


def integer(value: object, name: str, low: int, high: int) -> int:
    if type(value) is not int or not low <= value <= high:
        raise StateError(f"{name} is {quote(value)}, not an integer from {low:,} to {high:,}.")
    return value


def column(value: object, name: str, length: int, low: int, high: int) -> Ints:
    values = _of_length(value, name, length)
    try:
        ints = np.frombuffer(array("q", values), np.int64)
        if not length or (low <= ints[ints.argmin()] and ints[ints.argmax()] <= high):
            return ints
    except (TypeError, OverflowError):
        pass
    raise _first_fault(values, name, low, high)


def weight_column(value: object, name: str, length: int) -> Limbs:
    values = _of_length(value, name, length)
    if length and not (
        set(map(type, values)) == {int} and 0 <= min(values) <= max(values) < CEILING
    ):
        raise _first_fault(values, name, 0, CEILING - 1)
    packed = b"".join([weight.to_bytes(16) for weight in values])
    return np.frombuffer(packed, ">u8").astype(np.uint64).reshape(-1, 2)


def _of_length(value: object, name: str, length: int) -> list[Any]:
    values = listed(value, name)
    if len(values) != length:
        raise StateError(f"{name} has {len(values):,} values, but the segments count {length:,}.")
    return values


def _first_fault(values: list[Any], name: str, low: int, high: int) -> StateError:
    index = next(i for i, v in enumerate(values) if type(v) is not int or not low <= v <= high)
    return StateError(
        f"{name}[{index}] is {quote(values[index])}, not an integer from {low:,} to {high:,}."
    )
