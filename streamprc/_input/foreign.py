"""Tensors and wrappers as what they hold, without importing the library that they come from."""

import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np

from streamprc._errors import InputError

_OWN_READERS = frozenset({"numpy", "pandas", "polars", "builtins"})


def is_instance(value: object, library: str, *classes: str) -> bool:
    """`isinstance`, against a library that the user may never have imported."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, c) for c in classes))


def plain_tensor(values: Any) -> Any:
    """The commonest tensor as an array, at little cost: a column of integers in main memory."""
    torch = sys.modules.get("torch")
    if torch is None or type(values) is not torch.Tensor or values.dtype is not torch.int64:
        return None
    is_dense = values.layout is torch.strided and not values.is_nested
    return values.numpy() if is_dense and values.is_cpu and values.ndim == 1 else None


def is_bfloat16(values: object) -> bool:
    dtype: Any = getattr(values, "dtype", None)
    return getattr(dtype, "itemsize", 0) == 2 and str(dtype).endswith("bfloat16")


def unwrapped(values: Any) -> Any:
    """A tensor as a NumPy array, and a wrapper around Arrow as Arrow, which keeps its nulls."""
    if (home := type(values).__module__.partition(".")[0]) in _OWN_READERS:
        return values
    if is_instance(values, "torch", "Tensor"):
        _require_dense(values)
        narrow = values.is_floating_point() and values.dtype.itemsize < 4
        if narrow and values.dtype != sys.modules["torch"].float16:  # NumPy has no bfloat16.
            values = values.float()
        return values.numpy(force=True)
    if home != "pyarrow":
        values = _as_arrow(values)
    if not is_instance(values, "pyarrow", "Array", "ChunkedArray"):
        return values
    if hasattr(kind := values.type, "storage_type"):
        return values.cast(kind.storage_type)
    types = sys.modules["pyarrow"].types
    if types.is_run_end_encoded(kind):
        return import_module("pyarrow.compute").run_end_decode(values)
    is_floats = types.is_dictionary(kind) and types.is_floating(kind.value_type)
    return values.cast(kind.value_type) if is_floats else values


def _require_dense(tensor: Any) -> None:
    """A dense copy may not fit in memory, so making one is left to the caller."""
    if tensor.is_nested:
        raise InputError("A nested tensor cannot be read. Pass its rows: unbind().")
    if tensor.layout is not sys.modules["torch"].strided:
        raise InputError("A sparse tensor cannot be read. Pass its to_dense().")


def _as_arrow(values: object) -> Any:
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        with suppress(ImportError):
            arrow = import_module("pyarrow")
            return (arrow.table if hasattr(values, "columns") else arrow.chunked_array)(values)
    return values


def sole_value(value: object) -> Any:
    """The element of an array or a tensor that has just one, such as `predict` gives for a row."""
    if isinstance(value, np.generic) or not hasattr(value, "shape"):
        return value
    array = np.asanyarray(unwrapped(value))
    return array.flat[0] if array.size == 1 else value
