"""Exports that overlap, and `--id` without `--labels`."""

import numpy as np
import pytest

from streamprc._cli.checks import watch_spec
from streamprc._cli.flags import Flags
from streamprc._errors import InputError
from tests.cli.running import streamprc, write
from tests.cli.traffic import HOUR, MONDAY, saved, traffic


def irregular(seed=0):
    frame, random = traffic(30, 50, seed), np.random.default_rng(seed)
    frame["t"] = MONDAY + np.sort(random.integers(0, 30 * HOUR, len(frame)))
    return frame.assign(p=(frame.y_pred + random.random(len(frame))) / 2)


def exported(tmp_path, *frames):
    (folder := tmp_path / "exports").mkdir()
    for number, frame in enumerate(frames):
        saved(frame, folder / f"{number}.csv")
    return folder


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--time t --by app --explain os --every 6h",
        "--time t --wait 5h --default 0",
        "--window 700 --ignore 0",
        "--time t --wait 5h --score p --threshold 0.5",
        "--probs p",
    ],
)
def test_each_id_counts_once_with_the_truth_that_any_export_has(tmp_path, options):
    frame = irregular()
    frame["y_true"] = frame.y_true.astype("Int64")
    older = frame[:1000].copy()
    older.loc[900:, "y_true"] = None
    found = streamprc("report --json --id id", exported(tmp_path, older, frame[700:]), options).json
    wanted = streamprc("report --json", saved(frame, tmp_path / "whole.csv"), options).json
    assert "300 predictions that repeated an earlier id" in found["notes"].pop(0)
    assert found == wanted


def test_sets_count_once_too(tmp_path):
    log = write(tmp_path / "log.csv", "id,y_true,y_pred", "1,a|b,a", "2,,b", "1,b|a,a")
    assert streamprc("report --json --id id --label-separator |", log).json["n"] == 2


def test_ids_that_do_not_fit_in_memory_count_once_too(tmp_path, monkeypatch):
    monkeypatch.setattr("streamprc._pipeline.joins.bulk.SPOOL_BYTES", 1000)
    monkeypatch.setattr("streamprc._pipeline.joins.bulk.PART_BYTES", 20_000)
    frame = irregular()
    found = streamprc("report --json --id id", exported(tmp_path, frame[:1000], frame[700:])).json
    assert (found["n"], found["accuracy"]) == (1500, (frame.y_true == frame.y_pred).mean())


def test_an_id_with_two_truths_and_a_missing_column_are_refused(tmp_path):
    log = write(tmp_path / "log.csv", "id,y_true,y_pred", "7,1,1", "7,0,1")
    assert "pass --id for each" in streamprc("report --id id", log).refusal
    assert streamprc("report --id key", log).refusal.endswith("Choose with --id.\n")
    with pytest.raises(InputError, match="--id needs --labels"):
        watch_spec(["app.log"], Flags(id=["id"]))


def test_a_folder_may_be_its_own_labels(tmp_path):
    frame = irregular()
    folder = exported(tmp_path, frame[:1000], frame[700:])
    assert streamprc("report --json --id id", folder, "--labels", folder).json["n"] == len(frame)
    refusal = streamprc("report --id id", folder, "--labels", folder / "*.csv").refusal
    assert "also named as another input" in refusal


@pytest.mark.parametrize("order", [1, -1])
def test_exports_that_overlap_get_a_note(tmp_path, order):
    frame = irregular()
    folder = exported(tmp_path, frame[:1000][::order], frame[700:][::order])
    (note,) = streamprc("report --json --time t", folder).json["notes"]
    assert "overlap" in note
    assert "--id" in note


@pytest.mark.parametrize(
    "shards",
    [
        lambda: (irregular(0), irregular(1)),
        lambda: (irregular()[::2], irregular()[1::2]),
        lambda: (irregular(0), irregular(1).assign(t=irregular(0).t)),
        lambda: (irregular().assign(y_pred=0), irregular().assign(y_pred=0, id=-1)),
        lambda: (traffic(30, 50), traffic(30, 50).assign(id=-1)),
    ],
)
def test_shards_of_the_same_times_get_none(tmp_path, shards):
    assert streamprc("report --json --time t", exported(tmp_path, *shards())).json["notes"] == []
