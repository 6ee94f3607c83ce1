"""Values that a release pickled still load, wherever their classes live now."""

import pickle
from importlib import import_module

import numpy as np
import pytest

from streamprc import Alarm, Estimate, ScoreCurve, Segmented, Series
from streamprc._names import old_pickles
from tests.optional import needs_river
from tests.storage.fixtures import later_values
from tests.storage.fixtures.values import FOLDER, VALUES, pairs
from tests.support import run_python

on_numpy_2 = pytest.mark.skipif(np.__version__.startswith("1."), reason="pickled on NumPy 2")
LATER = [pytest.param(x, marks=[needs_river] * (x == "river")) for x in later_values.VALUES]


def assert_same(loaded, expected):
    assert type(loaded) is type(expected)
    if isinstance(expected, Series):
        assert list(loaded) == list(expected)
    elif isinstance(expected, list) and not isinstance(expected[0], type):
        for pair in zip(loaded, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, Alarm) or hasattr(expected, "accumulator"):
        assert repr(loaded) == repr(expected)
    elif isinstance(expected, Exception):
        assert loaded.args == expected.args
    else:
        np.testing.assert_equal(loaded, expected)


@on_numpy_2
@pytest.mark.parametrize("name", VALUES)
def test_a_released_pickle_loads(name):
    assert_same(pickle.loads((FOLDER / f"{name}.pickle").read_bytes()), VALUES[name]())


@on_numpy_2
def test_released_pickles_load_before_anything_is_imported():
    script = "import pickle, sys; print(type(pickle.load(open(sys.argv[1], 'rb'))).__name__)"
    for name in ("overflow", "join-stats", "series-of-sets"):
        kind = type(VALUES[name]()).__name__
        assert run_python("-c", script, FOLDER / f"{name}.pickle") == f"{kind}\n"


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
@pytest.mark.parametrize("name", [name for name in VALUES if name != "classes"])
def test_a_new_pickle_names_no_private_module(name, protocol):
    stored = pickle.dumps([value := VALUES[name](), pairs("1h"), Segmented(ScoreCurve())], protocol)
    assert b"streamprc._" not in stored
    assert_same(pickle.loads(stored)[0], value)


def released(name):
    return pickle.loads((later_values.FOLDER / f"{name}.pickle").read_bytes())


@on_numpy_2
@pytest.mark.parametrize("name", LATER)
def test_a_pickle_of_the_second_release_loads_and_is_written_with_public_names(name):
    loaded, expected = released(name), later_values.VALUES[name]()
    for value in loaded, expected:
        stored = pickle.dumps(value)
        assert b"streamprc._" not in stored
        assert b"integrations._" not in stored
        assert_same(pickle.loads(stored), value)
    if isinstance(expected, Estimate):  # Its interval is the one that it had then.
        assert (loaded.f1(), loaded.interval("f1")[0] < loaded.f1()) == (expected.f1(), True)
    elif name == "difference":  # Its bounds are added up in another order today.
        assert (type(loaded), loaded) == (type(expected), pytest.approx(expected, rel=1e-15))
    else:
        assert_same(loaded, expected)


@needs_river
def test_an_unpickled_river_metric_goes_on_counting():
    metric = released("river")[0]
    metric.update(1, 1)
    assert (type(metric).__name__, metric.accumulator.counts()) == ("F1(window=2)", (1, 0, 0, 1))


def test_every_old_name_has_a_home():
    for module, homes in old_pickles._HOMES.items():
        for name in homes:
            assert callable(getattr(import_module(f"streamprc.{module}"), name))
