"""The work done for each row: compiled, or its Python twin where there is no compiler."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Literal

_NATIVE = "streamprc._kernel.native.core"


def _choose() -> Literal["native", "python"]:
    wanted = os.environ.get("STREAMPRC_BACKEND", "")
    if wanted not in ("", "native", "python"):
        raise ImportError(f"STREAMPRC_BACKEND is {wanted!r}. Set it to 'native' or 'python'.")
    if wanted == "python":
        return "python"
    try:
        import_module(_NATIVE)
    except ModuleNotFoundError as error:
        if wanted:
            raise ImportError(
                "STREAMPRC_BACKEND is 'native', but the native kernel was not built. "
                "Install a C compiler, then install streamprc again."
            ) from error
        return "python"
    return "native"


BACKEND = _choose()

if TYPE_CHECKING or BACKEND == "python":
    from streamprc._kernel import pure as kernel
else:
    kernel = import_module(_NATIVE)

__all__ = ["BACKEND", "kernel"]
