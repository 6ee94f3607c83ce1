"""A list or an object with a number for each class, in JSON or as Python prints it."""

import ast
import re
import warnings
from contextlib import suppress
from typing import Any

import pyarrow as pa

from streamprc._errors import InputError
from streamprc._logs.paths import decoded
from streamprc._logs.values.labels import NESTED

Vector = list[float] | dict[str, float]

LISTS, OBJECTS = pa.list_(pa.float64()), pa.map_(pa.string(), pa.float64())
VECTOR_START = re.compile(r"^\s*[\x00\[{(]")  # A null byte starts NESTED.
_NUMPY_ROW = re.compile(r"\[{1,2}([^,\[\]]*)\]{1,2}")  # NumPy prints no commas.
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")


def read_vector(text: str) -> Vector:
    found = _parsed(text.removeprefix(NESTED).strip())
    with suppress(TypeError, ValueError, KeyError, OverflowError):
        if isinstance(found, list) and len(found) == 1 and isinstance(found[0], list):
            found = found[0]  # A model that is asked about one row gives a matrix of one row.
        if isinstance(found, dict):
            return {_name(name): float(number) for name, number in found.items()}
        if found and isinstance(found[0], dict):  # as Hugging Face's pipelines give them
            return {_name(item["label"]): float(item["score"]) for item in found}
        if isinstance(found, list | tuple):
            return list(map(float, found))
    raise InputError("which does not hold just one number for each class.")


def _name(key: object) -> str:
    """JSON may escape half of a character, which Arrow cannot hold."""
    return str(key).encode(errors="backslashreplace").decode()


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return decoded(text)
    if printed := _NUMPY_ROW.fullmatch(text):
        return printed[1].replace("True", "1").replace("False", "0").split()
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.literal_eval(_NUMPY_SCALAR.sub(r"\1", text))
    return None
