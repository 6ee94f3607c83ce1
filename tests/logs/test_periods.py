"""Parquet keeps a pandas period as a number, which is no Unix time."""

import pandas as pd
import pyarrow as pa
import pytest

from streamprc import InputError
from streamprc._logs.formats.tables import fields_of_batch
from tests.logs.reading import layout

TIMES = pd.Series(pd.to_datetime(["1969-05-17 03:04:05", None, "2026-11-30 23:59:58"]))


def times_of(periods, is_registered=True):
    batch = pa.RecordBatch.from_pandas(pd.DataFrame({"y_true": 1, "y_pred": 1, "t": periods}))
    if not is_registered:  # as in a process that has not imported pandas
        metadata = {
            "ARROW:extension:name": "pandas.period",
            "ARROW:extension:metadata": batch["t"].type.__arrow_ext_serialize__(),
        }
        batch = batch.set_column(
            2, pa.field("t", pa.int64(), metadata=metadata), batch["t"].storage
        )
    return fields_of_batch(batch, layout(time="t"), [1, 2, 3]).columns["t"]


@pytest.mark.parametrize("is_registered", [True, False])
@pytest.mark.parametrize("frequency", ["Y", "Q", "M", "W", "D", "h", "min", "s", "ms", "us", "ns"])
def test_period_is_read_as_its_start(frequency, is_registered):
    periods = TIMES.dt.to_period(frequency)
    read = times_of(periods, is_registered).cast(pa.timestamp("ns"))
    assert read == pa.array(periods.dt.start_time).cast(pa.timestamp("ns"))


def test_fiscal_period_is_refused():
    with pytest.raises(InputError, match=r"periods of .Q-MAR.*to_timestamp"):
        times_of(TIMES.dt.to_period("Q-MAR"))
