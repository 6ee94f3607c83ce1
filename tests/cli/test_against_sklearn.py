import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from streamprc import Confusion
from streamprc._logs import files
from streamprc._logs.formats import parquet
from tests.cli.running import streamprc
from tests.support import batched, close

ROWS = 900
SCORES = ("precision", "recall", "f1")


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    truth, animal = rng.integers(2, size=ROWS), rng.choice(["cat", "dog", "eel"], ROWS)
    score = (0.3 * truth + 0.7 * rng.random(ROWS)).round(2)
    seconds = 1_700_000_000 + 97 * np.arange(ROWS)
    return pd.DataFrame(
        {
            "y_true": truth,
            "y_pred": (score >= 0.5).astype(int),
            "score": score,
            "animal": animal,
            "guess": np.where(rng.random(ROWS) < 0.6, animal, rng.permutation(animal)),
            "w": rng.integers(1, 40, ROWS) / 8,
            "t": pd.to_datetime(rng.permutation(seconds), unit="s"),
            "shop": rng.integers(3, size=ROWS),
            "land": rng.choice(["DE", "FR"], ROWS),
        }
    )


@pytest.fixture(scope="module", params=["csv", "tsv.gz", "jsonl", "parquet"])
def log(request, frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / f"log.{request.param}"
    if request.param == "parquet":
        frame.to_parquet(path)
    elif request.param == "jsonl":
        frame.to_json(path, orient="records", lines=True, date_format="iso")
    else:
        frame.to_csv(path, sep="," if request.param == "csv" else "\t")
    return path


@pytest.fixture(autouse=True)
def _several_blocks(monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 20_000)
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 250)


def expected(rows, truth="y_true", pred="y_pred", **options):
    options = {"average": "binary", "zero_division": np.nan} | options
    return close(metrics.precision_recall_fscore_support(rows[truth], rows[pred], **options)[:3])


def scores(entry):
    return tuple(np.nan if entry[name] is None else entry[name] for name in SCORES)


def test_json_is_the_report_with_series_and_segments_beside_it(log, frame):
    outcome = streamprc("report", log, "--json")
    report = batched(Confusion(), frame.y_true, frame.y_pred).report().to_dict()
    assert outcome.json == report | {"series": [], "segments": [], "incidents": []} | {
        "verdict": outcome.json["verdict"],
        "average": "binary",
        "pos_label": 1,
        "notes": [],
        "areas": None,
    }
    assert scores(report["classes"][1]) == expected(frame)
    assert outcome.err == ""


def test_weighted_averages(log, frame):
    found = streamprc("report", log, "--truth animal --pred guess --weight w --json").json
    for name in ("micro", "macro", "weighted"):
        wanted = expected(frame, "animal", "guess", average=name, sample_weight=frame.w)
        assert scores(found[name]) == wanted


def test_score_at_or_above_the_threshold_is_positive(log, frame):
    outcome = streamprc("report", log, "--score score --threshold 0.5 --json")
    assert outcome.counted == streamprc("report", log, "--json").counted
    area = pytest.approx(metrics.roc_auc_score(frame.y_true, frame.score))
    assert outcome.json["areas"]["roc_auc"] == area
    text = streamprc("report", log, "--score score --threshold 0.5").words
    assert f"ROC AUC {metrics.roc_auc_score(frame.y_true, frame.score):.4f}" in text
    assert f"precision {metrics.average_precision_score(frame.y_true, frame.score):.4f}" in text


def test_time_window_is_the_newest_panes_whatever_the_order_of_rows(log, frame):
    found = streamprc("report", log, "--time t --window 6h --step 1h --by land --json").json
    newest = frame[frame.t >= frame.t.max().floor("1h") - pd.Timedelta("5h")]
    assert (found["n"], scores(found["classes"][1])) == (len(newest), expected(newest))
    for segment in found["segments"]:
        assert scores(segment) == expected(newest[newest.land == segment["key"]])


@pytest.mark.parametrize("by", ["", "--by land"])
def test_row_window_is_the_last_rows_or_the_latest(log, frame, by):
    for flags, rows in (("", frame), ("--time t", frame.sort_values("t"))):
        found = streamprc("report", log, "--window 100 --json", flags, by).json
        assert (found["n"], scores(found["classes"][1])) == (100, expected(rows[-100:]))


@pytest.mark.parametrize("hours", [4, 6, 1])
def test_series_in_time_covers_the_whole_log(log, frame, hours):
    window = "" if hours == 4 else f"--window {hours}h"
    series = streamprc("report", log, "--time t --every 4h --json", window).json["series"]
    starts = pd.date_range(frame.t.min().floor("4h"), frame.t.max(), freq="4h")
    assert [step["start"] for step in series] == [f"{x.isoformat()}+00:00" for x in starts]
    for step, end in zip(series, starts + pd.Timedelta("4h"), strict=True):
        rows = frame[frame.t.between(end - pd.Timedelta(hours=hours), end, "left")]
        assert step["n"] == len(rows)
        assert not len(rows) or scores(step) == expected(rows)


@pytest.mark.parametrize("window", [200, 70, 400, 470, 5000])
def test_series_in_rows_is_the_librarys(log, frame, window):
    series = streamprc("report", log, f"--every 200 --window {window} --json").json["series"]
    steps = batched(Confusion(5000), frame.y_true, frame.y_pred).series(200, window=window)
    assert [(step["start"], step["n"], scores(step)) for step in series] == [
        (start, m.n, close((m.precision(), m.recall(), m.f1()))) for start, m in steps
    ]


def test_segments_come_lowest_f1_first(log, frame):
    flags = "--truth animal --pred guess --by land --by shop --json"
    segments = streamprc("report", log, flags).json["segments"]
    groups = dict(list(frame.groupby(["land", "shop"])))
    assert sorted(tuple(segment["key"]) for segment in segments) == sorted(groups)
    assert segments == sorted(segments, key=lambda segment: segment["f1"])
    for segment in segments:
        rows = groups[tuple(segment["key"])]
        assert scores(segment) == expected(rows, "animal", "guess", average="macro")
