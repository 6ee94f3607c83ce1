import gc
import os
import subprocess
import sys
import weakref
from contextlib import suppress
from datetime import datetime

import numpy as np
import pytest

import streamprc
from streamprc import Confusion, ScoreCurve, Segmented, SetConfusion
from streamprc._kernel import kernel, pure
from tests.optional import FREE_THREADED
from tests.support import ROOT, fed, native_only, run_python


def test_the_kernel_that_was_asked_for_is_the_one_loaded():
    assert os.environ.get("STREAMPRC_BACKEND", streamprc.BACKEND) == streamprc.BACKEND
    compiled = type(Confusion.update).__name__ == "method_descriptor"
    assert compiled == (streamprc.BACKEND == "native")


def test_an_unknown_kernel_is_refused():
    environment = os.environ | {"STREAMPRC_BACKEND": "fast"}
    command = [sys.executable, "-c", "from streamprc import Confusion"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "Set it to 'native' or 'python'" in done.stderr


@pytest.mark.skipif(not FREE_THREADED, reason="needs a free-threaded Python")
def test_importing_the_kernel_leaves_the_gil_off():
    assert (
        run_python("-c", "import sys, streamprc._kernel; print(sys._is_gil_enabled())") == "False\n"
    )


@native_only
def test_the_native_kernel_has_all_that_its_twin_offers():
    assert set(pure.__all__) <= set(dir(kernel))


@native_only
@pytest.mark.parametrize("window", [None, 5, "1h"])
def test_common_rows_and_reads_stay_compiled(window):
    m, curve, sets = Confusion(window), ScoreCurve(window), SetConfusion(window)
    by, t = Segmented(Confusion(window)), datetime(2021, 7, 14)
    one, flag, half = np.int64(1), np.True_, np.float32(0.5)

    def common():
        m.update(one, flag, 0.5, t=t)
        m.update(True, None, t=t)
        m.f1(), m.precision("macro"), m.recall("weighted")
        curve.update(1, half, t=t)
        sets.update({"a", "b"}, ["b"], t=t)
        by.update(("DE", 2), "x", "y", t=t)

    common()
    calls = []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    common()
    sys.setprofile(None)
    assert calls == ["common"]


@pytest.mark.parametrize("window", [None, 5, "1h"])
def test_no_argument_gains_or_loses_a_reference_on_any_path(window):
    known, unknown = "known".upper(), 10**30
    values = [
        known,
        unknown,
        0.5 + len(known),
        -1.5 * len(known),
        datetime(2021, 7, 14),
        {known},
        [unknown],
        object(),
    ]
    targets = Confusion(window), ScoreCurve(window, pos_label=known), SetConfusion(window)
    by = Segmented(Confusion(window))

    def use_everything():
        for value in values:
            for row in (
                (known, value, 1, 0),
                (value, value, 1, 0),
                (known, known, value, 0),
                (known, known, 1, value),
            ):
                for m in targets:
                    with suppress(streamprc.Error):
                        fed(m, row)
                with suppress(streamprc.Error):
                    by.update(value, *row[:3], t=row[3])
            with suppress(streamprc.Error):
                targets[0].f1(value)

    def references():
        use_everything()
        for m in *targets, by:
            m.reset()
        gc.collect()
        return [sys.getrefcount(value) for value in values]

    assert references() == references() == references()


def test_an_accumulator_whose_clock_refers_to_it_is_collected():
    class Service:
        def __init__(self):
            self.m = fed(Confusion("1h", clock=self.now), (1, 1))

        def now(self):
            return 0

    service = weakref.ref(Service())
    gc.collect()
    assert service() is None


def test_a_change_to_any_part_of_the_kernel_rebuilds_it():
    listed = (ROOT / "pyproject.toml").read_text()
    parts = sorted((ROOT / "streamprc/_kernel/native").glob("*.pxi"))
    assert parts
    assert [part.name for part in parts if f'/{part.name}"' not in listed] == []
