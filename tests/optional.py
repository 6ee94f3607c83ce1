"""Polars and river have no build for a free-threaded Python, where their tests skip."""

import sysconfig
from importlib.util import find_spec

import pytest

FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))


def lacks(library):
    return FREE_THREADED and find_spec(library) is None


class _NoPolars:
    def __getattr__(self, name):
        return lambda *_, **__: pytest.skip("needs Polars")


if lacks("polars"):
    pl = _NoPolars()
else:
    import polars as pl  # noqa: F401

needs_river = pytest.mark.skipif(lacks("river"), reason="needs river")
