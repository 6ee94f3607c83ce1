"""What is particular to Dask. test_clusters.py has the rest."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from streamprc import Confusion, InputError, MergeError, Segmented, SetConfusion
from streamprc.integrations.dask import accumulate
from tests.support import batched

NAMES = {"y_true": "y", "y_pred": "p"}


def table(rows=600):
    y, p = np.random.default_rng(0).integers(3, size=(2, rows))
    return pd.DataFrame({"y": y, "p": p, "ts": pd.date_range("2024-01-01", periods=rows, freq="h")})


def test_threads_share_no_accumulator():
    rows = table()
    m = accumulate(dd.from_pandas(rows, 8), Confusion("7d"), **NAMES, t="ts")
    assert m == batched(Confusion("7d"), rows["y"], rows["p"], t=rows["ts"])


@pytest.mark.parametrize(
    ("by", "names", "key"), [("k", None, "a"), (["k"], None, ("a",)), (["k"], ["k"], "a")]
)
def test_a_list_of_one_column_makes_tuples_unless_the_template_has_a_name(by, names, key):
    frame = dd.from_pandas(table().assign(k="a"), 2)
    assert list(accumulate(frame, Segmented(Confusion(), names=names), **NAMES, by=by)) == [key]


def test_the_index_serves_as_a_column():
    rows = table()
    m = accumulate(dd.from_pandas(rows.set_index("ts"), 3), Confusion("7d"), **NAMES, t="ts")
    assert m == batched(Confusion("7d"), rows["y"], rows["p"], t=rows["ts"])


def test_ties_in_a_row_window_keep_the_frames_order_through_a_tree_of_merges():
    rows = table().assign(offset=0)
    m = accumulate(dd.from_pandas(rows, 300), Confusion(100), **NAMES, t="offset")
    assert m == batched(Confusion(100), rows["y"], rows["p"], t=rows["offset"])


def test_only_the_named_columns_are_read():
    rows, read = table(), set()

    def load(start, columns=None):
        read.update(columns or rows.columns)
        return rows.iloc[start : start + 300][columns or rows.columns]

    frame = dd.from_map(load, [0, 300], meta=rows[:0].rename_axis("id"), enforce_metadata=False)
    assert accumulate(frame, Confusion(), **NAMES).n == 600
    assert read == {"y", "p"}


def test_parquet_with_gaps_and_categories(tmp_path):
    rows = pd.DataFrame({"y": pd.Categorical(list("abab")), "p": ["a", None, "b", "b"]})
    dd.from_pandas(rows, 2).to_parquet(tmp_path)
    m = accumulate(dd.read_parquet(tmp_path), Confusion(), **NAMES)
    assert m == batched(Confusion(), rows["y"], rows["p"])


@pytest.mark.parametrize(
    ("kind", "y", "p"), [(Confusion, [True, False], [True, None]), (SetConfusion, [[1]], [[1, 2]])]
)
def test_objects_that_dask_made_text_are_refused_with_the_setting_that_keeps_them(kind, y, p):
    rows = pd.DataFrame({"y": y, "p": p})
    with pytest.raises(InputError, match=r"dataframe\.convert-string"):
        accumulate(dd.from_pandas(rows), kind(), **NAMES)
    with dask.config.set({"dataframe.convert-string": False}):
        assert accumulate(dd.from_pandas(rows), kind(), **NAMES) == batched(kind(), y, p)


def test_the_by_columns_name_the_segments():
    frame = dd.from_dict({"y": [1, 1], "a": ["x", "y"], "b": ["y", "x"]}, npartitions=2)

    def counted(by, names=None):
        return accumulate(frame, Segmented(Confusion(), names=names), y_true="y", y_pred="y", by=by)

    assert (counted("a").names, counted(["b", "a"]).names) == (("a",), ("b", "a"))
    assert (counted("a") + counted("b", ["a"]))["x"].n == 2
    with pytest.raises(MergeError, match="names="):
        counted("a") + counted("b")


@pytest.mark.parametrize("argument", ["y_true", "y_pred", "w", "t", "by"])
def test_a_series_in_place_of_a_name_is_refused(argument):
    frame = dd.from_dict({"y": [1], "p": [1]}, npartitions=1)
    with pytest.raises(InputError, match=f"{argument} is a Series. Pass the name"):
        accumulate(frame, Segmented(Confusion()), **NAMES | {"by": "y", argument: frame.y})
