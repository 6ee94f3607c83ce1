"""Importing a library that comes with an extra."""

from importlib import import_module
from typing import Any


def require_extra(module: str, extra: str) -> Any:
    """The module; or, if it is not installed, one line that says what to install."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise ModuleNotFoundError(
            f"This needs {module.partition('.')[0]}. Install streamprc with its '{extra}' "
            f'extra: in a clone, pip install ".[{extra}]"',
            name=error.name,
        ) from None
