"""A block whose rows repeat is counted by its distinct rows, with the same result."""

import numpy as np
import pandas as pd
import pytest

from streamprc._pipeline import counter, grouping
from tests.cli.running import streamprc


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("days"), np.random.default_rng(0)
    for day in range(3):
        choices = {
            "y_true": ["cat", "dog", "pad", None],
            "y_pred": ["dog", "cat", "fox", None][: 2 + day],
            "rival": ["cat", "dog"],
            "land": ["DE", None, "FR"],
            "nothing": [None],
        }
        frame = pd.DataFrame({name: rng.choice(x, 4000) for name, x in choices.items()})
        frame["time"] = 1_700_000_000 + 300 * day + np.arange(4000) / 14
        frame["mixed"] = rng.permutation(frame["time"].to_numpy())
        (folder / f"day={day}").mkdir()
        frame.to_parquet(folder / f"day={day}" / "part.parquet")
    return folder


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--by land",
        "--by day --by land",
        "--by nothing --by land --ignore pad",
        "--by land --against rival",
        "--default cat",
        "--time time --window 3m --step 1m",
        "--time time --window 10m --step 5m --by land --every 5m",
        "--time mixed --every 1m",
        "--time mixed --window 2m --step 1m --every 1m",
    ],
)
def test_result_is_that_of_counting_every_row(folder, flags, monkeypatch):
    lengths = []

    def grouped(rows, extent):
        distinct, repeats = grouping.grouped(rows, extent)
        lengths.append(len(distinct))
        return distinct, repeats

    monkeypatch.setattr(counter, "grouped", grouped)
    found = streamprc("report", folder, f"--json {flags}").json
    assert 0 < (min if "--time" in flags else max)(lengths) < 200
    monkeypatch.setattr(counter, "grouped", lambda rows, extent: (rows, None))
    assert found == streamprc("report", folder, f"--json {flags}").json
