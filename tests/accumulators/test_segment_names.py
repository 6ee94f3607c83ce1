"""The names of a key's parts: stored, checked and used."""

import pickle

import pandas as pd
import pytest
from prometheus_client import CollectorRegistry

from streamprc import (
    Confusion,
    InputError,
    LabelJoin,
    MergeError,
    Segmented,
    StateError,
    dumps,
    gather,
    loads,
    merge,
    save,
)
from streamprc.integrations.prometheus import Collector
from tests.storage.records import opened

NAMES = "country", "app"
WINDOWS = [None, "1h", 10]


def segments(names=NAMES, key=("FR", 4), window=None):
    by = Segmented(Confusion(window), names=names)
    by.update(key, 1, 1, t=60)
    return by


def test_names_survive_every_copy():
    by = segments(window="1h")
    copies = by.copy(), by.last("5m"), by.between(0, 120), loads(dumps(by))
    assert {m.names for m in (*copies, pickle.loads(pickle.dumps(by)), by.drain(), by)} == {NAMES}


def test_only_a_state_with_names_needs_version_3():
    by = segments()
    versions = [opened(m)["version"] for m in (by, segments(None), by.total(), by["FR", 4])]
    assert versions == [3, 1, 1, 1]


@pytest.mark.parametrize("names", ["country", [], [1], ["a", "a"], {"a", "b"}, 3])
def test_bad_names_are_refused(names):
    with pytest.raises(InputError, match="names is"):
        Segmented(Confusion(), names=names)


@pytest.mark.parametrize("key", ["FR", None, ("FR",), ("FR", 4, 2)])
def test_a_key_needs_a_part_for_each_name(key):
    by = segments()
    with pytest.raises(InputError, match="one part for each"):
        by.update(key, 1, 1)
    with pytest.raises(InputError, match=r"keys\[1\].*one part for each"):
        by.update_many([("FR", 4), key], [1, 1], [1, 1])
    with LabelJoin(by) as join, pytest.raises(InputError, match="one part for each"):
        join.predict("id", 1, key=key)
    assert by == segments()


def test_the_columns_of_a_frame_are_taken_by_name():
    by = segments()
    by.update_many(pd.DataFrame({"app": [4], "country": ["FR"]}), [1], [0])
    by.update_many(pd.DataFrame({"land": ["FR"], "version": [4]}), [1], [0])
    with pytest.raises(InputError, match="in that order"):
        by.update_many(pd.DataFrame({"app": [4], "land": ["FR"]}), [1], [0])
    assert {key: m.n for key, m in by.items()} == {("FR", 4): 3}


@pytest.mark.parametrize(
    "keys_of",
    [
        pd.MultiIndex.from_frame,
        lambda frame: frame.to_records(index=False),
        lambda frame: list(frame.itertuples(index=False)),
    ],
)
def test_other_keys_whose_parts_have_names_are_taken_as_a_frame_is(keys_of):
    by, rows = segments(), ([1, 1], [1, 0])
    by.update_many(keys_of(pd.DataFrame({"app": [4, None], "country": "FR"})), *rows)
    by.update_many(keys_of(pd.DataFrame({"land": "FR", "version": [4, 4]})), *rows)
    with pytest.raises(InputError, match="in that order"):
        by.update_many(keys_of(pd.DataFrame({"app": [4, 4], "land": "FR"})), *rows)
    assert {key: m.n for key, m in by.items()} == {("FR", 4): 4, ("FR", None): 1}


@pytest.mark.parametrize("window", WINDOWS)
def test_different_names_do_not_merge_even_by_way_of_none(window):
    with pytest.raises(MergeError, match="names="):
        merge(segments(names, window=window) for names in (None, None, NAMES, None, NAMES[::-1]))


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("position", range(3))
def test_segments_without_names_get_them_from_a_merge(window, position, tmp_path):
    shards = [segments(NAMES if i == position else None, window=window) for i in range(3)]
    for index, shard in enumerate(shards):
        save(shard, tmp_path / str(index))
    for total in merge(shards), gather(tmp_path):
        assert (total.names, total.n) == (NAMES, 3)


@pytest.mark.parametrize("window", WINDOWS)
def test_keys_that_do_not_fit_the_names_do_not_merge(window):
    named, bare = segments(window=window), segments(None, "FR", window)
    for first, second in (named, bare), (bare, named):
        with pytest.raises(MergeError, match="one part for each"):
            first.merge(second)
    with pytest.raises(MergeError, match="one part for each"):
        merge([named, named, named, bare])
    assert (named.n, bare.n, bare.names) == (1, 1, None)


def test_the_file_of_a_join_gains_names_and_keeps_them(tmp_path):
    path = tmp_path / "join"
    for index, names in enumerate([None, NAMES, None]):
        with LabelJoin(by := Segmented(Confusion(), names=names), path=path) as join:
            join.predict(index, 1, key=("FR", 4))
            join.label(index, 1)
    assert (by.names, by.n) == (NAMES, 3)
    with pytest.raises(StateError, match="names="):
        LabelJoin(Segmented(Confusion(), names=("city", "app")), path=path)


def test_a_table_is_indexed_by_the_names():
    table = segments().to_pandas(scores=["accuracy"])
    assert table.reset_index().to_dict("records") == [
        {"country": "FR", "app": 4, "n": 1, "accuracy": 1}
    ]
    assert Segmented(Confusion(), names=NAMES).to_pandas().index.names == list(NAMES)


@pytest.mark.parametrize(
    ("names", "labels"), [(NAMES, NAMES), (("job", "1st app"), ("key_job", "key_1st_app"))]
)
def test_metrics_are_labelled_by_the_names(names, labels):
    registry = CollectorRegistry()
    registry.register(Collector(segments(names)))
    recall = next(metric for metric in registry.collect() if metric.name == "streamprc_recall")
    assert [recall.samples[0].labels[label] for label in labels] == ["FR", "4"]


def recalls(by):
    return {key: (m.n, m.recall()) for key, m in by.items()}


@pytest.mark.parametrize("window", WINDOWS)
def test_with_one_name_every_form_of_a_key_is_one_segment(window):
    by = segments(["country"], "DE", window)
    by.update(("DE",), 1, 0, t=60)
    by.update_many(pd.DataFrame({"country": ["DE"]}), [1], [0], t=60)
    by.update_many([("DE",), "DE"], [1, 1], [1, 0], t=60)
    assert recalls(by) == {"DE": (5, 0.4)}
    assert by["DE",] == by["DE"]


def test_a_tuple_of_one_part_brings_back_a_segment_that_has_emptied():
    by = segments(["country"], ("DE",))
    by.revert(("DE",), 1, 1)
    assert not by
    by.update(("DE",), 1, 0)
    assert recalls(by) == {"DE": (1, 0)}


def test_a_tuple_of_one_part_finds_its_segment_beside_an_overflow():
    by = Segmented(Confusion(), 1, names=["country"])
    for key in "DE", "FR", "FR", ("DE",):
        by.update(key, 1, 1)
    by.update_many([("DE",)], [1], [1])
    (copy := by.copy()).update(("DE",), 1, 1)
    assert recalls(copy) == {"DE": (4, 1), Segmented.OVERFLOW: (2, 1)}


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("position", range(4))
def test_a_merge_that_gives_one_name_makes_one_segment(window, position):
    shards = [segments(None, key, window) for key in (("DE",), "DE", ("DE",))]
    assert list(merge(shards)) == ["DE", ("DE",)]
    shards.insert(position, segments(["country"], "DE", window))
    assert (recalls(total := merge(shards)), total.names) == ({"DE": (4, 1)}, ("country",))


def test_the_file_of_a_join_that_gains_one_name_has_one_segment(tmp_path):
    for index, names in enumerate([None, ["country"]]):
        with LabelJoin(by := Segmented(Confusion(), names=names), path=tmp_path / "db") as join:
            join.predict_many([index], [1], keys=pd.DataFrame({"country": ["DE"]}))
            join.label(index, 1)
    assert recalls(by) == {"DE": (2, 1)}
